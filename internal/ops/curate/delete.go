package curate

import (
	"fmt"
	"maps"
	"slices"

	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// Delete removes tests, named SET/TEST, with their mocks and quarantines. Their files may be unreadable, or gone already.
func Delete(p *ops.Project, targets []string) error {
	sets, tests, err := groupTargets(p, targets)
	if err != nil {
		return err
	}
	var loaded []*suite.Set
	for _, name := range sets {
		set, err := p.LoadToEdit(name, func(name string) (*suite.Set, error) { return p.Suite.LoadToDelete(name, tests[name]) })
		if err != nil {
			return err
		}
		var known []string
		for _, t := range slices.Concat(set.Tests, set.Absent) {
			known = append(known, t.Name)
		}
		if err := ops.MustBeAmong("test in "+name, known, tests[name]...); err != nil {
			return err
		}
		loaded = append(loaded, set)
	}
	if err := p.Suite.Init(); err != nil {
		return err
	}
	for _, set := range loaded {
		deleted := ops.NameSet(tests[set.Name])
		sources := only(set, func(name string) bool { return !deleted[name] })
		sources.keepSources()
		if err := removeTests(p, set, deleted); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(deleted)) {
			p.Emit(event.TestChanged{Set: set.Name, Test: name, Change: event.Deleted})
			if user := sources.needed[name]; user != "" && !deleted[user] {
				p.Warn(fmt.Sprintf("%s/%s uses an id or token that %s made, so it may now fail", set.Name, user, name))
			}
		}
	}
	return nil
}

// removeTests removes the whole set if no test is left.
func removeTests(p *ops.Project, set *suite.Set, names map[string]bool) error {
	if err := unchanged(p, set); err != nil {
		return err
	}
	draft := set.Without(names)
	if len(draft.Tests)+len(draft.Absent) == 0 {
		return removeSet(p, set.Name)
	}
	if err := draft.Commit(); err != nil {
		return err
	}
	_, err := p.EditVerdicts(set.Name, func(list verdicts.List) error {
		maps.DeleteFunc(list.Entries, func(name string, _ verdicts.Entry) bool { return names[name] })
		return nil
	})
	if err != nil || !set.Config.Uploaded() { // mocks that were never uploaded wait for judging or mock upload
		return err
	}
	if _, err := p.Upload(set.Name); err != nil {
		return fmt.Errorf("the tests are gone from %s, but its mocks were not uploaded: %w → %s", set.Name, err, p.Shell.Keploy("mock", "upload"))
	}
	return nil
}

// DeleteSet removes a set, unless it is the last.
func DeleteSet(p *ops.Project, name string) error {
	_, all, err := p.ChooseSets(name)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(all, func(other string) bool {
		hashes, _ := p.Suite.TestHashes(other)
		return other != name && len(hashes) > 0
	}) {
		return fmt.Errorf("%s is the last test set, so it is kept: record its successor first", name)
	}
	return removeSet(p, name)
}

func removeSet(p *ops.Project, name string) error {
	unlock, err := p.LockRecording()
	if err != nil {
		return err
	}
	defer unlock()
	if err := p.Suite.Remove(name); err != nil {
		return err
	}
	p.Emit(event.SetDeleted{Dir: p.Suite.Path(name)})
	return nil
}
