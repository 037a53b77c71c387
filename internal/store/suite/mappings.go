package suite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"sort"

	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
)

// MockRef names a mock in mappings.yaml.
type MockRef struct {
	Name string `yaml:"name"`
	Kind string `yaml:"kind"`
}

// mappingsFile is Keploy's layout, with the scopes that belong to no test added.
type mappingsFile struct {
	Version    string            `yaml:"version"`
	Kind       string            `yaml:"kind"`
	Format     int               `yaml:"format"` // 0 if Keploy wrote it
	Set        string            `yaml:"test_set_id"`
	Startup    []MockRef         `yaml:"startup,omitempty"`
	Learned    []learned.Rule    `yaml:"startup_learned,omitempty"`
	Checks     []learned.Check   `yaml:"startup_checks,omitempty"`
	Background []MockRef         `yaml:"background,omitempty"`
	Baseline   *learned.Baseline `yaml:"baseline,omitempty"`
	Tests      []testMapping     `yaml:"tests,omitempty"`
}

type testMapping struct {
	ID    string    `yaml:"id"`
	Mocks []MockRef `yaml:"mock_entries"`
}

func (s *Suite) loadMappings(set *Set) (mappingsFile, error) {
	name, text, err := s.readOptional(set.Name, MappingsFile)
	if err != nil {
		return mappingsFile{}, err
	}
	// Nothing else says which tests a set of ours has.
	if len(bytes.TrimSpace(text)) == 0 && !set.Config.ByKeploy() && !set.Config.Recording {
		return mappingsFile{}, s.inFile(path.Join(set.Name, MappingsFile), errors.New("it is missing or empty: restore it from git or, if git lacks it, add it with git add -f where the set was recorded"))
	}
	cache := openCache(set, "mappings", func(mappingsFile) {})
	defer cache.save()
	file, err := cache.get(hashOf(text), len(text), func() (mappingsFile, error) { return decodeMappings(text) })
	if err != nil && file.Format == 0 && set.Config.ByKeploy() {
		file, err = keployMappings(text)
	}
	return file, s.inFile(name, err)
}

// keployMappings reads only which tests Keploy's file names. In any other layout, it need only be YAML.
func keployMappings(text []byte) (file mappingsFile, err error) {
	var named struct{ Tests []struct{ ID string } }
	if DecodeYAML(text, &named) != nil {
		return file, DecodeYAML(text, &struct{}{})
	}
	for _, t := range named.Tests {
		if t.ID != "" {
			file.Tests = append(file.Tests, testMapping{ID: t.ID})
		}
	}
	return file, nil
}

func decodeMappings(text []byte) (file mappingsFile, err error) {
	if err = decodeStrict(text, &file); file.Format > formatVersion {
		return file, newerFormat(file.Format)
	}
	startup := Test{Learned: file.Learned, Checks: file.Checks}
	return file, cmp.Or(err, startup.checkAssertions(), file.Baseline.Validate())
}

// assign gives each mock, of a list in recorded order, to its owner.
func (set *Set) assign(mocks []*call.Call, file mappingsFile) {
	owned := make([]*call.Call, 0, len(mocks))
	for _, mock := range mocks {
		if mock.Role == call.Plumbing {
			set.Plumbing = append(set.Plumbing, mock)
		} else {
			owned = append(owned, mock)
		}
	}
	set.Absent = set.absentTests(file)
	// Keploy's mappings say which mocks it served, rightly or not, so times decide for its sets.
	if file.Format == 0 {
		set.assignByTime(owned)
		return
	}
	byName := make(map[string]*call.Call, len(owned))
	for _, mock := range owned {
		byName[mock.Name] = mock
	}
	resolve := func(refs []MockRef, missing *[]MockRef) (found []*call.Call) {
		for _, ref := range refs {
			if mock := byName[ref.Name]; mock != nil {
				found = append(found, mock)
			} else {
				*missing = append(*missing, ref)
			}
		}
		slices.SortStableFunc(found, call.ByTime)
		return found
	}
	set.Startup, set.Background = resolve(file.Startup, &set.Missing), resolve(file.Background, &set.Missing)
	set.StartupLearned, set.StartupChecks, set.Baseline = file.Learned, file.Checks, file.Baseline
	byTest := make(map[string][]MockRef, len(file.Tests))
	for _, mapping := range file.Tests {
		byTest[mapping.ID] = append(byTest[mapping.ID], mapping.Mocks...)
	}
	for _, t := range slices.Concat(set.Tests, set.Absent) {
		refs := byTest[t.Name]
		if t.renamed {
			refs = byTest[t.MappedAs]
		}
		t.Mocks = resolve(refs, &t.Missing)
	}
}

// assignByTime gives each mock to the last test that began before it. Judging moves it to an earlier one that
// asks for it, such as a stream that was still open. Keploy's sets are not judged, so there an open one comes first.
func (set *Set) assignByTime(mocks []*call.Call) {
	var running []*Test
	next := 0
	for _, mock := range mocks {
		started := next + sort.Search(len(set.Tests)-next, func(i int) bool { return set.Tests[next+i].Start().After(mock.At) })
		running, next = append(running, set.Tests[next:started]...), started
		running = slices.DeleteFunc(running, func(t *Test) bool { return t.End().Before(mock.At) })
		switch {
		case len(running) > 0 && set.Config.ByKeploy():
			owner := running[len(running)-1]
			owner.Mocks = append(owner.Mocks, mock)
		case set.Config.ByKeploy():
			// Keploy recorded it outside every test, and nothing says when it must come.
			set.Background = append(set.Background, mock)
		case next > 0:
			set.Tests[next-1].Mocks = append(set.Tests[next-1].Mocks, mock)
		default:
			set.Startup = append(set.Startup, mock)
		}
	}
	if n := len(set.Background); n > 0 {
		set.Warnings = append(set.Warnings, fmt.Sprintf("%s: %d mocks were recorded outside every test, so they are answered but not required", set.suite.Path(set.Name, MocksFile), n))
	}
}

// SaveMappings writes who owns which mock.
func (set *Set) SaveMappings() error {
	refs := func(mocks []*call.Call, missing []MockRef) []MockRef {
		list := make([]MockRef, len(mocks))
		for i, mock := range mocks {
			list[i] = MockRef{mock.Name, mock.Protocol}
		}
		return append(list, missing...)
	}
	file := mappingsFile{
		Version: keployVersion, Kind: "TestMocksMapping", Format: formatVersion, Set: set.Name,
		Startup: refs(set.Startup, set.Missing), Learned: set.hiddenStartupRules(), Checks: set.StartupChecks,
		Background: refs(set.Background, nil), Baseline: set.Baseline,
	}
	// The encoder holds a whole document at many times its size, so the tests go through it in batches.
	const batchSize = 500
	data, err := encode(file)
	data = append(data, "tests:\n"...)
	// By name, so that a test keeps its place, and two branches seldom add theirs at the same one.
	byName := slices.SortedFunc(slices.Values(slices.Concat(set.Tests, set.Absent)), func(a, b *Test) int { return byNumber(a.Name, b.Name) })
	for tests := range slices.Chunk(byName, batchSize) {
		var batch []testMapping
		for _, t := range tests {
			batch = append(batch, testMapping{t.Name, refs(t.Mocks, t.Missing)})
		}
		items, itemsErr := encode(batch)
		for line := range bytes.Lines(items) {
			data = append(append(data, "  "...), line...)
		}
		err = cmp.Or(err, itemsErr)
	}
	name := path.Join(set.Name, MappingsFile)
	if err != nil {
		return set.suite.inFile(name, err)
	}
	return set.suite.write(name, data, durable)
}
