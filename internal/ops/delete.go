package ops

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"provenflow/gate"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// Delete removes tests, named SET/TEST, with their mocks and quarantines. Their files may be unreadable, or gone already.
func (p *Project) Delete(targets []string) error {
	sets, tests, err := p.groupTargets(targets)
	if err != nil {
		return err
	}
	var loaded []*suite.Set
	for _, name := range sets {
		set, err := p.loadFinished(name, func(name string) (*suite.Set, error) { return p.Suite.LoadToDelete(name, tests[name]) })
		if err != nil {
			return err
		}
		if err := mustBeAmong("test in "+name, namesOf(slices.Concat(set.Tests, set.Absent)), tests[name]...); err != nil {
			return err
		}
		loaded = append(loaded, set)
	}
	if err := p.Suite.Init(); err != nil {
		return err
	}
	for _, set := range loaded {
		doomed := nameSet(tests[set.Name])
		sources := only(set, func(name string) bool { return !doomed[name] })
		sources.keepSources()
		if err := p.removeTests(set, doomed); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(doomed)) {
			p.Out.Printf("DELETED  %s/%s", set.Name, name)
			if user := sources.needed[name]; user != "" && !doomed[user] {
				p.warn(fmt.Sprintf("%s/%s uses an id or token that %s made, so it may now fail", set.Name, user, name))
			}
		}
	}
	return nil
}

// removeTests removes the whole set if no test is left.
func (p *Project) removeTests(set *suite.Set, names map[string]bool) error {
	if err := p.unchanged(set); err != nil {
		return err
	}
	draft := set.Without(names)
	if len(draft.Tests)+len(draft.Absent) == 0 {
		return p.removeSet(set.Name)
	}
	if err := draft.Commit(); err != nil {
		return err
	}
	_, err := p.updateList(set.Name, func(list verdicts.List) (verdicts.List, error) {
		maps.DeleteFunc(list.Entries, func(name string, _ verdicts.Entry) bool { return names[name] })
		return list, nil
	})
	if err != nil || set.Config.MockRegistry.Mock == "" { // mocks that were never uploaded wait for judging or mock upload
		return err
	}
	if _, err := p.upload(set.Name); err != nil {
		return fmt.Errorf("the tests are gone from %s, but its mocks were not uploaded: %w → %s", set.Name, err, p.Shell.Keploy("mock", "upload"))
	}
	return nil
}

func namesOf(tests []*suite.Test) (names []string) {
	for _, t := range tests {
		names = append(names, t.Name)
	}
	return names
}

// absent lists, as SET/TEST, the tests that a set's mappings name and that have no file.
func absent(set *suite.Set) (targets []string) {
	for _, t := range set.Absent {
		targets = append(targets, set.Name+"/"+t.Name)
	}
	return targets
}

func (p *Project) absentLine(set *suite.Set, target string) string {
	return fmt.Sprintf("MISSING  %s: %s names it, but it has no file in %s", target, suite.MappingsFile, p.Suite.Path(set.Name, suite.TestsDir))
}

func (p *Project) absentRemedy(set *suite.Set) string {
	return "  remedy: if a .gitignore rule kept a file out of git, add it with git add -f where it was recorded; if you deleted it on purpose → " +
		p.Shell.Keploy(append([]string{"delete"}, absent(set)...)...)
}

// checkWhole refuses a set that lacks a test, for a command that would judge or write the set without it.
func (p *Project) checkWhole(set *suite.Set) error {
	if len(set.Absent) == 0 {
		return nil
	}
	for _, target := range absent(set) {
		p.Out.Print(p.absentLine(set, target))
	}
	p.Out.Print(p.absentRemedy(set))
	return errors.New(gate.Lacks(set.Name, len(set.Absent)))
}

// loadWhole loads a set that is to be replayed and then written anew.
func (p *Project) loadWhole(name string) (*suite.Set, error) {
	set, err := p.loadFinished(name, p.Suite.Load)
	if err == nil {
		err = p.checkWhole(set)
	}
	return set, err
}

// addAbsent fails the run for each test that has no file.
func (t *tally) addAbsent(set *suite.Set) {
	t.counts.Missing = absent(set)
	for i, target := range t.counts.Missing {
		t.fail(report.Outcome{Name: set.Absent[i].Name}, target+": its file is missing", []string{t.absentLine(set, target)})
	}
	if len(set.Absent) > 0 {
		t.Out.Print(t.absentRemedy(set))
	}
}
