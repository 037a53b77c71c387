package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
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

// Uploaded reports whether a fresh clone would get the mocks with this hash.
func (s *Suite) Uploaded(set, hash string) (bool, error) {
	config, err := s.Config(set)
	if err != nil || hash == "" || config.MockRegistry.Mock != hash {
		return hash == "", err
	}
	return s.Registry.Has(hash)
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
			return "", s.editOfOtherMocks(set, w)
		}
		return committed, s.uploadFromFolder(set, committed)
	}
	if err := s.Init(); err != nil {
		return "", err
	}
	needed, err := s.prepareUpload(set, config, &w)
	if err != nil {
		return "", err
	}
	if err := s.put(w.hash, w.mocks); err != nil {
		return "", err
	}
	if w.hash != committed {
		if err := s.UpdateConfig(set, func(c *Config) { c.MockRegistry.Mock, c.Secrets = w.hash, needed }); err != nil {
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

// uploadFromFolder uploads mocks that only the in-repo registry has, as after mock.registry was set.
func (s *Suite) uploadFromFolder(set, hash string) error {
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
		return "", s.inFile(path.Join(set, MocksFile), errors.New("it has edits that a download would lose: upload them, or delete the file"))
	}
	mocks, err := s.fetch(set, committed)
	if err != nil {
		return "", err
	}
	return committed, s.writeWorkingCopy(set, committed, mocks, quick)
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
