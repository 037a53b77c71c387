package suite

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"provenflow/internal/call"
)

// Registry keeps each set's mocks under their hash.
type Registry interface {
	Has(hash string) (bool, error)
	Get(hash string) ([]byte, error) // fs.ErrNotExist if it has none
	Put(hash string, mocks []byte) error
	String() string
}

// folderRegistry is the default: plain files that are committed with the tests.
type folderRegistry struct{ suite *Suite }

func registryFile(hash string) string {
	return path.Join(RegistryDir, strings.Replace(hash, ":", "-", 1)+".yaml")
}

func (r folderRegistry) String() string { return r.suite.Path(RegistryDir) }

func (r folderRegistry) Has(hash string) (bool, error) {
	mocks, err := r.Get(hash)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && hashOf(mocks) == hash, err
}

func (r folderRegistry) Get(hash string) ([]byte, error) {
	mocks, err := r.suite.readLimited(registryFile(hash), MaxMocks)
	return clean(mocks), err
}

func (r folderRegistry) Put(hash string, mocks []byte) error {
	return r.suite.write(registryFile(hash), mocks, durable)
}

// copyOf starts the first line of mocks.yaml, which git does not switch with
// the branch. The hash that follows tells an edit from another branch's copy.
const copyOf = "# A working copy of "

type workingCopy struct {
	exists     bool
	mocks      []byte
	base, hash string
	byKeploy   bool // as Keploy left it, perhaps in git
}

func (s *Suite) workingCopy(set string, config Config) (workingCopy, error) {
	mocks, err := s.readLimited(path.Join(set, MocksFile), MaxMocks)
	if errors.Is(err, fs.ErrNotExist) && config.MockRegistry.Mock == "" {
		mocks, err = s.keployMocks(set)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return workingCopy{}, nil
	}
	w := workingCopy{exists: true, mocks: clean(mocks)}
	// An editor may have put comments or empty lines above the first.
	for at := 0; at < len(w.mocks) && (w.mocks[at] == '#' || w.mocks[at] == '\n'); {
		line, rest, _ := bytes.Cut(w.mocks[at:], []byte("\n"))
		if base, ok := bytes.CutPrefix(line, []byte(copyOf)); ok {
			w.base, w.mocks = strings.TrimSpace(string(base)), rest
			break
		}
		at += len(line) + 1
	}
	w.hash = hashOf(w.mocks)
	w.byKeploy = w.base == "" && config.byKeploy()
	return w, err
}

func (w workingCopy) edited() bool { return w.exists && w.hash != w.base }

// standsFor reports whether the copy is the committed mocks, or an edit of them.
// One that lost its first line is an edit, but Keploy's own is only what was moved in.
func (w workingCopy) standsFor(committed string) bool {
	return w.exists && (committed == "" || w.base == "" && !w.byKeploy || w.base == committed || w.hash == committed)
}

func (s *Suite) writeWorkingCopy(set, hash string, mocks []byte, sync bool) error {
	return s.write(path.Join(set, MocksFile), append([]byte(copyOf+hash+"\n"), mocks...), sync)
}

// MocksHash returns the hash of the mocks that a run of the set would use, or ""
// if it has none. A download does not change it.
func (s *Suite) MocksHash(set string) (string, error) {
	config, w, err := s.mocksState(set)
	if w.standsFor(config.MockRegistry.Mock) {
		return w.hash, err
	}
	return config.MockRegistry.Mock, err
}

// Uploaded reports whether a fresh clone would get the mocks with this hash.
func (s *Suite) Uploaded(set, hash string) (bool, error) {
	config, err := s.Config(set)
	if err != nil || hash == "" || config.MockRegistry.Mock != hash {
		return hash == "", err
	}
	return s.Registry.Has(hash)
}

func (s *Suite) mocksState(set string) (Config, workingCopy, error) {
	config, err := s.Config(set)
	if err != nil {
		return Config{}, workingCopy{}, err
	}
	w, err := s.workingCopy(set, config)
	return config, w, err
}

// Upload puts the set's mocks in the registry and names them in its config.
func (s *Suite) Upload(set string) (hash string, err error) {
	config, w, err := s.mocksState(set)
	if err != nil {
		return "", err
	}
	committed := config.MockRegistry.Mock
	if !w.exists && committed == "" {
		return "", nil
	}
	if !w.standsFor(committed) {
		if w.edited() {
			return "", s.strayEdit(set, w)
		}
		return committed, s.moveUp(set, committed)
	}
	if err := s.Init(); err != nil {
		return "", err
	}
	if w.edited() {
		mocks, err := parseMocks(w.mocks, w.base != "")
		if err != nil {
			return "", s.blame(path.Join(set, MocksFile), err)
		}
		if err := s.dropCredentials(set, &w, mocks); err != nil {
			return "", err
		}
	}
	if err := s.put(w.hash, w.mocks); err != nil {
		return "", err
	}
	if w.hash != committed {
		if err := s.UpdateConfig(set, func(c *Config) { c.MockRegistry.Mock = w.hash }); err != nil {
			return "", err
		}
	}
	if w.edited() {
		err = s.writeWorkingCopy(set, w.hash, w.mocks, quick)
	}
	return w.hash, err
}

func (s *Suite) put(hash string, mocks []byte) error {
	if has, _ := s.Registry.Has(hash); has {
		return nil
	}
	return s.Registry.Put(hash, mocks)
}

// moveUp uploads mocks that only the in-repo registry has, as after mock.registry was set.
func (s *Suite) moveUp(set, hash string) error {
	if mocks, err := (folderRegistry{s}).Get(hash); err == nil && hashOf(mocks) == hash {
		return s.put(hash, mocks)
	}
	_, err := s.fetch(set, hash)
	return err
}

// Download writes the set's mocks.yaml from the registry. It never replaces an edited one.
func (s *Suite) Download(set string) (hash string, err error) {
	config, w, err := s.mocksState(set)
	committed := config.MockRegistry.Mock
	if err != nil || committed == "" {
		return "", err
	}
	if w.edited() && w.hash != committed {
		return "", s.blame(path.Join(set, MocksFile), errors.New("it has edits that a download would lose: upload them, or delete the file"))
	}
	mocks, err := s.fetch(set, committed)
	if err != nil {
		return "", err
	}
	return committed, s.writeWorkingCopy(set, committed, mocks, quick)
}

func (s *Suite) strayEdit(set string, w workingCopy) error {
	if w.byKeploy {
		return s.blame(path.Join(set, MocksFile), errors.New("it is Keploy's file, not the mocks that config.yaml names, so it is not used: delete it, from git too"))
	}
	return s.blame(path.Join(set, MocksFile), errors.New("it is an edit of other mocks than config.yaml names, as after a change of git branch, so it is not used: go back to that branch, or delete the file"))
}

func (s *Suite) fetch(set, hash string) ([]byte, error) {
	if hash == "" {
		return nil, nil
	}
	mocks, err := s.Registry.Get(hash)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s lacks the mocks of %s (%s): where they were recorded, run KEPLOY_PROVEN=1 keploy mock upload and commit the result", s.Registry, set, hash)
	case err == nil && hashOf(mocks) != hash:
		return nil, fmt.Errorf("%s holds other bytes than the mocks of %s (%s): restore it, and make edits in %s", s.Registry, set, hash, s.Path(set, MocksFile))
	}
	return mocks, err
}

// loadMocks reads the mocks that a run uses, downloading them if need be.
func (s *Suite) loadMocks(set *Set) ([]*call.Call, error) {
	w, err := s.workingCopy(set.Name, set.Config)
	if err != nil {
		return nil, err
	}
	if committed := set.Config.MockRegistry.Mock; committed != "" && !w.standsFor(committed) {
		mocks, err := s.fetch(set.Name, committed)
		if err != nil {
			return nil, err
		}
		if w.edited() {
			set.Warnings = append(set.Warnings, s.strayEdit(set.Name, w).Error())
		} else {
			// The run has what it needs, even where the copy cannot be written.
			_ = s.writeWorkingCopy(set.Name, committed, mocks, quick)
		}
		w = workingCopy{mocks: mocks, base: committed, hash: committed}
	}
	set.MocksHash = w.hash
	mocks, err := parseMocks(w.mocks, w.base != "")
	return mocks, s.blame(path.Join(set.Name, MocksFile), err)
}
