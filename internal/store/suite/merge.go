package suite

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/match/baseline"
	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
)

// Merge drafts the set with tests from a later recording. replaces gives, by a new test's
// name, the old test whose name and file it takes. If none of the set's own is left, the
// start-up and background calls are the later recording's too.
func (set *Set) Merge(from *Set, tests []*Test, replaces map[string]*Test) *Draft {
	replaced, names := map[string]bool{}, newNamer()
	for _, old := range replaces {
		replaced[old.Name] = true
	}
	for _, t := range set.Tests {
		names.taken[t.Name] = true
	}
	d := set.Without(replaced)
	d.dropped, d.whole = nil, len(d.Tests) == 0
	if d.whole {
		d.Set = new(*from)
		d.Name, d.Tests, d.revealed = set.Name, nil, nil
	}
	if d.restored = nil; !d.whole && set.Config.Files != "" {
		d.files = set.files.joined(from.files)
		if d.Config.Files == FilesUnchanged {
			d.Config.Files = from.Config.Files
		}
	}
	d.joinSecrets(set, from)
	nameMock := set.MockNamer()
	rename := func(mock *call.Call) *call.Call {
		if mock = new(*mock); !d.whole {
			mock.Name = nameMock(mock)
		}
		return mock
	}
	for _, t := range tests {
		added := t.withMocks(rename)
		if old := replaces[t.Name]; old != nil {
			added.Name, added.file, added.SchemaRef = old.Name, old.file, cmp.Or(t.SchemaRef, old.SchemaRef)
		} else {
			added.Name = names.free(strings.TrimRight(t.Name, "0123456789"), 1)
			added.file = added.Name + ".yaml"
		}
		d.Added = append(d.Added, added)
	}
	if d.Tests = append(d.Tests, d.Added...); !d.whole {
		d.Config.Listened = slices.Concat(set.Config.Listened, from.Config.Listened)
		d.Plumbing = newestPlumbing(set.Plumbing, from.Plumbing, rename)
		d.Baseline = baseline.Join(set.Baseline, from.Baseline)
	}
	d.joinMachines(from.Config)
	return d
}

// MockNamer names the mocks that join a set. A name comes from the mock, as two branches would both take the next number.
func (set *Set) MockNamer() func(*call.Call) string {
	taken := map[string]bool{}
	for _, mock := range set.Mocks() {
		taken[mock.Name] = true
	}
	return func(mock *call.Call) string {
		for n := crc32.ChecksumIEEE(fmt.Append(nil, mock.At.UnixNano(), mock.Request)); ; n++ {
			if name := fmt.Sprint("mock-", n); !taken[name] {
				taken[name] = true
				return name
			}
		}
	}
}

// namer gives out numbered names that are not taken.
type namer struct {
	taken map[string]bool
	last  map[string]int // the highest number tried, by what comes before it
}

func newNamer() namer { return namer{map[string]bool{}, map[string]int{}} }

func (n namer) free(base string, lowest int) string {
	for {
		n.last[base] = max(n.last[base]+1, lowest)
		if name := base + strconv.Itoa(n.last[base]); !n.taken[name] {
			n.taken[name] = true
			return name
		}
	}
}

// withMocks copies a test with its mocks renamed, also where its rules and noise name them.
func (t *Test) withMocks(rename func(*call.Call) *call.Call) *Test {
	c, names := new(*t), map[string]string{}
	c.Mocks, c.Learned = nil, slices.Clone(t.Learned)
	for _, mock := range t.Mocks {
		renamed := rename(mock)
		c.Mocks, names[mock.Name] = append(c.Mocks, renamed), renamed.Name
	}
	for i, rule := range c.Learned {
		if name, ok := names[rule.In]; ok {
			c.Learned[i].In = name
		}
	}
	c.Checks = slices.Clone(t.Checks)
	for i, check := range c.Checks {
		c.Checks[i] = check.Renamed(names)
	}
	c.Noise, _ = renameNoise(t, names)
	return c
}

// renameNoise returns a test's noise with its mocks under other names, and the paths of those that have none.
func renameNoise(t *Test, names map[string]string) (noise map[string][]string, lost []string) {
	noise = map[string][]string{}
	for _, field := range slices.Sorted(maps.Keys(t.Noise)) {
		mock, rest, _ := strings.Cut(field, ".")
		if name, ok := names[mock]; ok {
			noise[name+"."+rest] = t.Noise[field]
		} else if strings.HasPrefix(mock, "mock-") {
			lost = append(lost, field)
		} else {
			noise[field] = t.Noise[field]
		}
	}
	return noise, lost
}

// TakeNoise gives t the noise of an earlier recording of it. It returns the paths in calls that t no longer makes.
func (t *Test) TakeNoise(old *Test) (lost []string) {
	names, free := map[string]string{}, slices.Clone(t.Mocks)
	for _, was := range old.Mocks {
		if i := slices.IndexFunc(free, func(c *call.Call) bool { return c.Protocol == was.Protocol && c.Key == was.Key }); i >= 0 {
			names[was.Name] = free[i].Name
			free = slices.Delete(free, i, i+1)
		}
	}
	noise, lost := renameNoise(old, names)
	maps.Copy(noise, t.Noise)
	t.Noise = noise
	return lost
}

// newestPlumbing lets a later answer, such as a table's columns, take the place of an earlier one.
func newestPlumbing(old, later []*call.Call, rename func(*call.Call) *call.Call) (plumbing []*call.Call) {
	asked := func(c *call.Call) string { return c.Protocol + " " + c.Destination + " " + c.Request.String() }
	renewed := map[string]bool{}
	for _, c := range later {
		renewed[asked(c)], plumbing = true, append(plumbing, rename(c))
	}
	return append(slices.DeleteFunc(slices.Clone(old), func(c *call.Call) bool { return renewed[asked(c)] }), plumbing...)
}

// joinSecrets takes in a later recording's secrets, under names that are free. The earlier ones
// always stay: git can bring their recording back, and holds no copy of them.
func (d *Draft) joinSecrets(set, from *Set) {
	d.Secrets, d.revealed = slices.Clone(set.Secrets), slices.Clone(d.revealed)
	names, needed := newNamer(), setOf(from.revealed)
	for name := range set.Config.Secrets {
		names.taken[name] = true
	}
	for _, s := range set.Secrets {
		names.taken[s.Name] = true
	}
	onFile := map[string]sensitive.Secret{}
	for _, s := range set.Secrets {
		onFile[s.StandIn] = s
	}
	for _, later := range from.Secrets {
		s, known := onFile[later.StandIn]
		if !known {
			if s = later; names.taken[s.Name] {
				s.Name = names.free(s.Name+"_", 2)
			}
			names.taken[s.Name], d.Secrets = true, append(d.Secrets, s)
		}
		if needed[later] && !slices.Contains(d.revealed, s) {
			d.revealed = append(d.revealed, s)
		}
	}
}
