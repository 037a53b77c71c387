package suite

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"strings"

	"provenflow/internal/model/call"
)

// copyOf starts the first line of mocks.yaml, which git does not switch with
// the branch. The hash that follows tells an edit from another branch's copy.
// The hash of a folder is not that of the copy's text, which then follows it.
const copyOf, writtenAs = "# A working copy of ", ", written as "

// midUpload takes the hash's place while the folder is rewritten. The copy then stands for whatever a crash leaves there.
const midUpload = "mocks whose upload has not ended"

type workingCopy struct {
	exists     bool
	mocks      []byte
	base, hash string
	byKeploy   bool // as Keploy left it, perhaps in git
}

func (s *Suite) workingCopy(set string, config Config) (workingCopy, error) {
	mocks, err := s.readLimited(path.Join(set, MocksFile), MaxMocks)
	if errors.Is(err, fs.ErrNotExist) && !config.Uploaded() {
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
	var written string
	if w.base, written, _ = strings.Cut(w.base, writtenAs); written == w.hash {
		w.hash = w.base
	}
	w.byKeploy = w.base == "" && config.ByKeploy()
	return w, err
}

func (w workingCopy) edited() bool { return w.exists && w.hash != w.base }

// standsFor reports whether the copy is the committed mocks, or an edit of them.
// One that lost its first line is an edit, but Keploy's own is only what was moved in.
func (w workingCopy) standsFor(committed string) bool {
	return w.exists && (committed == "" || w.base == "" && !w.byKeploy || w.base == midUpload || w.base == committed || w.hash == committed)
}

// mocksState gives the config of a set that commits its mocks the hash of their folder.
func (s *Suite) mocksState(set string) (Config, workingCopy, error) {
	config, err := s.Config(set)
	if config.MockRegistry.Folder != "" {
		var f folder
		f, err = s.readFolder(set)
		config.MockRegistry.Mock, config.folder = f.hash(), f
	}
	if err != nil {
		return Config{}, workingCopy{}, err
	}
	w, err := s.workingCopy(set, config)
	return config, w, err
}

// writeWorkingCopy writes mocks.yaml as a true copy of the mocks with a hash.
func (s *Suite) writeWorkingCopy(set, hash string, mocks []byte, sync bool) error {
	if written := hashOf(mocks); written != hash {
		hash += writtenAs + written
	}
	return s.writeBelow(set, hash, mocks, sync)
}

func (s *Suite) writeBelow(set, base string, mocks []byte, sync bool) error {
	return s.write(path.Join(set, MocksFile), append([]byte(copyOf+base+"\n"), mocks...), sync)
}

// writeEdit writes mocks.yaml as an edit of the committed mocks, which Upload then takes.
func (s *Suite) writeEdit(set string, config Config, mocks []byte) error {
	base := config.MockRegistry.Mock
	if base == "" {
		base = hashOf(mocks)
	}
	return s.writeBelow(set, base, mocks, durable)
}

func (s *Suite) editOfOtherMocks(set string, w workingCopy) error {
	if w.byKeploy {
		return s.inFile(path.Join(set, MocksFile), errors.New("it is Keploy's file, not the mocks that config.yaml names, so it is not used: delete it, from git too"))
	}
	return s.inFile(path.Join(set, MocksFile), errors.New("it is an edit of other mocks than the set now has, as after a change of git branch, so it is not used: go back to that branch, or delete the file"))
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

// loadMocks reads the mocks that a run uses, downloading them if need be.
func (s *Suite) loadMocks(set *Set) (mocks []*call.Call, err error) {
	config, w, err := s.mocksState(set.Name)
	if err != nil {
		return nil, err
	}
	if committed := config.MockRegistry.Mock; config.Uploaded() && !w.standsFor(committed) {
		var text []byte
		if text, mocks, err = s.fetch(set.Name, config); err != nil {
			return nil, err
		}
		if w.edited() {
			set.Warnings = append(set.Warnings, s.editOfOtherMocks(set.Name, w).Error())
		} else {
			// The run has what it needs, even where the copy cannot be written.
			_ = s.writeWorkingCopy(set.Name, committed, text, quick)
		}
		w = workingCopy{mocks: text, base: committed, hash: committed}
	}
	if set.MocksHash = w.hash; mocks != nil {
		return mocks, nil
	}
	return s.parseCopy(set, w)
}

func (s *Suite) parseCopy(set *Set, w workingCopy) ([]*call.Call, error) {
	mocks, err := s.parseCached(w.mocks, w.base != "", openCache(set, "mocks", shareMocks))
	return mocks, s.inFile(path.Join(set.Name, MocksFile), err)
}
