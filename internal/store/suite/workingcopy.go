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
	w.byKeploy = w.base == "" && config.ByKeploy()
	return w, err
}

func (w workingCopy) edited() bool { return w.exists && w.hash != w.base }

// standsFor reports whether the copy is the committed mocks, or an edit of them.
// One that lost its first line is an edit, but Keploy's own is only what was moved in.
func (w workingCopy) standsFor(committed string) bool {
	return w.exists && (committed == "" || w.base == "" && !w.byKeploy || w.base == committed || w.hash == committed)
}

func (s *Suite) mocksState(set string) (Config, workingCopy, error) {
	config, err := s.Config(set)
	if err != nil {
		return Config{}, workingCopy{}, err
	}
	w, err := s.workingCopy(set, config)
	return config, w, err
}

func (s *Suite) writeWorkingCopy(set, hash string, mocks []byte, sync bool) error {
	return s.write(path.Join(set, MocksFile), append([]byte(copyOf+hash+"\n"), mocks...), sync)
}

// writeEdit writes mocks.yaml as an edit of the committed mocks, which Upload then takes.
func (s *Suite) writeEdit(set string, config Config, mocks []byte) error {
	base := config.MockRegistry.Mock
	if base == "" {
		base = hashOf(mocks)
	}
	return s.writeWorkingCopy(set, base, mocks, durable)
}

func (s *Suite) editOfOtherMocks(set string, w workingCopy) error {
	if w.byKeploy {
		return s.inFile(path.Join(set, MocksFile), errors.New("it is Keploy's file, not the mocks that config.yaml names, so it is not used: delete it, from git too"))
	}
	return s.inFile(path.Join(set, MocksFile), errors.New("it is an edit of other mocks than config.yaml names, as after a change of git branch, so it is not used: go back to that branch, or delete the file"))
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
			set.Warnings = append(set.Warnings, s.editOfOtherMocks(set.Name, w).Error())
		} else {
			// The run has what it needs, even where the copy cannot be written.
			_ = s.writeWorkingCopy(set.Name, committed, mocks, quick)
		}
		w = workingCopy{mocks: mocks, base: committed, hash: committed}
	}
	set.MocksHash = w.hash
	mocks, err := s.parseCached(w.mocks, w.base != "", openCache(set, "mocks", shareMocks))
	return mocks, s.inFile(path.Join(set.Name, MocksFile), err)
}
