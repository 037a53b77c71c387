package suite

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"gopkg.in/yaml.v3"

	"provenflow/internal/call"
	"provenflow/internal/learn"
)

// Set is the tests of one recording, each with its mocks.
type Set struct {
	Name   string
	Config Config
	Tests  []*Test // in recorded order

	Startup        []*call.Call // made before the first request
	StartupLearned []learn.Rule
	Background     []*call.Call // made by pollers and workers
	Plumbing       []*call.Call
	Missing        []MockRef // start-up and background mocks that the mappings name, but are not there

	MocksHash string   // of the mocks that were read; "" if there are none
	Warnings  []string // what the files ask for that is not honoured

	suite *Suite
}

// Load reads a whole set. Any file that cannot be read is an error.
func (s *Suite) Load(name string) (*Set, error) {
	config, err := s.Config(name)
	if err != nil {
		return nil, err
	}
	set := &Set{Name: name, Config: config, suite: s}
	var (
		mocks    []*call.Call
		mappings mappingsFile
		parts    errgroup.Group
	)
	parts.Go(func() (err error) { set.Tests, err = s.loadTests(name); return err })
	parts.Go(func() (err error) { mocks, err = s.loadMocks(set); return err })
	parts.Go(func() (err error) { mappings, err = s.loadMappings(name); return err })
	if err := parts.Wait(); err != nil {
		return nil, err
	}
	set.assign(mocks, mappings)
	set.warn()
	return set, nil
}

func (set *Set) warn() {
	for _, key := range slices.Sorted(maps.Keys(set.Config.Other)) {
		if value := set.Config.Other[key]; key != "metadata" && (len(value.Content) > 0 || value.Kind == yaml.ScalarNode && value.Value != "" && value.Tag != "!!null") {
			set.Warnings = append(set.Warnings, fmt.Sprintf("%s: %s is not honoured", set.suite.Path(set.Name, ConfigFile), key))
		}
	}
	for _, t := range set.Tests {
		if len(t.unhonoured) > 0 {
			set.Warnings = append(set.Warnings, fmt.Sprintf("%s: assertions.%s is not honoured: the whole response is compared",
				set.suite.Path(set.Name, TestsDir, t.file), strings.Join(t.unhonoured, ", ")))
		}
	}
}

// eachTest reads every test file of a set, on all cores.
func (s *Suite) eachTest(set string, read func(t *Test, text []byte) error) ([]*Test, error) {
	files, err := s.list(path.Join(set, TestsDir))
	if err != nil {
		return nil, err
	}
	assets, err := s.list(path.Join(set, AssetsDir))
	if err != nil {
		return nil, err
	}
	var tests []*Test
	seen := make(map[string]bool, len(files))
	for _, file := range files {
		name := file.Name()
		switch {
		case file.IsDir() && !strings.HasPrefix(name, "."):
			return nil, fmt.Errorf("%s: tests in a folder would not run: move them up, or out of %s", s.Path(set, TestsDir, name), TestsDir)
		case !isTestFile(name):
			continue
		case seen[stem(name)]:
			return nil, fmt.Errorf("%s: two files hold the test %s", s.Path(set, TestsDir), stem(name))
		}
		seen[stem(name)] = true
		tests = append(tests, &Test{Name: stem(name), file: name})
	}
	return tests, onAllCores(len(tests), func(i int) error {
		t, name := tests[i], path.Join(set, TestsDir, tests[i].file)
		text, err := s.readText(name)
		if err != nil {
			return err
		}
		_, hasAssets := slices.BinarySearchFunc(assets, t.Name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		if t.Hash, err = s.hashTest(set, t.Name, text, hasAssets); err != nil {
			return err
		}
		return s.blame(name, read(t, text))
	})
}

// TestHashes returns each test's Hash by name, without parsing any.
func (s *Suite) TestHashes(set string) (map[string]string, error) {
	tests, err := s.eachTest(set, func(*Test, []byte) error { return nil })
	if err != nil {
		return nil, err
	}
	hashes := make(map[string]string, len(tests))
	for _, t := range tests {
		hashes[t.Name] = t.Hash
	}
	return hashes, nil
}

func (s *Suite) loadTests(set string) ([]*Test, error) {
	tests, err := s.eachTest(set, func(t *Test, text []byte) error { return s.decodeTest(set, t, text) })
	if err != nil {
		return nil, err
	}
	slices.SortFunc(tests, func(a, b *Test) int { return cmp.Or(a.Start.Compare(b.Start), byNumber(a.Name, b.Name)) })
	return tests, nil
}

// SaveTests rewrites the files of some of the set's tests.
func (set *Set) SaveTests(tests []*Test) error {
	return onAllCores(len(tests), func(i int) error { return set.suite.saveTest(set.Name, tests[i]) })
}
