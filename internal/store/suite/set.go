package suite

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"gopkg.in/yaml.v3"

	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
)

// Set is the tests of one recording, each with its mocks.
type Set struct {
	Name   string
	Config Config
	Tests  []*Test // in recorded order
	Absent []*Test // named by the mappings, but with no file: they have only a name and mocks

	ToDelete []string // as given to LoadToDelete

	Startup        []*call.Call // made before the first request
	StartupLearned []learned.Rule
	StartupChecks  []learned.Check
	Baseline       *learned.Baseline // nil until judging has watched the app
	Background     []*call.Call      // made by pollers and workers
	Plumbing       []*call.Call
	Missing        []MockRef // start-up and background mocks that the mappings name, but are not there

	MocksHash string   // of the mocks that were read; "" if there are none
	Warnings  []string // what the files ask for that is not honoured

	Secrets  []sensitive.Secret // the real values that are at hand
	revealed []sensitive.Secret // those that stand in the set in place of their stand-ins

	// WritesFiles says that a replay has seen the app change a file, whatever the recording did.
	WritesFiles bool
	files       appFiles
	restored    []files.Entry // what FileSpec has made of them

	all   []*call.Call // as they were read, with those that the mappings do not name
	suite *Suite
}

// Load reads a whole set, with the real values of the secrets that its app needs.
// Any file that cannot be read is an error.
func (s *Suite) Load(name string) (*Set, error) {
	set, err := s.LoadHidden(name)
	if err == nil {
		err = set.loadSecrets()
	}
	if err == nil && !set.Config.Recording {
		err = set.loadFiles()
	}
	if err != nil {
		return nil, err
	}
	return set, nil
}

// LoadHidden reads a set as its files have it, with a stand-in for every secret.
func (s *Suite) LoadHidden(name string) (*Set, error) { return s.LoadToDelete(name, nil) }

// LoadToDelete is LoadHidden, but any of these tests that cannot be read is there by its name alone.
func (s *Suite) LoadToDelete(name string, toDelete []string) (*Set, error) {
	return s.loadWith(name, toDelete, s.loadMocks)
}

func (s *Suite) loadWith(name string, toDelete []string, loadMocks func(*Set) ([]*call.Call, error)) (*Set, error) {
	config, err := s.Config(name)
	if err != nil {
		return nil, err
	}
	set := &Set{Name: name, Config: config, ToDelete: toDelete, suite: s}
	var (
		mocks    []*call.Call
		mappings mappingsFile
		parts    errgroup.Group
	)
	parts.Go(func() (err error) { set.Tests, err = s.loadTests(set); return err })
	parts.Go(func() (err error) {
		// The mappings first: decoding them takes much memory for a moment.
		if mappings, err = s.loadMappings(set); err == nil {
			mocks, err = loadMocks(set)
		}
		return err
	})
	if err := parts.Wait(); err != nil {
		return nil, err
	}
	if err := migrations.set.apply(set); err != nil {
		return nil, err
	}
	set.all = mocks
	set.assign(mocks, mappings)
	if set.warn(); len(set.Absent) > 0 {
		set.warnOfRenamed()
	}
	return set, nil
}

func (set *Set) warn() {
	if twin := path.Join(set.Name, "config.json"); set.Config.file == ConfigFile && set.suite.exists(twin) {
		set.Warnings = append(set.Warnings, fmt.Sprintf("%s is not read, as %s has taken its place: delete it", set.suite.Path(twin), ConfigFile))
	}
	if set.Config.inKeployCloud && (set.MocksHash == "" || set.MocksHash == hashOf(nil)) {
		set.Warnings = append(set.Warnings, fmt.Sprintf("%s: its mocks are in Keploy's own registry, which cannot be read: put their %s in this folder, or record the set again", set.suite.Path(set.Name), MocksFile))
	}
	for _, key := range slices.Sorted(maps.Keys(set.Config.Other)) {
		if value := set.Config.Other[key]; key != "metadata" && (len(value.Content) > 0 || value.Kind == yaml.ScalarNode && value.Value != "" && value.Tag != "!!null") {
			fate := "is not honoured"
			if key == "template" && set.Config.ByKeploy() {
				fate = "is filled in as recorded, and does not follow live responses: if its values change from run to run, record the set again"
			}
			set.Warnings = append(set.Warnings, fmt.Sprintf("%s: %s %s", set.suite.Path(set.Name, set.Config.file), key, fate))
		}
	}
	for _, t := range set.Tests {
		if len(t.Unhonoured) > 0 {
			set.Warnings = append(set.Warnings, fmt.Sprintf("%s: %s is not honoured: the whole response is compared",
				set.suite.Path(set.Name, TestsDir, t.file), strings.Join(t.Unhonoured, ", ")))
		}
	}
}

// eachTest reads every test file of a set, on all cores. One that is to be deleted may be unreadable.
func (s *Suite) eachTest(set string, read func(t *Test, text []byte) (*Test, error), toDelete ...string) ([]*Test, error) {
	dir := path.Join(set, TestsDir)
	var folder *os.Root // opened once, since finding it costs more than reading a test
	var tests []*Test
	err := s.inside(dir, func(root *os.Root) (err error) {
		if folder, err = root.OpenRoot(dir); err == nil {
			tests, err = testsIn(folder)
		}
		return err
	})
	if folder != nil {
		defer folder.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return tests, onAllCores(len(tests), func(i int) error {
		t := tests[i]
		text, err := readPlain(folder.OpenFile, t.file, maxText)
		if text = clean(text); err == nil {
			t.Hash, err = s.hashTest(set, text)
		}
		if err == nil {
			tests[i], err = read(t, text)
		}
		if err != nil && slices.Contains(toDelete, t.Name) {
			tests[i], err = &Test{Name: t.Name, Hash: t.Hash, file: t.file}, nil
		}
		return s.inFile(path.Join(dir, t.file), err)
	})
}

// testsIn names the tests in a folder. It lists only names, which spares a stat of each file.
func testsIn(folder *os.Root) (tests []*Test, err error) {
	listing, err := folder.Open(".")
	if err != nil {
		return nil, err
	}
	defer listing.Close()
	names, err := listing.Readdirnames(0)
	slices.Sort(names)
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if !isTestFile(name) {
			if info, err := folder.Stat(name); err == nil && info.IsDir() && !strings.HasPrefix(name, ".") {
				return nil, fmt.Errorf("%s: tests in a folder would not run: move them up, or out of %s", name, TestsDir)
			}
			continue
		}
		if seen[stem(name)] {
			return nil, fmt.Errorf("two files hold the test %s", stem(name))
		}
		seen[stem(name)] = true
		tests = append(tests, &Test{Name: stem(name), file: name})
	}
	return tests, err
}

// TestHashes returns each test's Hash by name, without parsing any.
func (s *Suite) TestHashes(set string, toDelete ...string) (map[string]string, error) {
	tests, err := s.eachTest(set, func(t *Test, _ []byte) (*Test, error) { return t, nil }, toDelete...)
	if err != nil {
		return nil, err
	}
	hashes := make(map[string]string, len(tests))
	for _, t := range tests {
		hashes[t.Name] = t.Hash
	}
	return hashes, nil
}

func (s *Suite) loadTests(set *Set) ([]*Test, error) {
	var recent sharer
	cache := openCache(set, TestsDir, recent.share)
	tests, err := s.eachTest(set.Name, func(t *Test, text []byte) (*Test, error) {
		decode := func() (*Test, error) {
			defer recent.share(t)
			return t, s.decodeTest(set.Name, t, text)
		}
		if mayNameAssets(text) {
			return decode()
		}
		known, err := cache.get(t.file+t.Hash, len(text), decode)
		known.file = t.file
		return known, err
	}, set.ToDelete...)
	if err != nil {
		return nil, err
	}
	cache.save()
	slices.SortFunc(tests, func(a, b *Test) int { return cmp.Or(a.Start().Compare(b.Start()), byNumber(a.Name, b.Name)) })
	return tests, nil
}

// SaveTests rewrites the files of some of the set's tests.
func (set *Set) SaveTests(tests []*Test) error {
	hidden := set.hidden(tests)
	return onAllCores(len(tests), func(i int) error {
		err := set.suite.saveTest(set.Name, hidden[i])
		tests[i].Hash = hidden[i].Hash
		return err
	})
}

// Test returns the set's test of that name, or nil.
func (set *Set) Test(name string) *Test {
	if i := slices.IndexFunc(set.Tests, func(t *Test) bool { return t.Name == name }); i >= 0 {
		return set.Tests[i]
	}
	return nil
}

// TestsByName indexes the set's tests.
func (set *Set) TestsByName() map[string]*Test {
	tests := make(map[string]*Test, len(set.Tests))
	for _, t := range set.Tests {
		tests[t.Name] = t
	}
	return tests
}

// StartupTest holds the start-up calls and their rules as a test with no name or request.
func (set *Set) StartupTest() *Test {
	return &Test{Mocks: set.Startup, Learned: set.StartupLearned, Checks: set.StartupChecks}
}

// Mocks lists all of the set's, whoever owns them.
func (set *Set) Mocks() []*call.Call {
	mocks := slices.Concat(set.Plumbing, set.Startup, set.Background)
	for _, t := range slices.Concat(set.Tests, set.Absent) {
		mocks = append(mocks, t.Mocks...)
	}
	return mocks
}
