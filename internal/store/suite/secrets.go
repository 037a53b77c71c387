package suite

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
)

// secretsFile is secret.yaml. A recording appends to it, and Finish rewrites it.
type secretsFile struct {
	Version int           `yaml:"version"`
	Secrets []secretEntry `yaml:"secrets"`
}

type secretEntry struct {
	Name    string `yaml:"name"`
	StandIn text   `yaml:"standIn"`
	Value   text   `yaml:"value"`
	Spare   bool   `yaml:"spare,omitempty"` // not seen in the set so far: Finish looks once more
}

// endOfBatch follows each append, so that one which was cut short shows.
const endOfBatch = "#\n"

func entriesOf(secrets []sensitive.Secret, spare bool) (entries []secretEntry) {
	for _, s := range secrets {
		entries = append(entries, secretEntry{s.Name, text(s.StandIn), text(s.Value), spare})
	}
	return entries
}

// modeOf is the permission of a new file.
func modeOf(name string) fs.FileMode {
	if path.Base(name) == SecretFile || name == keyFile || strings.Contains(name, keptPrefix) || path.Base(path.Dir(name)) == localFilesDir || strings.HasPrefix(name, cacheDir+"/") {
		return 0o600
	}
	return 0o666
}

// AddSecrets appends the secrets that were hidden, and spare ones that may stand in what was written
// earlier. It must come before their stand-ins are written, or a crash would lose their values.
func (w *Writer) AddSecrets(hidden, spare []sensitive.Secret) error {
	entries := append(entriesOf(hidden, false), entriesOf(spare, true)...)
	if len(entries) == 0 {
		return nil
	}
	name := path.Join(w.Set, SecretFile)
	return w.suite.inside(name, func(root *os.Root) error {
		data, err := encode(entries)
		if err != nil {
			return err
		}
		if !w.hasSecrets {
			w.hasSecrets, data = true, append(fmt.Appendf(nil, "version: %d\nsecrets:\n", formatVersion), data...)
		}
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, modeOf(name))
		if err != nil {
			return err
		}
		_, err = file.Write(append(data, endOfBatch...))
		return errors.Join(err, file.Close())
	})
}

// readSecrets reads a set's secret.yaml, if it has one.
func (s *Suite) readSecrets(set string, recording bool) (secrets []sensitive.Secret, spare map[string]bool, err error) {
	name := path.Join(set, SecretFile)
	data, err := s.readText(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	if recording {
		data = data[:bytes.LastIndex(data, []byte("\n"+endOfBatch))+1]
	}
	var file secretsFile
	if DecodeYAML(data, &file) != nil { // its message may quote a value
		return nil, nil, s.inFile(name, errors.New("not YAML with a version and a list of secrets: restore it, or delete it"))
	}
	if file.Version > formatVersion {
		return nil, nil, s.inFile(name, newerFormat(file.Version))
	}
	spare = map[string]bool{}
	for _, e := range file.Secrets {
		if len(e.Value) != len(e.StandIn) {
			return nil, nil, s.inFile(name, fmt.Errorf("%s is not as long as its stand-in: after changing a secret, record the set again", e.Name))
		}
		if _, seen := spare[e.Name]; !seen {
			secrets = append(secrets, sensitive.Secret{Name: e.Name, StandIn: string(e.StandIn), Value: string(e.Value)})
		}
		spare[e.Name] = e.Spare
	}
	return secrets, spare, nil
}

// Secrets returns the real values of a set that are at hand, in its secret.yaml, sealed, or in the environment.
func (s *Suite) Secrets(set string, config Config) (known, needed []sensitive.Secret, err error) {
	known, _, err = s.readSecrets(set, config.Recording)
	if len(config.Secrets) == 0 {
		return known, nil, err
	}
	ring, ringErr := s.keyring()
	sealed, sealedErr := s.unseal(set, ring)
	have := setOf(known)
	known = append(known, slices.DeleteFunc(sealed, func(s sensitive.Secret) bool { return have[s] })...)
	byName := map[string]sensitive.Secret{}
	for _, candidate := range slices.Concat(known, ring.bundle.Of(set)) {
		if config.Secrets[candidate.Name] == text(candidate.StandIn) {
			byName[candidate.Name] = candidate
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		needed = append(needed, byName[name])
	}
	// Each recording gives a value another stand-in. A swap takes the last, which must be the one in use.
	known = append(slices.DeleteFunc(known, func(s sensitive.Secret) bool { return byName[s.Name].StandIn == s.StandIn }), needed...)
	if len(needed) == len(config.Secrets) {
		return known, needed, nil
	}
	cause := "is not set"
	given := len(ring.bundle)+len(ring.keys) > 0
	if given {
		cause = "is from another recording, or has another key"
	}
	if err = errors.Join(err, ringErr, sealedErr); err == nil {
		err = fmt.Errorf("the app needs real values of its secrets, but %s %s, and no %s has them: set it to what KEPLOY_PROVEN=1 keploy secrets export prints where the set was recorded",
			SecretsVariable, cause, s.Path(set, SecretFile))
	}
	if !given && s.Env.Get("GITHUB_EVENT_NAME") == "pull_request" {
		err = fmt.Errorf("%w. GitHub gives no secrets to a pull request from a fork, so this set is not verified there: to run it, push the commit, once reviewed, to a branch of the repository", err)
	}
	return known, nil, &MissingSecrets{err}
}

// MissingSecrets says why the real values that a set needs are not at hand.
type MissingSecrets struct{ error }

// ignoreUnfinished keeps a whole set out of git until Finish has hidden the
// secrets that were written before they were known.
const ignoreUnfinished = "# This recording is unfinished, and may hold secrets: run keploy record --resume\n*\n"

// hideLate passes over a recording once more with all its secrets known, and lets git have it.
func (s *Suite) hideLate(set *Set) error {
	secrets, spare, err := s.readSecrets(set.Name, true)
	if err == nil && len(secrets) > 0 {
		err = s.rewriteHidden(set, secrets, spare)
	}
	if err != nil {
		return err
	}
	return s.inside(set.Name, func(root *os.Root) error {
		err := fs.WalkDir(root.FS(), set.Name, func(name string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasPrefix(path.Base(name), stagedPrefix) { // left by a kill
				err = root.Remove(name)
			}
			return err
		})
		if err != nil {
			return err
		}
		return root.RemoveAll(path.Join(set.Name, IgnoreFile))
	})
}

func (s *Suite) rewriteHidden(set *Set, secrets []sensitive.Secret, spare map[string]bool) error {
	hiding := s.Masking.HidingAgain(secrets)
	tests, mocksChanged := set.swap(hiding)
	used := setOf(hiding.Used())
	secrets = slices.DeleteFunc(secrets, func(s sensitive.Secret) bool { return spare[s.Name] && !used[s.Value] })
	if err := s.writeSecrets(set.Name, secrets); err != nil {
		return err
	}
	if mocksChanged {
		if err := s.rewriteMocks(set); err != nil {
			return err
		}
	}
	set.Secrets = secrets
	return set.SaveTests(tests)
}

func (s *Suite) writeSecrets(set string, secrets []sensitive.Secret) error {
	name := path.Join(set, SecretFile)
	if len(secrets) == 0 {
		return s.Remove(name)
	}
	data, err := encode(secretsFile{formatVersion, entriesOf(secrets, false)})
	if err != nil {
		return s.inFile(name, err)
	}
	return s.write(name, append(data, endOfBatch...), durable)
}

func (s *Suite) rewriteMocks(set *Set) error {
	mocks := set.Mocks()
	slices.SortStableFunc(mocks, call.ByTime)
	whole, err := encodeMocks(mocks)
	if err != nil {
		return s.inFile(path.Join(set.Name, MocksFile), err)
	}
	set.MocksHash = hashOf(whole)
	return s.writeWorkingCopy(set.Name, set.MocksHash, whole, durable)
}
