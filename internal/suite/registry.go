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

func (r folderRegistry) Get(hash string) ([]byte, error) { return r.suite.readText(registryFile(hash)) }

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
}

func (s *Suite) workingCopy(set string) (workingCopy, error) {
	mocks, err := s.readText(path.Join(set, MocksFile))
	if errors.Is(err, fs.ErrNotExist) {
		return workingCopy{}, nil
	}
	w := workingCopy{exists: true, mocks: mocks}
	if rest, ok := bytes.CutPrefix(mocks, []byte(copyOf)); ok {
		line, mocks, _ := bytes.Cut(rest, []byte("\n"))
		w.base, w.mocks = strings.TrimSpace(string(line)), mocks
	}
	w.hash = hashOf(w.mocks)
	return w, err
}

func (w workingCopy) edited() bool { return w.exists && w.hash != w.base }

// standsFor reports whether the copy is the committed mocks, or an edit of them.
func (w workingCopy) standsFor(committed string) bool {
	return w.exists && (committed == "" || w.base == "" || w.base == committed || w.hash == committed)
}

func (s *Suite) writeWorkingCopy(set, hash string, mocks []byte) error {
	return s.write(path.Join(set, MocksFile), append([]byte(copyOf+hash+"\n"), mocks...), quick)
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
	w, err := s.workingCopy(set)
	return config, w, err
}

// Upload puts the set's mocks in the registry and names them in its config.
func (s *Suite) Upload(set string) (hash string, err error) {
	config, w, err := s.mocksState(set)
	if err != nil {
		return "", err
	}
	committed := config.MockRegistry.Mock
	if !w.standsFor(committed) {
		if w.edited() {
			return "", s.strayEdit(set)
		}
		_, err := s.fetch(set, committed)
		return committed, err
	}
	if w.edited() {
		if _, err := parseMocks(w.mocks, w.base != ""); err != nil {
			return "", s.blame(path.Join(set, MocksFile), err)
		}
	}
	if err := s.Init(); err != nil {
		return "", err
	}
	if has, _ := s.Registry.Has(w.hash); !has {
		if err := s.Registry.Put(w.hash, w.mocks); err != nil {
			return "", err
		}
	}
	if w.hash != committed {
		if err := s.UpdateConfig(set, func(c *Config) { c.MockRegistry.Mock = w.hash }); err != nil {
			return "", err
		}
	}
	if w.edited() {
		err = s.writeWorkingCopy(set, w.hash, w.mocks)
	}
	return w.hash, err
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
	return committed, s.writeWorkingCopy(set, committed, mocks)
}

func (s *Suite) strayEdit(set string) error {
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
	w, err := s.workingCopy(set.Name)
	if err != nil {
		return nil, err
	}
	if committed := set.Config.MockRegistry.Mock; committed != "" && !w.standsFor(committed) {
		mocks, err := s.fetch(set.Name, committed)
		if err != nil {
			return nil, err
		}
		if w.edited() {
			set.Warnings = append(set.Warnings, s.strayEdit(set.Name).Error())
		} else {
			// The run has what it needs, even where the copy cannot be written.
			_ = s.writeWorkingCopy(set.Name, committed, mocks)
		}
		w = workingCopy{mocks: mocks, base: committed, hash: committed}
	}
	set.MocksHash = w.hash
	mocks, err := parseMocks(w.mocks, w.base != "")
	return mocks, s.blame(path.Join(set.Name, MocksFile), err)
}
