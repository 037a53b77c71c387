package curate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	secrets := fresh.Secrets
	committed, err := r.s.Suite.LoadHidden(r.Old.Name)
	if err == nil {
		fresh, err = r.s.Suite.LoadHidden(fresh.Name) // a copy, as the caller may yet need its own
	}
	if err != nil {
		return nil, err
	}
	if why := r.apart(committed, fresh, secrets); why != "" {
		return nil, fmt.Errorf("%w: %s", ErrApart, why)
	}
	rev, err := newRevision(r.s, r.Old.Name)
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
func (r *Replacement) apart(committed, fresh *suite.Set, secrets []sensitive.Secret) string {
	list, _ := r.s.Verdicts(r.Old.Name) // it was read before the recording
	switch old := r.Old; {
	case r.Resend.MovedID != "":
		return "the database has given other ids (" + r.Resend.MovedID + "), so it does not start from the data of the recording"
	case r.opts.CurrentFiles:
		return "it starts from other files"
	case hidesMore(fresh, committed, secrets, old.Secrets) || hidesMore(committed, fresh, old.Secrets, secrets):
		return "it masks other values"
	case r.Resend.Mocked == nil && len(r.Resend.Tests) == len(old.Tests) && !maps.Equal(liveDestinations(old), liveDestinations(fresh)):
		return "other destinations are under mock.real"
	case old.Config.ByKeploy(), !old.Config.Judged, old.Baseline == nil && len(r.s.Settings.Mock.Real) == 0:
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

// hidesMore reports whether a masks a value that b shows. Both are as git has them.
func hidesMore(a, b *suite.Set, ofA, ofB []sensitive.Secret) bool {
	shown := func(set *suite.Set) string {
		var nodes []tree.Node
		for _, t := range set.Tests {
			nodes = append(nodes, t.Trigger.Request, t.Trigger.Reply)
		}
		for _, mock := range set.Mocks() {
			nodes = append(nodes, mock.Request, mock.Reply)
		}
		return strings.Join(slices.Collect(tree.Arr(nodes...).Texts()), "\x00")
	}
	inA, inB := shown(a), shown(b)
	return slices.ContainsFunc(ofA, func(s sensitive.Secret) bool {
		masked := slices.ContainsFunc(ofB, func(other sensitive.Secret) bool { return other.Value == s.Value })
		return s.Value != "" && !masked && strings.Count(inB, s.Value) > strings.Count(inA, s.Value)
	})
}

func liveDestinations(set *suite.Set) map[string]bool {
	live := map[string]bool{}
	for _, mock := range set.Mocks() {
		if mock.Role == call.Real {
			live[mock.Destination] = true
		}
	}
	return live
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
			case was.Unproven && !mock.Unproven: // its reply was a guess
				e.Proven++
			case !was.Reply.Equal(mock.Reply):
				note(&e.OtherReplies, mock, shape(mock))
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

// OtherEffect describes the first way in which a test now acts otherwise, which no refactoring does and no response need show.
func (r *Rebased) OtherEffect() (what string) {
	r.pairs(func(was, is *suite.Test) {
		if what == "" && is.Name != "" {
			if what = otherEffect(was, is); what != "" {
				what = r.s.Censor.Text(is.Name + " " + what)
			}
		}
	})
	return what
}

func otherEffect(was, is *suite.Test) string {
	effects := func(t *suite.Test) []*call.Call {
		return slices.DeleteFunc(slices.Clone(t.Mocks), func(mock *call.Call) bool {
			return mock.Role != call.Owned || protocols.All.Kind(mock) != call.Effect || learned.Floats(was.Learned, mock.Name)
		})
	}
	before, after, last := effects(was), effects(is), 0
	place := func(calls []*call.Call, mock *call.Call) int {
		return slices.IndexFunc(calls, func(other *call.Call) bool { return other.Name == mock.Name })
	}
	// One write may do the work of two.
	rewritten := slices.ContainsFunc(after, func(mock *call.Call) bool { at := place(before, mock); return at < 0 || before[at].Key != mock.Key })
	for _, mock := range before {
		at, title := place(after, mock), replay.Title(mock.Protocol, protocols.All.Topic(mock), "")
		switch {
		case at < 0 && !(rewritten && protocols.All.Of(mock).Stores):
			return "no longer makes " + title
		case at < 0:
		case mock.Key == after[at].Key && !mock.Request.Equal(after[at].Request):
			return "has other values in " + title
		case mock.Key != after[at].Key && actsOtherwise(mock, after[at]):
			return "has other values or rows in " + title
		case at < last:
			return "makes " + title + " sooner than it did"
		}
		last = max(last, at)
	}
	if at := slices.IndexFunc(was.Checks, func(c learned.Check) bool { return !slices.Contains(is.Checks, c) }); at >= 0 {
		return "fails its check " + string(was.Checks[at].Is)
	}
	return ""
}

// actsOtherwise reports whether an edited write gives a column another value, or the database says that it reaches more or fewer rows.
func actsOtherwise(was, is *call.Call) bool {
	dialect := protocols.All.Of(was).SQL
	reached := func(c *call.Call) string { return c.Reply.Get("tag").Text + c.Reply.Get("affected").Text }
	return dialect != nil && (len(rebase.OtherValues(dialect, was.Request, is.Request)) > 0 || !was.Unproven && reached(was) != reached(is))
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
