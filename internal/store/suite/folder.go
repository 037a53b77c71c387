package suite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"provenflow/internal/model/call"
)

// A set commits its mocks as a folder of small files. No file says anything of the others,
// so a change to one test touches its file alone, and two branches merge.
const (
	MocksDir       = "mocks"
	startupFile    = "startup.yaml"
	backgroundFile = "background.yaml"
	sharedFile     = "plumbing.yaml" // also takes the mocks that the mappings do not name
	statementsDir  = "statements"
)

// folder is the text of each file, by its path below MocksDir.
type folder map[string][]byte

func (f folder) names() []string { return slices.Sorted(maps.Keys(f)) }

// hash is empty for a folder that is not there.
func (f folder) hash() string {
	if len(f) == 0 {
		return ""
	}
	var listing []byte
	for _, name := range f.names() {
		listing = fmt.Appendf(listing, "%s %q\n", hashOf(f[name]), name)
	}
	return hashOf(listing)
}

func isMocksFile(name string) bool { return path.Ext(name) == ".yaml" && !strings.HasPrefix(name, ".") }

func (s *Suite) readFolder(set string) (folder, error) {
	f := folder{}
	for _, dir := range []string{".", TestsDir, statementsDir} {
		err := s.inside(path.Join(set, MocksDir, dir), func(root *os.Root) error {
			opened, err := root.OpenRoot(path.Join(set, MocksDir, dir))
			if err != nil {
				return err
			}
			defer opened.Close()
			return f.read(opened, dir)
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return f, nil
}

func (f folder) read(opened *os.Root, dir string) error {
	listing, err := opened.Open(".")
	if err != nil {
		return err
	}
	defer listing.Close()
	names, err := listing.Readdirnames(0)
	names = slices.DeleteFunc(names, func(name string) bool { return !isMocksFile(name) })
	texts := make([][]byte, len(names))
	err = cmp.Or(err, onAllCores(len(names), func(i int) (err error) {
		if texts[i], err = readParts(opened, names[i], MaxMocks); err != nil {
			return errors.New(err.Error()) // with the file's name
		}
		return nil
	}))
	for i, name := range names {
		f[path.Join(dir, name)] = clean(texts[i])
	}
	return err
}

// mocksIn returns a folder's mocks in recorded order, and the statement that each names.
func (s *Suite) mocksIn(set string, f folder) (mocks []*call.Call, known statements, err error) {
	names := f.names()
	parsed := make([][]*call.Call, len(names))
	known = statements{byID: map[string]*statement{}, idOf: map[string]string{}}
	heads := make([]*statement, len(names))
	inFile := func(i int, err error) error { return s.inFile(path.Join(set, MocksDir, names[i]), err) }
	err = onAllCores(len(names), func(i int) (err error) {
		text := f[names[i]]
		if err = conflictIn(text); err == nil && path.Dir(names[i]) == statementsDir {
			heads[i], text, err = readStatement(stem(path.Base(names[i])), text)
		}
		if err == nil {
			parsed[i], err = s.decodeMocks(text)
		}
		return inFile(i, err)
	})
	if err != nil {
		return nil, statements{}, err
	}
	for _, head := range heads {
		if head != nil {
			known.byID[head.id] = head
		}
	}
	for i, inOne := range parsed {
		for _, mock := range inOne {
			if err := known.unpack(mock, s.Protocols); err != nil {
				return nil, statements{}, inFile(i, fmt.Errorf("%s: %w", mock.Name, err))
			}
		}
	}
	mocks = slices.Concat(parsed...)
	slices.SortStableFunc(mocks, call.ByTime)
	shareMocks(mocks)
	return mocks, known, s.inFile(path.Join(set, MocksDir), uniqueNames(mocks))
}

// writeFolderOf commits a set's mocks, and writes only the files that change. It returns the folder's hash.
func (s *Suite) writeFolderOf(set *Set, mocks []*call.Call) (string, error) {
	before, err := s.readFolder(set.Name)
	if err != nil {
		return "", err
	}
	_, known, _ := s.mocksIn(set.Name, before) // one that cannot be read has no names to keep
	after, err := pack(set, mocks, known)
	if err != nil {
		return "", s.inFile(path.Join(set.Name, MocksDir), err)
	}
	names := after.names()
	err = onAllCores(len(names), func(i int) error {
		if was, exists := before[names[i]]; exists && bytes.Equal(was, after[names[i]]) {
			return nil
		}
		return s.writeParts(path.Join(set.Name, MocksDir, names[i]), after[names[i]])
	})
	for name := range before {
		if _, stays := after[name]; !stays && err == nil {
			err = s.removeParts(path.Join(set.Name, MocksDir, name), 1)
		}
	}
	return after.hash(), err
}

func pack(set *Set, mocks []*call.Call, before statements) (folder, error) {
	fileOf := map[string]string{}
	own := func(file string, mocks []*call.Call) {
		for _, mock := range mocks {
			fileOf[mock.Name] = file
		}
	}
	own(startupFile, set.Startup)
	own(backgroundFile, set.Background)
	for _, t := range slices.Concat(set.Tests, set.Absent) {
		own(path.Join(TestsDir, t.Name+".yaml"), t.Mocks)
	}
	f, named := folder{sharedFile: nil}, nameStatements(mocks, set.suite.Protocols, before)
	for id, s := range named.byID {
		var err error
		if f[statementFile(id)], err = encode(s); err != nil {
			return nil, err
		}
	}
	documents := make([][]byte, len(mocks))
	err := onAllCores(len(mocks), func(i int) (err error) {
		documents[i], err = encodeMock(named.pack(mocks[i], set.suite.Protocols))
		return err
	})
	for i, mock := range mocks {
		file := cmp.Or(fileOf[mock.Name], sharedFile)
		if id := named.idOf[mock.Name]; id != "" && mock.Role == call.Plumbing {
			file = statementFile(id)
		}
		if len(f[file]) > 0 {
			f[file] = append(f[file], separator...)
		}
		f[file] = append(f[file], documents[i]...)
	}
	return f, err
}

func statementFile(id string) string { return path.Join(statementsDir, id+".yaml") }
