package curate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"provenflow/internal/host/files"
	"provenflow/internal/match/rebase"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/run/record"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
	"provenflow/verdicts"
)

// Rebased is a set with only that of a new recording in it which has really changed.
type Rebased struct {
	*revision
	Summary event.Refreshed
}

// ErrApart says that a new recording is too far from the old one to be taken in change by change.
var ErrApart = errors.New("the new recording cannot be compared with the old one")

// Rebase finds what has changed. It writes nothing.
func (r *Replacement) Rebase(ctx context.Context, fresh *suite.Set) (*Rebased, error) {
	pairs, err := r.Resend.Pair(fresh)
	if err != nil {
		return nil, err
	}
	if why := r.apart(fresh); why != "" {
		return nil, fmt.Errorf("%w: %s", ErrApart, why)
	}
	rev, err := newRevision(r.s, r.Old.Name)
	if err == nil {
		fresh, err = r.s.Suite.LoadHidden(fresh.Name) // a copy, as the caller may yet need its own
	}
	if err != nil {
		return nil, err
	}
	how := rev.rebase(fresh, pairs, r.wanted)
	how.Takes = func(test string, _ report.Change) bool { return r.wanted[test] || test == report.OutsideTests }
	if err := rev.take(ctx, how); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrApart, err)
	}
	for _, outcome := range rev.results {
		if left := rev.left[outcome.Name]; len(left) > 0 && how.Takes(outcome.Name, left[0]) && !rev.skip[outcome.Name] {
			r.s.Emit(event.RoundFailures{Tests: []event.TestFailed{session.Failure(r.Old.Name, outcome)}})
			return nil, fmt.Errorf("%w: with the new replies, %s still has %s", ErrApart, outcome.Name, left[len(left)-1].What)
		}
	}
	return &Rebased{rev, rev.summary(r.wanted)}, nil
}

// apart says why the two recordings cannot be compared, if that is known beforehand.
func (r *Replacement) apart(fresh *suite.Set) string {
	list, _ := r.s.Verdicts(r.Old.Name) // it was read before the recording
	switch old := r.Old; {
	case r.Resend.MovedID != "":
		return "the database has given other ids (" + r.Resend.MovedID + "), so it does not start from the data of the recording"
	case r.opts.CurrentFiles, old.Config.ByKeploy(), !old.Config.Judged, old.Baseline == nil && len(r.s.Settings.Mock.Real) == 0:
		return "that lacks what a recording now has"
	case slices.ContainsFunc(slices.Concat(old.Mocks(), fresh.Mocks()), func(mock *call.Call) bool { return mock.Role == call.Lost }) && r.Resend.Mocked == nil:
		return "traffic was lost"
	case r.Resend.Mocked == nil && slices.ContainsFunc(slices.Collect(maps.Keys(r.s.Quarantined(old))), func(name string) bool {
		return r.wanted[name] && list.Entries[name].By != verdicts.ByQuarantine
	}):
		return "a quarantined test is to be judged again"
	}
	return ""
}

// rebase gives the draft the replies and the new calls of the wanted tests.
func (r *revision) rebase(fresh *suite.Set, pairs []record.Resent, wanted map[string]bool) replay.Revision {
	set := r.draft.Set
	fresh.RevealLike(set)
	in := rebase.Input{
		Protocols: protocols.All, Floats: map[*call.Call]bool{}, Name: set.MockNamer(),
		Skips: func(c *call.Call) bool { return files.IsEffect(c.Protocol) },
		Old:   rebase.Recording{Background: set.Background, Plumbing: set.Plumbing}, Fresh: rebase.Recording{Plumbing: fresh.Plumbing},
	}
	owners, freshTests := []*suite.Test{set.StartupTest()}, fresh.TestsByName()
	in.Old.Tests = []rebase.Test{{Start: set.Config.Started, End: set.Config.Ready, Mocks: set.Startup}}
	in.Fresh.Tests = []rebase.Test{{Start: fresh.Config.Started, End: fresh.Config.Ready, Mocks: fresh.Startup}}
	of := func(t *suite.Test) rebase.Test {
		return rebase.Test{Start: t.Start(), End: t.End(), Response: t.Trigger.Response(), Mocks: t.Mocks}
	}
	tests := set.TestsByName()
	for _, pair := range pairs {
		t := tests[pair.Was.Name]
		owners, in.Old.Tests, in.Fresh.Tests = append(owners, t), append(in.Old.Tests, of(t)), append(in.Fresh.Tests, of(freshTests[pair.Is.Name]))
	}
	for _, t := range owners {
		for _, mock := range t.Mocks {
			in.Floats[mock] = learned.Floats(t.Learned, mock.Name)
		}
	}
	out := rebase.Rebase(in)
	for i, t := range owners {
		if wanted[t.Name] {
			t.Mocks = out.Tests[i].Mocks
		}
	}
	set.Startup, set.Background, set.Plumbing = out.Tests[0].Mocks, out.Background, out.Plumbing
	return replay.Revision{Backed: out.Backed, Fresh: out.Fresh}
}

// summary says how the draft differs from the set.
func (r *revision) summary(wanted map[string]bool) event.Refreshed {
	e := event.Refreshed{Set: r.old.Name}
	note := func(list *[]event.Statement, c *call.Call, text string) {
		if s := (event.Statement{Title: replay.Title(c.Protocol, r.s.Censor.Text(protocols.All.Topic(c)), ""), SQL: r.s.Censor.Text(text)}); !slices.Contains(*list, s) {
			*list = append(*list, s)
		}
	}
	shape := func(c *call.Call) string {
		if sql := protocols.All.SQL(c); sql != "" {
			return protocols.All.Of(c).SQL.Shape(sql)
		}
		return ""
	}
	compare := func(before, after []*call.Call) {
		old := map[string]*call.Call{}
		for _, mock := range before {
			old[mock.Name] = mock
		}
		for _, mock := range after {
			was := old[mock.Name]
			switch delete(old, mock.Name); {
			case was == nil:
				note(&e.Added, mock, shape(mock))
			case was.Key != mock.Key && shape(mock) != "":
				note(&e.Changed, mock, protocols.All.Of(mock).SQL.Diff(shape(was), shape(mock)))
			case !was.Request.Equal(mock.Request):
				note(&e.OtherValues, mock, shape(mock))
			case !was.Reply.Equal(mock.Reply):
				note(&e.OtherReplies, mock, shape(mock))
			case was.Unproven && !mock.Unproven:
				e.Proven++
			}
		}
		for _, mock := range before {
			if old[mock.Name] != nil {
				note(&e.Dropped, mock, shape(mock))
			}
		}
	}
	compare(r.old.Background, r.draft.Background)
	r.pairs(func(was, is *suite.Test) {
		compare(was.Mocks, is.Mocks)
		switch {
		case !wanted[is.Name] || r.skip[is.Name]:
		case was.Trigger.Reply.Equal(is.Trigger.Reply):
			e.Unchanged++
		default:
			e.Responses++
		}
		if is.Name != "" && len(is.Mocks) > len(was.Mocks) {
			e.More = append(e.More, event.MoreCalls{Set: e.Set, Test: is.Name, Endpoint: is.Trigger.Summary().Endpoint, Calls: len(is.Mocks), Recorded: len(was.Mocks)})
		}
	})
	return e
}

// Changes reports whether there is anything to write.
func (r *Rebased) Changes() bool { return r.changesAnything() }

// ShowResponses emits how each response has changed.
func (r *Rebased) ShowResponses(as event.Change) {
	tests, before := r.newResponses()
	emitEdits(r.s.Project, as, r.draft.Set, tests, before)
}

// Write proves the changes in a replay, and writes them.
func (r *Rebased) Write(ctx context.Context, fresh *suite.Set) error {
	if !r.Changes() {
		return nil
	}
	var used []sensitive.Secret
	for _, s := range fresh.Secrets {
		if slices.ContainsFunc(r.draft.Mocks(), func(mock *call.Call) bool { return tree.Holds(s.StandIn, mock.Request, mock.Reply) }) {
			used = append(used, s)
		}
	}
	r.draft.AddSecrets(used)
	tests, before := r.newResponses()
	if err := checkRefs(r.s.Project, r.draft.Set, tests, before); err != nil {
		return err
	}
	if err := r.prove(ctx); err != nil {
		return fmt.Errorf("%w: %w", ErrApart, err)
	}
	return r.write(ctx)
}
