package suite

import (
	"crypto/hpke"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"provenflow/internal/model/sensitive"
)

// SealedFile holds the real values that a set needs, encrypted to the project's public key. So anyone can record, and CI's secret never changes.
const SealedFile = "sealed.yaml"

type sealedFile struct {
	Version int           `yaml:"version"`
	Key     string        `yaml:"key"` // the public one
	Secrets []sealedEntry `yaml:"secrets"`
}

type sealedEntry struct {
	Name    string `yaml:"name"`
	StandIn text   `yaml:"standIn"`
	Sealed  string `yaml:"sealed"`
}

// info binds a value to its stand-in, so that no edit of the file can give it to another.
func (e sealedEntry) info() []byte { return []byte("provenflow secret " + e.StandIn) }

func (s *Suite) readSealed(set string) (file sealedFile, err error) {
	name := path.Join(set, SealedFile)
	data, err := s.readText(name)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	} else if err != nil {
		return file, err
	}
	if err = decodeStrict(data, &file); file.Version > formatVersion {
		err = newerFormat(file.Version)
	}
	return file, s.inFile(name, err)
}

// unseal returns nothing if the ring lacks the key.
func (s *Suite) unseal(set string, ring keyring) (secrets []sensitive.Secret, err error) {
	file, err := s.readSealed(set)
	key := ring.keys[file.Key]
	if err != nil || key == nil {
		return nil, err
	}
	for _, e := range file.Secrets {
		raw, _ := base64Text.DecodeString(e.Sealed) // what is not base64 does not open
		value, err := hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), e.info(), raw)
		if err != nil || len(value) != len(e.StandIn) {
			return nil, s.inFile(path.Join(set, SealedFile), fmt.Errorf("%s is damaged: restore the file from git", e.Name))
		}
		secrets = append(secrets, sensitive.Secret{Name: e.Name, StandIn: string(e.StandIn), Value: string(value)})
	}
	return secrets, nil
}

// seal brings a set's SealedFile up to date with the values that are at hand. One that is sealed already keeps its bytes.
func (s *Suite) seal(name string) error {
	config, err := s.Config(name)
	if err != nil {
		return err
	} else if len(config.Secrets) == 0 {
		return s.Remove(path.Join(name, SealedFile))
	}
	file, _ := s.readSealed(name) // a damaged one is written anew
	sealed := map[text]bool{}
	for _, e := range file.Secrets {
		sealed[e.StandIn] = true
	}
	secrets, err := s.worthSealing(name, config)
	if secrets = slices.DeleteFunc(secrets, func(s sensitive.Secret) bool { return sealed[text(s.StandIn)] }); err != nil || len(secrets) == 0 {
		return err
	}
	if file.Version = formatVersion; file.Key == "" {
		if file.Key, err = s.projectKey(); err != nil {
			return err
		}
	}
	raw, _ := base64Text.DecodeString(file.Key)
	public, err := kem.NewPublicKey(raw)
	for i := 0; i < len(secrets) && err == nil; i++ {
		e := sealedEntry{Name: secrets[i].Name, StandIn: text(secrets[i].StandIn)}
		raw, err = hpke.Seal(public, hpke.HKDFSHA256(), hpke.AES256GCM(), e.info(), []byte(secrets[i].Value))
		e.Sealed = base64Text.EncodeToString(raw)
		file.Secrets = append(file.Secrets, e)
	}
	if err != nil {
		return s.inFile(path.Join(name, SealedFile), fmt.Errorf("its key is not a public key: restore the file from git: %w", err))
	}
	return s.writeYAML(path.Join(name, SealedFile), file, durable)
}

// worthSealing is the values that the app needs in a replay, and those that the requests carry, which a teammate's refresh sends to it.
func (s *Suite) worthSealing(name string, config Config) ([]sensitive.Secret, error) {
	known, _, _ := s.Secrets(name, config) // what is not at hand cannot be sealed
	set, err := s.LoadHidden(name)
	if err != nil {
		return nil, err
	}
	revealing := s.Masking.Revealing(known)
	for _, t := range set.Tests {
		revealing.Message(t.Trigger.Request)
	}
	sent := setOf(revealing.Used())
	return slices.DeleteFunc(known, func(s sensitive.Secret) bool { return config.Secrets[s.Name] != text(s.StandIn) && !sent[s.StandIn] }), nil
}

// projectKey is a public key of this machine's, or else one that a set has already. It makes the first.
func (s *Suite) projectKey() (string, error) {
	sets, err := s.SetNames()
	ring, ringErr := s.keyring()
	if err = errors.Join(err, ringErr); err != nil {
		return "", err
	}
	var used []string
	for _, set := range sets {
		if file, _ := s.readSealed(set); ring.keys[file.Key] != nil {
			return file.Key, nil
		} else if file.Key != "" {
			used = append(used, file.Key)
		}
	}
	if known := append(slices.Sorted(maps.Keys(ring.keys)), used...); len(known) > 0 {
		return known[0], nil
	}
	key, err := kem.GenerateKey()
	if err != nil {
		return "", err
	}
	ring, _ = s.storedKeys()
	ring.keys[publicOf(key)] = key
	return publicOf(key), s.storeKeys(ring)
}
