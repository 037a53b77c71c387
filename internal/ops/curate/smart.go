package curate

import (
	"context"
	"maps"

	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/store/suite"
)

// Smart is a new recording of which one test of each shape is to be kept.
type Smart struct {
	s       *session.Session
	unique  *subset
	failing map[string]bool // the tests that do not replay
}

// Commit leaves the recording as a set of its own.
func (m *Smart) Commit() error {
	draft := m.unique.draft()
	draft.Added = withRefs(draft.Tests)
	err := commit(m.s.Project, draft)
	if err == nil {
		m.unique.emit(m.s.Project, event.Skipped)
	}
	return err
}

func withRefs(tests []*suite.Test) []*suite.Test {
	for _, t := range tests {
		t.SchemaRef = t.Trigger.Shape()
	}
	return tests
}

// NewSmart learns a new recording and finds its duplicates. target is the set that it will join, or nil.
func NewSmart(ctx context.Context, s *session.Session, fresh, target *suite.Set) (*Smart, error) {
	into, replaces := fresh.Name, map[string]*suite.Test{}
	if target != nil {
		into, replaces = target.Name, pairByShape(fresh.Tests, target)
	}
	s.PlanReal("the search for duplicates", 2)
	learned, err := learnFresh(ctx, s, fresh, into, replaces)
	if err != nil {
		return nil, err
	}
	// A shape is better kept by a test that replays. That is not worth another round of live calls.
	failing := session.FailedNames(learned)
	if !learned.Live.Any() {
		if failing, err = s.Failing(ctx, fresh, "as it is", nil); err != nil {
			return nil, err
		}
	}
	seen := map[string]string{}
	findDuplicates(fresh, failing, seen) // so that the passing tests claim their shapes first
	sub := findDuplicates(fresh, nil, seen)
	return &Smart{s, sub, failing}, keepState(ctx, s, sub, nil, failing)
}

func testsByRef(set *suite.Set) map[string][]*suite.Test {
	byRef := map[string][]*suite.Test{}
	for _, t := range set.Tests {
		ref := t.Trigger.Shape()
		byRef[ref] = append(byRef[ref], t)
	}
	return byRef
}

// pairByShape pairs tests, by name, with those of a set that have their shape, in order.
func pairByShape(tests []*suite.Test, set *suite.Set) map[string]*suite.Test {
	byRef, replaces := testsByRef(set), map[string]*suite.Test{}
	for _, t := range tests {
		if ref := t.Trigger.Shape(); len(byRef[ref]) > 0 {
			replaces[t.Name], byRef[ref] = byRef[ref][0], byRef[ref][1:]
		}
	}
	return replaces
}

// joining says which of a new recording's tests join target, and which of its own they replace.
// An old test that others depend on stays, and the new one of its shape is dropped.
func joining(fresh *subset, target *suite.Set) (sub *subset, replaces map[string]*suite.Test) {
	sub = &subset{fresh.set, maps.Clone(fresh.drop), maps.Clone(fresh.needed)}
	replaces = pairByShape(sub.draft().Tests, target)
	leaving := newSubset(target)
	for name, old := range replaces {
		leaving.drop[old.Name] = name
	}
	leaving.keepSources()
	for name, old := range replaces {
		if leaving.needed[old.Name] != "" {
			sub.drop[name] = target.Name + "/" + old.Name
			delete(replaces, name)
		}
	}
	sub.keepSources()
	return sub, replaces
}

// MergeInto moves the tests into a set, where each replaces the one of its shape.
func (m *Smart) MergeInto(ctx context.Context, target *suite.Set, rounds int) error {
	s := m.s
	sub, replaces := joining(m.unique, target)
	tests := withRefs(sub.draft().Tests)
	for _, t := range tests {
		if old := replaces[t.Name]; old != nil {
			t.TakeNoise(old)
		}
	}
	draft := target.Merge(sub.set, tests, replaces)
	mayFail := map[string]bool{}
	for i, t := range tests {
		mayFail[draft.Added[i].Name] = replaces[t.Name] == nil && m.failing[t.Name]
	}
	if len(tests) > 0 {
		s.PlanReal("judging "+target.Name, 1+max(1, rounds))
		if err := commitDraft(ctx, s, target, draft, mayFail, rounds); err != nil {
			return err
		}
	}
	for _, t := range sub.set.Tests {
		if sub.drop[t.Name] != "" {
			summary := t.Trigger.Summary()
			s.Emit(event.ShapeKnown{Endpoint: summary.Endpoint, Status: summary.Status})
		}
	}
	oldTests := target.TestsByName()
	for _, t := range draft.Added {
		change := event.Added
		if oldTests[t.Name] != nil {
			change = event.Rerecorded
		}
		s.Emit(event.TestChanged{Set: target.Name, Test: t.Name, Change: change})
	}
	return nil
}
