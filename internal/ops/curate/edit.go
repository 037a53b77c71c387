// Package curate changes the tests of a suite, and shows how they changed.
//
// Every edit loads a set, changes it in memory, checks that its files are still those that were loaded,
// and writes it, moving each quarantine to the test's new hash. One that could make other tests fail
// (accept, dedup, and taking in a new recording) first replays the changed set, and writes nothing if they do.
package curate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// groupTargets sorts the names of tests, written SET/TEST, by their sets, which must exist.
func groupTargets(p *ops.Project, targets []string) (sets []string, tests map[string][]string, err error) {
	tests = map[string][]string{}
	for _, target := range targets {
		set, test, err := ops.SplitTarget(target)
		if err != nil {
			return nil, nil, err
		}
		tests[set] = append(tests[set], test)
	}
	sets, _, err = p.ChooseSets(slices.Sorted(maps.Keys(tests))...)
	return sets, tests, err
}

// loadTest loads SET/TEST to be edited, with stand-ins for its secrets.
func loadTest(p *ops.Project, target string) (*suite.Set, *suite.Test, error) {
	name, test, _, err := p.FindTest(target)
	if err != nil {
		return nil, nil, err
	}
	set, err := p.LoadToEdit(name, p.Suite.LoadHidden)
	if err != nil {
		return nil, nil, err
	}
	return set, set.Test(test), nil
}

// unchanged fails if a set's files are no longer those that were loaded.
func unchanged(p *ops.Project, set *suite.Set) error {
	hashes, err := p.Suite.TestHashes(set.Name, set.ToDelete...)
	mocks, mocksErr := p.Suite.MocksHash(set.Name)
	if err := errors.Join(err, mocksErr); err != nil {
		return err
	}
	if !maps.Equal(hashes, ops.Hashes(set)) || mocks != "" && mocks != set.MocksHash {
		return fmt.Errorf("%s changed meanwhile, so nothing was written", p.Suite.Path(set.Name))
	}
	return nil
}

// rewrite saves edited tests, and keeps those quarantined that were.
func rewrite(p *ops.Project, set *suite.Set, tests ...*suite.Test) error {
	before := ops.Hashes(set)
	if err := errors.Join(p.Suite.Init(), unchanged(p, set)); err != nil {
		return err
	}
	err := set.Rewrite(tests)
	_, listErr := p.EditVerdicts(set.Name, func(list verdicts.List) error {
		for _, t := range tests {
			list.Move(t.Name, before[t.Name], t.Hash)
		}
		return nil
	})
	return errors.Join(err, listErr)
}

// SetResponse changes what a test expects. Its values are taken as they are: only Accept learns.
func SetResponse(p *ops.Project, target string, edit trigger.Edit) error {
	if edit.Status == 0 && len(edit.Header) == 0 && edit.Body == nil {
		return ops.Usagef("the response needs a status, a header or a body")
	}
	set, t, err := loadTest(p, target)
	if err != nil {
		return err
	}
	edited, before := []*suite.Test{t}, map[string]*suite.Test{t.Name: new(*t)}
	reply, err := t.Trigger.Driver.Edit(t.Trigger, edit)
	if err != nil {
		return ops.UsageError(err.Error())
	}
	expect(t, p.Censor(set).Response(t.Trigger, reply)) // credentials get stand-ins, as in a recording
	if err := checkRefs(p, set, edited, before); err != nil {
		return err
	}
	if err := rewrite(p, set, t); err != nil {
		return err
	}
	emitEdits(p, event.Updated, set, edited, before)
	return nil
}

// expect gives a test another reply, and drops what was learned about values that this one lacks.
func expect(t *suite.Test, reply tree.Node) {
	t.Trigger.Reply = reply
	t.Learned = learned.Surviving(t.Learned, t.Trigger.Response())
}

// checkRefs refuses an edit that would give a smart set two running tests of one shape.
func checkRefs(p *ops.Project, set *suite.Set, edited []*suite.Test, before map[string]*suite.Test) error {
	byRef := sync.OnceValue(func() map[string][]*suite.Test { return testsByRef(set) })
	list, err := p.Verdicts(set.Name)
	errs := []error{err}
	for _, t := range edited {
		ref := t.Trigger.Shape()
		if t.SchemaRef == "" || ref == before[t.Name].Trigger.Shape() {
			continue
		}
		same := byRef()[ref]
		if i := slices.IndexFunc(same, func(other *suite.Test) bool { return other != t && !isObsolete(list, other) }); i >= 0 {
			errs = append(errs, fmt.Errorf("SchemaRefConflict: %s/%s would have the schema_ref of %s (%s), and a smart set keeps one test of each: mark one of them obsolete, or delete it", set.Name, t.Name, same[i].Name, ref))
		}
	}
	return errors.Join(errs...)
}
