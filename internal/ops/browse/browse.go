// Package browse is the operations that only read a suite. They return what they find, and emit nothing.
package browse

import (
	"provenflow/gate"
	"provenflow/internal/model/call"
	"provenflow/internal/ops"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// SetInfo is a row in the list of sets.
type SetInfo struct {
	Name        string `json:"test_set"`
	Tests       int    `json:"tests"`
	Quarantined int    `json:"quarantined"`
	Judged      bool   `json:"judged"`
}

// TestInfo is a row in the list of a set's tests.
type TestInfo struct {
	Name        string `json:"test_case"`
	Endpoint    string `json:"endpoint"`
	Status      int    `json:"status"`
	Quarantined string `json:"quarantined,omitempty"` // the reason
}

// MockInfo is a row in the list of a set's mocks.
type MockInfo struct {
	Name  string `json:"mock_id"`
	Owner string `json:"owner"` // a test, or start-up, background or plumbing
	Call  string `json:"call"`

	mock *call.Call
}

// ListSets lists the test sets.
func ListSets(p *ops.Project) (list []SetInfo, err error) {
	names, err := p.Suite.SetNames()
	for _, name := range names {
		set := p.Inspect(name, gate.Snapshot{})
		list = append(list, SetInfo{name, set.Tests, set.Quarantined, set.Judged})
	}
	return list, err
}

// ListTests lists a set's tests in the order in which they run.
func ListTests(p *ops.Project, name string) (list []TestInfo, err error) {
	set, err := loadNamed(p, name)
	if err != nil {
		return nil, err
	}
	listed, _ := p.Verdicts(name) // an unreadable list skips nothing
	for _, t := range set.Tests {
		summary := t.Trigger.Summary()
		info := TestInfo{Name: t.Name, Endpoint: summary.Endpoint, Status: summary.Status}
		if entry := listed.Entries[t.Name]; entry.AppliesTo(t.Hash) {
			info.Quarantined = entry.Reason.String()
		}
		list = append(list, info)
	}
	return list, nil
}

// ShowTest returns the file of a test, named SET/TEST.
func ShowTest(p *ops.Project, target string) (string, error) {
	set, test, _, err := p.FindTest(target)
	if err != nil {
		return "", err
	}
	return p.Suite.TestText(set, test)
}

// ListMocks lists a set's mocks or, if test is not empty, that test's.
func ListMocks(p *ops.Project, name, test string) (list []MockInfo, err error) {
	set, err := loadNamed(p, name)
	if err != nil {
		return nil, err
	}
	add := func(owner string, mocks []*call.Call) {
		if test != "" && owner != test {
			return
		}
		for _, c := range mocks {
			list = append(list, MockInfo{c.Name, owner, replay.Title(c.Protocol, protocols.All.Label(c), c.Destination), c})
		}
	}
	add("(start-up)", set.Startup)
	for _, t := range set.Tests {
		add(t.Name, t.Mocks)
	}
	add("(background)", set.Background)
	add("(plumbing)", set.Plumbing)
	if test != "" && list == nil {
		err = ops.MustHaveTests(set, test)
	}
	return list, err
}

// ShowMock returns a mock's document in mocks.yaml.
func ShowMock(p *ops.Project, set, name string) (string, error) {
	mocks, err := ListMocks(p, set, "")
	if err != nil {
		return "", err
	}
	var names []string
	for _, m := range mocks {
		if m.Name == name {
			return suite.MockText(m.mock)
		}
		names = append(names, m.Name)
	}
	return "", ops.MustBeAmong("mock in "+set, names, name)
}

// loadNamed loads a set with stand-ins for its secrets.
func loadNamed(p *ops.Project, set string) (*suite.Set, error) {
	if _, err := p.NeedSets(set); err != nil {
		return nil, err
	}
	return p.Suite.LoadHidden(set)
}
