package suite

import (
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// keyFile holds the project's key, in the suite's folder and out of git.
const keyFile = "secret.key"

const keyVersion = "v2."

var kem = hpke.DHKEM(ecdh.X25519())

// keyring is what a value of SecretsVariable holds: words with commas between them. A project
// has more than one key only if two branches were both the first to need one.
type keyring struct {
	keys   map[string]hpke.PrivateKey // by public key
	bundle Bundle
}

func newKeyring() keyring { return keyring{map[string]hpke.PrivateKey{}, Bundle{}} }

var base64Text = base64.RawURLEncoding

func publicOf(key hpke.PrivateKey) string { return base64Text.EncodeToString(key.PublicKey().Bytes()) }

func (r keyring) add(value string) error {
	for _, word := range strings.FieldsFunc(strings.Trim(strings.Join(strings.Fields(value), ""), `"'`), func(r rune) bool { return r == ',' }) {
		encoded, isKey := strings.CutPrefix(word, keyVersion)
		if !isKey {
			bundle, err := parseBundle(word)
			if maps.Copy(r.bundle, bundle); err != nil {
				return err
			}
			continue
		}
		raw, _ := base64Text.DecodeString(encoded) // what is cut short is no key either
		key, err := kem.NewPrivateKey(raw)
		if err != nil {
			return errBadValue
		}
		r.keys[publicOf(key)] = key
	}
	return nil
}

func (r keyring) String() string {
	var words []string
	for _, public := range slices.Sorted(maps.Keys(r.keys)) {
		raw, _ := r.keys[public].Bytes() // every key that was read from bytes has them
		words = append(words, keyVersion+base64Text.EncodeToString(raw))
	}
	if len(r.bundle) > 0 {
		words = append(words, r.bundle.String())
	}
	return strings.Join(words, ",")
}

func (s *Suite) storedKeys() (keyring, error) {
	ring := newKeyring()
	text, err := s.readText(keyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return ring, nil
	} else if err == nil && ring.add(string(text)) != nil {
		err = s.inFile(keyFile, errors.New("it holds no whole key: delete it, and run keploy secrets import"))
	}
	return ring, err
}

func (s *Suite) storeKeys(ring keyring) error {
	if err := s.Init(); err != nil {
		return err
	}
	return s.write(keyFile, []byte(ring.String()+"\n"), durable)
}

// keyring has all that this machine and the environment hold.
func (s *Suite) keyring() (keyring, error) {
	ring, err := s.storedKeys()
	return ring, errors.Join(err, ring.add(s.Env.Get(SecretsVariable)))
}

// ExportSecrets returns the value of SecretsVariable: the project's key, and the real values of each set that needs some and has sealed none.
func (s *Suite) ExportSecrets() (string, error) {
	sets, err := s.SetNames()
	ring, ringErr := s.keyring()
	if err = errors.Join(err, ringErr); err != nil {
		return "", err
	}
	ring.bundle = Bundle{}
	needs := false
	for _, set := range sets {
		config, err := s.Config(set)
		if err != nil {
			return "", err
		} else if len(config.Secrets) == 0 {
			continue
		}
		_, needed, err := s.Secrets(set, config)
		if err != nil {
			return "", fmt.Errorf("%s: %w", set, err)
		}
		sealed, _ := s.unseal(set, ring)
		if needs = true; len(without(needed, sealed)) > 0 {
			ring.bundle.Add(set, needed)
		}
	}
	if !needs {
		return "", errors.New("no test set needs real secrets, so CI needs no " + SecretsVariable)
	}
	return ring.String(), nil
}

// ImportSecrets keeps what ExportSecrets gave elsewhere, and names the sets that this opens.
func (s *Suite) ImportSecrets(value string) (opened []string, err error) {
	given := newKeyring()
	if given.add(value) != nil || len(given.keys)+len(given.bundle) == 0 {
		return nil, errors.New("that is not a whole value from keploy secrets export")
	}
	sets, err := s.SetNames()
	ring, ringErr := s.storedKeys()
	if err = errors.Join(err, ringErr); err != nil {
		return nil, err
	}
	for _, set := range sets {
		if sealed, _ := s.unseal(set, given); len(sealed)+len(given.bundle[set]) > 0 {
			opened = append(opened, set)
		}
	}
	if len(opened) == 0 {
		return nil, fmt.Errorf("that value opens no set in %s, so it is not kept: it may be another project's", s.Dir)
	}
	maps.Copy(ring.keys, given.keys)
	maps.Copy(ring.bundle, given.bundle)
	return opened, s.storeKeys(ring)
}
