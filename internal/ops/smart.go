package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"provenflow/internal/run/replay"
	"provenflow/internal/store/suite"
)

// smartTarget is the set that record --smart adds to: the named one, or the last. With one, the
// recording itself takes the next number.
func (p *Project) smartTarget(opts *RecordOptions) (*suite.Set, error) {
	if !opts.Smart {
		return nil, nil
	}
	name := opts.Name
	all, err := p.Suite.SetNames()
	if name == "" && len(all) > 0 {
		name = all[len(all)-1]
	}
	if err != nil || !slices.Contains(all, name) {
		return nil, err
	}
	opts.Name = ""
	return p.loadWhole(name)
}

// keepSmart keeps one test of each shape from a new recording, and moves those into target, if there is one.
func (s *session) keepSmart(ctx context.Context, name string, target *suite.Set, rounds int) (int, error) {
	th, failing, err := s.thinFresh(ctx, name, target)
	if err != nil {
		s.notJudged(name, err.Error())
		return s.endRecording(ExitRed, name+": "+err.Error())
	}
	if target != nil {
		switch err := s.mergeSmart(ctx, th, failing, target, rounds); {
		case err == nil:
			if err := s.Suite.Remove(name); err != nil {
				return ExitRed, err
			}
			return s.endRecording(ExitGood)
		case errors.Is(err, errHalfWritten):
			return ExitRed, fmt.Errorf("%w; the new recording is whole in %s", err, s.Suite.Path(name))
		default:
			s.Out.Printf("NOT REPLACED  %s is as it was, and the recording stays a set of its own: %v", target.Name, err)
		}
	}
	draft := th.without()
	draft.Grafted = withRefs(draft.Tests)
	if err := s.commit(draft); err != nil {
		return ExitRed, err
	}
	s.Out.Print(th.lines("SKIPPED")...)
	return s.judgeRecorded(ctx, []string{name}, rounds)
}

func withRefs(tests []*suite.Test) []*suite.Test {
	for _, t := range tests {
		t.SchemaRef = t.Trigger.Shape()
	}
	return tests
}

// thinFresh learns a new recording and finds its duplicates. It also names the tests that do not replay.
func (s *session) thinFresh(ctx context.Context, name string, target *suite.Set) (*thinning, map[string]bool, error) {
	fresh, err := s.finish(name)
	if err != nil {
		return nil, nil, err
	}
	into, twins := name, map[string]*suite.Test{}
	if target != nil {
		into, twins = target.Name, twinsOf(fresh.Tests, target)
	}
	s.planLive("the search for duplicates", replay.LearningRounds(fresh)+1)
	learned, err := s.learnFresh(ctx, fresh, into, twins)
	if err != nil {
		return nil, nil, err
	}
	// A shape is better kept by a test that replays. That is not worth another round of live calls.
	failing := failuresOf(learned)
	if !learned.Live.Any() {
		if failing, err = s.failing(ctx, fresh, "as it is", nil); err != nil {
			return nil, nil, err
		}
	}
	seen := map[string]string{}
	thin(fresh, failing, seen)
	th := thin(fresh, nil, seen)
	return th, failing, s.keepState(ctx, th, nil, failing)
}

func testsByRef(set *suite.Set) map[string][]*suite.Test {
	byRef := map[string][]*suite.Test{}
	for _, t := range set.Tests {
		ref := t.Trigger.Shape()
		byRef[ref] = append(byRef[ref], t)
	}
	return byRef
}

// twinsOf pairs tests, by name, with those of a set that have their shape, in order.
func twinsOf(tests []*suite.Test, set *suite.Set) map[string]*suite.Test {
	byRef, twins := testsByRef(set), map[string]*suite.Test{}
	for _, t := range tests {
		if ref := t.Trigger.Shape(); len(byRef[ref]) > 0 {
			twins[t.Name], byRef[ref] = byRef[ref][0], byRef[ref][1:]
		}
	}
	return twins
}

// joining says which of a new recording's tests join target, and which of its own they replace.
// An old test that others depend on stays, and its twin is dropped.
func joining(fresh *thinning, target *suite.Set) (th *thinning, twins map[string]*suite.Test) {
	th = &thinning{fresh.set, maps.Clone(fresh.drop), maps.Clone(fresh.needed)}
	twins = twinsOf(th.without().Tests, target)
	leaving := newThinning(target)
	for name, twin := range twins {
		leaving.drop[twin.Name] = name
	}
	leaving.keepSources()
	for name, twin := range twins {
		if leaving.needed[twin.Name] != "" {
			th.drop[name] = target.Name + "/" + twin.Name
			delete(twins, name)
		}
	}
	th.keepSources()
	return th, twins
}

func (s *session) mergeSmart(ctx context.Context, fresh *thinning, failing map[string]bool, target *suite.Set, rounds int) error {
	th, twins := joining(fresh, target)
	tests := withRefs(th.without().Tests)
	for _, t := range tests {
		if twin := twins[t.Name]; twin != nil {
			t.TakeNoise(twin)
		}
	}
	draft := target.Graft(th.set, tests, twins)
	mayFail := map[string]bool{}
	for i, t := range tests {
		mayFail[draft.Grafted[i].Name] = twins[t.Name] == nil && failing[t.Name]
	}
	if len(tests) > 0 {
		s.planLive("judging "+target.Name, 1+max(1, rounds))
		if err := s.graft(ctx, target, draft, mayFail, rounds); err != nil {
			return err
		}
	}
	for _, t := range th.set.Tests {
		if th.drop[t.Name] != "" {
			s.Out.Printf("SKIPPED  %s, status %d: its shape is kept already", t.Trigger.Summary().Endpoint, t.Trigger.Summary().Status)
		}
	}
	oldTests := testsByName(target)
	for _, t := range draft.Grafted {
		label := "ADDED"
		if oldTests[t.Name] != nil {
			label = "REPLACED"
		}
		s.Out.Printf("%s  %s/%s", label, target.Name, t.Name)
	}
	return nil
}
