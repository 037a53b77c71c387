package curate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"provenflow/internal/match/rebase"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
	"provenflow/internal/ops"
	"provenflow/internal/ops/session"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
	"provenflow/verdicts"
)

// revision is a set that takes in changes of the app. What has not changed keeps its bytes.
type revision struct {
	s       *session.Session
	old     *suite.Set
	draft   *suite.Draft // a second copy, which changes
	skip    map[string]bool
	results []replay.TestResult        // of the round that found the changes, with that of no test
	left    map[string][]report.Change // by test, those that were not taken
}

func newRevision(s *session.Session, name string) (*revision, error) {
	old, err := s.LoadWhole(name)
	if err != nil {
		return nil, err
	}
	set, err := s.Suite.Load(name)
	if err != nil {
		return nil, err
	}
	return &revision{s: s, old: old, draft: set.Without(nil), skip: s.Quarantined(old), left: map[string][]report.Change{}}, nil
}

// take replays the draft, and gives it the changes that how chooses.
func (r *revision) take(ctx context.Context, how replay.Revision) error {
	s, set := r.s, r.draft.Set
	how.Mask = func(calls []*call.Call) {
		r.draft.AddSecrets(s.Masking.MaskNew(r.old, s.Settings.Environment(s.App.Command), calls))
	}
	s.PlanReal("updating "+set.Name, 3)
	result := replay.Revise(ctx, set, s.StartRound(set, "finding the changes", r.skip), how)
	if result.Stopped != nil {
		s.ShowOutput()
		return fmt.Errorf("%s could not be replayed: %w", set.Name, result.Stopped)
	}
	tests := set.TestsByName()
	r.results = append(result.Tests, result.Unowned())
	for _, outcome := range r.results {
		for _, c := range outcome.Changes {
			if t := tests[outcome.Name]; !replay.Takeable(outcome.Changes) || !how.Takes(outcome.Name, c) {
				r.left[outcome.Name] = append(r.left[outcome.Name], c)
			} else if c.Response && outcome.Response != nil {
				expect(t, set.AsLoaded(t.Trigger.Driver.Accept(t.Trigger, outcome.Response.Reply)))
			}
		}
	}
	r.dropDescriptions()
	return nil
}

// dropDescriptions removes those of the statements that are no longer made.
func (r *revision) dropDescriptions() {
	normal := func(c *call.Call) string {
		if sql := protocols.All.SQL(c); sql != "" {
			return protocols.All.Of(c).SQL.Normal(sql)
		}
		return ""
	}
	gone := map[string]bool{}
	for _, set := range []*suite.Set{r.old, r.draft.Set} {
		for _, mock := range set.Mocks() {
			if mock.Role == call.Owned {
				gone[normal(mock)] = set == r.old
			}
		}
	}
	r.draft.Plumbing = slices.DeleteFunc(slices.Clone(r.draft.Plumbing), func(mock *call.Call) bool { return rebase.IsDescription(mock) && gone[normal(mock)] })
}

// pairs yields each test before and after, the start-up first. That has no name, and what is done to its copy is kept.
func (r *revision) pairs(do func(was, is *suite.Test)) {
	set, startup := r.draft.Set, r.draft.StartupTest()
	do(r.old.StartupTest(), startup)
	set.StartupLearned, set.StartupChecks = startup.Learned, startup.Checks
	for i, t := range set.Tests {
		do(r.old.Tests[i], t)
	}
}

func sameCall(a, b *call.Call) bool {
	return a.Name == b.Name && a.At.Equal(b.At) && a.Unproven == b.Unproven && a.Request.Equal(b.Request) && a.Reply.Equal(b.Reply) && a.Client.Equal(b.Client)
}

func (r *revision) changesAnything() bool {
	changed := !slices.EqualFunc(r.old.Mocks(), r.draft.Mocks(), sameCall)
	r.pairs(func(was, is *suite.Test) { changed = changed || differs(was, is) })
	return changed
}

// differs reports whether a test's own file has changed.
func differs(was, is *suite.Test) bool {
	return !was.Trigger.Reply.Equal(is.Trigger.Reply) || !slices.Equal(was.Learned, is.Learned) || !slices.Equal(was.Checks, is.Checks) || !reflect.DeepEqual(was.Noise, is.Noise)
}

// forget drops what was learned of calls and values that a test no longer has, and reports whether it has anything new to learn.
func forget(was, is *suite.Test) bool {
	mocks, edited := map[string]*call.Call{}, map[string]bool{}
	for _, mock := range is.Mocks {
		mocks[mock.Name] = mock
	}
	for _, mock := range was.Mocks {
		now := mocks[mock.Name]
		edited[mock.Name] = now == nil || !slices.Equal(valuesIn(now), valuesIn(mock))
	}
	is.Learned = slices.DeleteFunc(slices.Clone(is.Learned), func(rule learned.Rule) bool {
		if !edited[rule.In] || rule.Followed() { // a variable may be in other calls too
			return false
		}
		return mocks[rule.In] == nil || rule.Value != "" && !strings.Contains(shape.Leaves("", mocks[rule.In].Request)[rule.At].Text, rule.Value)
	})
	reordered := !slices.EqualFunc(was.Mocks, is.Mocks, func(a, b *call.Call) bool { return a.Name == b.Name })
	is.Checks = slices.DeleteFunc(slices.Clone(is.Checks), func(c learned.Check) bool {
		if c.Is == learned.Ordered || c.Is == learned.After {
			return reordered
		}
		return slices.ContainsFunc(was.Mocks, func(mock *call.Call) bool { return edited[mock.Name] && c.Names(mock.Name) })
	})
	return reordered || differs(was, is) || slices.Contains(slices.Collect(maps.Values(edited)), true)
}

// valuesIn lists a request's texts, of a statement only the literals.
func valuesIn(c *call.Call) []string {
	var literals []string
	if dialect := protocols.All.Of(c).SQL; dialect != nil {
		for t := range dialect.Tokens(protocols.All.SQL(c)) {
			if t.Kind == sqltext.String || t.Kind == sqltext.Number {
				literals = append(literals, t.Text)
			}
		}
	}
	return slices.AppendSeq(literals, c.Request.Set("sql", tree.Nil()).Texts())
}

// prove learns what is generated in the changed tests, and holds the app to the draft as the gate will.
func (r *revision) prove(ctx context.Context) error {
	s, set, skip := r.s, r.draft.Set, maps.Clone(r.skip)
	for name := range r.left {
		skip[name] = true
	}
	settled := map[string]suite.Test{} // the tests that have nothing to learn
	r.pairs(func(was, is *suite.Test) {
		if !forget(was, is) {
			settled[is.Name] = *is
		}
	})
	if len(settled) <= len(set.Tests) && !skip[report.OutsideTests] {
		if err := r.learn(ctx, skip, settled); err != nil {
			return err
		}
	}
	for round := range acceptRounds {
		opts := s.StartRound(set, fmt.Sprint("confirming round ", round+1), skip)
		opts.NoDrain = round > 0
		result := replay.Run(ctx, set, opts)
		if result.Stopped != nil {
			s.ShowOutput()
			return fmt.Errorf("%s could not be replayed with the changes: %w", set.Name, result.Stopped)
		}
		for _, outcome := range append(result.Tests, result.Unowned()) {
			if len(outcome.Changes) > 0 && !skip[outcome.Name] {
				s.Emit(session.Failure(set.Name, outcome))
				return fmt.Errorf("%s/%s %w with the changes", set.Name, outcome.Name, errWouldFail)
			}
		}
		if result.Live.Any() {
			break // one round of real calls is enough
		}
	}
	return nil
}

func (r *revision) learn(ctx context.Context, skip map[string]bool, settled map[string]suite.Test) error {
	s, set := r.s, r.draft.Set
	baseline, background := set.Baseline, set.Background
	opts := s.StartRound(set, "full round", skip)
	opts.StandInsOnly = true // which real values it needs is settled
	if result, _ := replay.Learn(ctx, set, opts); result.Stopped != nil {
		s.ShowOutput()
		return fmt.Errorf("%s could not be replayed with the changes: %w", set.Name, result.Stopped)
	}
	if slices.Equal(background, set.Background) && slices.EqualFunc(background, r.old.Background, sameCall) {
		set.Baseline = baseline
	}
	r.pairs(func(was, is *suite.Test) {
		if kept, isSettled := settled[is.Name]; isSettled && slices.Equal(kept.Mocks, is.Mocks) {
			is.Learned, is.Checks = kept.Learned, kept.Checks
		}
		if sameItems(was.Learned, is.Learned) && sameItems(was.Checks, is.Checks) {
			is.Learned, is.Checks = was.Learned, was.Checks
		}
		for _, c := range was.Checks {
			if c.Is.OfValue() && c.Is != learned.Unverified && !slices.ContainsFunc(is.Checks, func(now learned.Check) bool { return now.Is == c.Is && now.In == c.In }) {
				s.Warn(fmt.Sprintf("%s/%s no longer has the check %s of %s", set.Name, cmp.Or(is.Name, report.OutsideTests), c.Is, strings.TrimPrefix(c.In+"."+c.At, ".")))
			}
		}
	})
	return nil
}

func sameItems[T comparable](a, b []T) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(item T) bool { return !slices.Contains(b, item) })
}

// write commits the draft, and keeps those quarantined that were.
func (r *revision) write(ctx context.Context) error {
	r.pairs(func(was, is *suite.Test) {
		if is.Name != "" && differs(was, is) {
			r.draft.Changed = append(r.draft.Changed, is)
		}
	})
	if err := errors.Join(ctx.Err(), unchanged(r.s.Project, r.old)); err != nil {
		return err
	}
	err, before := commit(r.s.Project, r.draft), ops.Hashes(r.old)
	_, listErr := r.s.EditVerdicts(r.old.Name, func(list verdicts.List) error {
		for _, t := range r.draft.Changed {
			list.Move(t.Name, before[t.Name], t.Hash)
		}
		return nil
	})
	return errors.Join(err, listErr)
}

// newResponses lists the tests that now expect another one, each with what it was by name.
func (r *revision) newResponses() (tests []*suite.Test, before map[string]*suite.Test) {
	before = map[string]*suite.Test{}
	r.pairs(func(was, is *suite.Test) {
		if !was.Trigger.Reply.Equal(is.Trigger.Reply) {
			alone := *is // so that only the response shows as changed
			alone.Mocks = was.Mocks
			tests, before[is.Name] = append(tests, &alone), was
		}
	})
	return tests, before
}
