package suite

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/call"
	"provenflow/internal/secret"
)

// Draft is a set as it would be after a change. It can be replayed, and nothing is written until Commit.
type Draft struct {
	*Set
	Grafted []*Test // those from another recording
	dropped []*Test
	whole   bool // nothing of the earlier recording is left
}

// Without drafts the set without some tests.
func (set *Set) Without(names map[string]bool) *Draft {
	d := &Draft{Set: new(*set)}
	d.Tests = nil
	for _, t := range set.Tests {
		if names[t.Name] {
			d.dropped = append(d.dropped, t)
		} else {
			d.Tests = append(d.Tests, t)
		}
	}
	return d
}

// Graft drafts the set with tests from a later recording. Each takes the name and
// file of the test that replaces has under its name, if any. If none of the set's own is left, the
// start-up and background calls are the later recording's too.
func (set *Set) Graft(from *Set, tests []*Test, replaces map[string]*Test) *Draft {
	replaced, taken := map[string]bool{}, map[string]bool{}
	for _, old := range replaces {
		replaced[old.Name] = true
	}
	for _, t := range set.Tests {
		taken[t.Name] = true
	}
	d := set.Without(replaced)
	d.dropped, d.whole = nil, len(d.Tests) == 0
	if d.whole {
		d.Set = new(*from)
		d.Name, d.Tests, d.revealed = set.Name, nil, nil
	}
	d.joinSecrets(set, from)
	next := 0
	for _, mock := range set.allMocks() {
		n, _ := strconv.Atoi(strings.TrimPrefix(mock.Name, "mock-"))
		next = max(next, n+1)
	}
	rename := func(mock *call.Call) *call.Call {
		if mock = new(*mock); !d.whole {
			mock.Name, next = "mock-"+strconv.Itoa(next), next+1
		}
		return mock
	}
	for _, t := range tests {
		grafted := t.withMocks(rename)
		if old := replaces[t.Name]; old != nil {
			grafted.Name, grafted.file, grafted.SchemaRef = old.Name, old.file, cmp.Or(t.SchemaRef, old.SchemaRef)
		} else {
			grafted.Name = freeName(t.Name, taken)
			grafted.file = grafted.Name + ".yaml"
		}
		d.Grafted = append(d.Grafted, grafted)
	}
	if d.Tests = append(d.Tests, d.Grafted...); !d.whole {
		d.Plumbing = newestPlumbing(set.Plumbing, from.Plumbing, rename)
	}
	return d
}

func freeName(name string, taken map[string]bool) string {
	base := strings.TrimRight(name, "0123456789")
	for n := 1; ; n++ {
		if name = base + strconv.Itoa(n); !taken[name] {
			taken[name] = true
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
	taken := func(name string) bool {
		return set.Config.Secrets[name] != "" || slices.ContainsFunc(d.Secrets, func(known secret.Secret) bool { return known.Name == name })
	}
	for _, s := range from.Secrets {
		needed := slices.Contains(from.revealed, s)
		for base, n := s.Name, 2; taken(s.Name); n++ {
			s.Name = base + "_" + strconv.Itoa(n)
		}
		if d.Secrets = append(d.Secrets, s); needed {
			d.revealed = append(d.revealed, s)
		}
	}
}

// Commit writes the draft over its set, whose mocks then need an upload.
func (d *Draft) Commit() error {
	s := d.suite
	config, w, err := s.mocksState(d.Name)
	switch {
	case err != nil:
		return err
	case w.edited() && !w.standsFor(config.MockRegistry.Mock):
		return s.strayEdit(d.Name, w)
	}
	mocks, hiding := d.allMocks(), d.hiding()
	slices.SortStableFunc(mocks, byTime)
	documents := make([][]byte, len(mocks))
	for i, mock := range mocks {
		if documents[i], err = encodeMock(new(hiding.Call(*mock))); err != nil {
			return s.blame(path.Join(d.Name, MocksFile), err)
		}
	}
	if len(d.Grafted) > 0 {
		if err := errors.Join(s.writeSecrets(d.Name, d.Secrets), s.UpdateConfig(d.Name, d.configure)); err != nil {
			return err
		}
	}
	// Tests go first and come last, so that a crash leaves none without its mocks.
	for _, t := range d.dropped {
		if err := errors.Join(s.Remove(path.Join(d.Name, TestsDir, t.file)), d.removeAssets(t)); err != nil {
			return err
		}
	}
	if err := s.writeEdit(d.Name, config, bytes.Join(documents, []byte(separator))); err != nil {
		return err
	}
	return errors.Join(d.SaveMappings(), d.Rewrite(d.Grafted))
}

// removeAssets leaves a folder that a renamed test may still use.
func (d *Draft) removeAssets(t *Test) error {
	if slices.ContainsFunc(d.Tests, func(kept *Test) bool { return kept.mappedAs == t.Name }) {
		return nil
	}
	return d.suite.Remove(path.Join(d.Name, AssetsDir, t.Name))
}

func (d *Draft) configure(c *Config) {
	if d.whole {
		c.TimeZone, c.Started, c.Ready, c.Took, c.Judged = d.Config.TimeZone, d.Config.Started, d.Config.Ready, d.Config.Took, true
	}
	c.Secrets = map[string]text{}
	for _, s := range d.revealed {
		c.Secrets[s.Name] = text(s.StandIn)
	}
}

// RevealAll puts in every real value that is at hand, for requests that go to an app with live dependencies.
func (set *Set) RevealAll() {
	set.reveal(slices.DeleteFunc(slices.Clone(set.Secrets), func(s secret.Secret) bool { return slices.Contains(set.revealed, s) }))
}
