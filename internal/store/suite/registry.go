package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"

	"provenflow/internal/model/call"
)

// Registry keeps each set's mocks under their hash, outside the repository.
type Registry interface {
	Has(hash string) (bool, error)
	Get(hash string) ([]byte, error) // fs.ErrNotExist if it has none
	Put(hash string, mocks []byte) error
	String() string
}

// registryFile is where earlier releases committed a set's mocks.
func registryFile(hash string) string {
	return path.Join(RegistryDir, strings.Replace(hash, ":", "-", 1)+".yaml")
}

func (s *Suite) readRegistryFile(hash string) ([]byte, error) {
	mocks, err := s.readLimited(registryFile(hash), MaxMocks)
	return clean(mocks), err
}

// MocksPlace says where an upload puts a set's mocks.
func (s *Suite) MocksPlace(set string) string {
	if s.InRepo() {
		return s.Path(set, MocksDir)
	}
	return s.Registry.String()
}

// Uploaded reports whether a fresh clone would get the mocks with this hash.
func (s *Suite) Uploaded(set, hash string) (bool, error) {
	config, _, err := s.mocksState(set)
	switch {
	case err != nil || hash == "" || config.MockRegistry.Mock != hash:
		return hash == "", err
	case config.MockRegistry.Folder != "":
		return s.InRepo(), nil
	case s.InRepo():
		mocks, err := s.readRegistryFile(hash)
		return err == nil && hashOf(mocks) == hash, nil
	}
	return s.Registry.Has(hash)
}

// Upload puts the set's mocks where a clone finds them, and names that place in its config.
func (s *Suite) Upload(set string) (hash string, err error) {
	before, w, err := s.mocksState(set)
	if err != nil || !w.exists && !before.Uploaded() {
		return "", err
	}
	if committed := before.MockRegistry.Mock; !w.standsFor(committed) {
		if w.edited() {
			return "", s.editOfOtherMocks(set, w)
		}
		if w.mocks, _, err = s.fetch(set, before); err != nil {
			return "", err
		}
		w = workingCopy{exists: true, mocks: w.mocks, base: committed, hash: committed}
	}
	if err := s.Init(); err != nil {
		return "", err
	}
	needed, err := s.prepareUpload(set, before, &w)
	if err != nil {
		return "", err
	}
	var after Config
	if s.InRepo() {
		after.MockRegistry.Folder = MocksDir
		hash, err = s.commitMocks(set, w)
	} else {
		hash = hashOf(w.mocks)
		after.MockRegistry.Mock, err = hash, s.put(hash, w.mocks)
	}
	if config, _ := s.Config(set); err == nil && (config.MockRegistry != after.MockRegistry || !maps.Equal(config.Secrets, needed)) {
		err = s.UpdateConfig(set, func(c *Config) { c.MockRegistry, c.Secrets = after.MockRegistry, needed })
	}
	if err != nil {
		return "", err
	}
	return hash, errors.Join(s.writeWorkingCopy(set, hash, w.mocks, quick), s.seal(set), s.removeFormer(set, before))
}

func (s *Suite) commitMocks(name string, w workingCopy) (hash string, err error) {
	set, err := s.loadWith(name, nil, func(set *Set) ([]*call.Call, error) { return s.parseCopy(set, w) })
	if err == nil && set.Config.MockRegistry.Folder != "" {
		err = s.writeBelow(name, midUpload, w.mocks, durable)
	}
	if err != nil {
		return "", err
	}
	return s.writeFolderOf(set, set.all)
}

// removeFormer removes the committed mocks that a set named before an upload, if it no longer does.
func (s *Suite) removeFormer(set string, before Config) error {
	if before.MockRegistry.Folder != "" && !s.InRepo() {
		return s.Remove(path.Join(set, MocksDir))
	}
	hash := before.MockRegistry.Mock
	if before.MockRegistry.Folder != "" || hash == "" || !s.InRepo() {
		return nil
	}
	if needed, err := s.neededInRepo(); err != nil || needed[hash] {
		return nil
	}
	err := s.Remove(registryFile(hash))
	_ = s.inside(RegistryDir, func(root *os.Root) error { return root.Remove(RegistryDir) }) // if that was the last
	return err
}

func (s *Suite) put(hash string, mocks []byte) error {
	if has, _ := s.Registry.Has(hash); has {
		return nil
	}
	return s.Registry.Put(hash, mocks)
}

// Download writes the set's mocks.yaml from what is uploaded. It never replaces an edited one.
func (s *Suite) Download(set string) (hash string, err error) {
	config, w, err := s.mocksState(set)
	committed := config.MockRegistry.Mock
	if err != nil || !config.Uploaded() {
		return "", err
	}
	if w.edited() && w.hash != committed {
		return "", s.inFile(path.Join(set, MocksFile), errors.New("it has edits that a download would lose: upload them, or delete the file"))
	}
	text, _, err := s.fetch(set, config)
	if err != nil {
		return "", err
	}
	return committed, s.writeWorkingCopy(set, committed, text, quick)
}

const uploadThere = "where they were recorded, run KEPLOY_PROVEN=1 keploy mock upload and commit the result"

// fetch returns the uploaded mocks as mocks.yaml has them and, if it had to read them for that, as they are.
func (s *Suite) fetch(set string, config Config) (text []byte, mocks []*call.Call, err error) {
	hash := config.MockRegistry.Mock
	if config.MockRegistry.Folder != "" {
		if hash == "" {
			return nil, nil, fmt.Errorf("%s lacks the mocks of %s: %s", s.Path(set, MocksDir), set, uploadThere)
		}
		if mocks, _, err = s.mocksIn(set, config.folder); err == nil {
			text, err = encodeMocks(mocks)
		}
		return text, mocks, err
	}
	place := s.Path(RegistryDir)
	if text, err = s.readRegistryFile(hash); err != nil && !s.InRepo() {
		place = s.Registry.String()
		text, err = s.Registry.Get(hash)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, fmt.Errorf("%s lacks the mocks of %s (%s): %s", place, set, hash, uploadThere)
	case err == nil && hashOf(text) != hash:
		return nil, nil, fmt.Errorf("%s holds other bytes than the mocks of %s (%s): restore it, and make edits in %s", place, set, hash, s.Path(set, MocksFile))
	}
	return text, nil, err
}
