package replay

import (
	"context"
	"maps"
	"slices"

	"provenflow/internal/match/derive"
	"provenflow/internal/match/learn"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/learned"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// A set is learned with stand-ins for its secrets. If that fails, a second learner tries it
// with the real values, and takes over if it does better, or checks more.

// learnWithBestSecrets returns the learner that did best, with its last result.
func (l *learner) learnWithBestSecrets(ctx context.Context) (*learner, *Result) {
	first := l.begin(ctx, false)
	real, realFirst := l.tryRealValues(ctx, first)
	if real == nil {
		return l, l.finish(ctx, first)
	}
	if real.mended = slices.Concat(real.pins(l), real.refusesBetter(l), real.mends(realFirst, l, first)); len(real.mended) > 0 {
		return real, real.finish(ctx, realFirst)
	}
	result := l.finish(ctx, first)
	if !l.mayDoBetter(ctx, result) {
		return l, result
	}
	realResult := real.finish(ctx, realFirst) // the shifted clock may have hidden the difference
	if real.mended = real.mends(realResult, l, result); len(real.mended) > 0 {
		return real, realResult
	}
	return l, result
}

func (l *learner) mayDoBetter(ctx context.Context, result *Result) bool {
	if result.Stopped != nil {
		return ctx.Err() == nil && isExit(result.Stopped)
	}
	return result.SetFailed() || slices.ContainsFunc(slices.Collect(maps.Values(l.outcomes)), l.worthMore)
}

// tryRealValues gives real values their first round, if they could help.
func (l *learner) tryRealValues(ctx context.Context, first *Result) (*learner, *Result) {
	liveFails := first.Stopped == nil && slices.ContainsFunc(first.Tests, func(t TestResult) bool { return t.Live && !t.Passed() && len(t.Unreached) == 0 })
	mayCheckMore := first.Stopped == nil && !first.Live.Any() && len(l.mayDerive())+len(l.refusedStandIns()) > 0 // it is not worth another live call
	if l.opts.StandInsOnly || !liveFails && !mayCheckMore && !l.mayDoBetter(ctx, first) {
		return nil, nil
	}
	if first.Live.Any() && !liveFails {
		// A trial that spares the live tests shows whether real values change anything.
		if trial, result := l.beginReal(ctx, true); trial == nil || len(trial.mends(result, l, first)) == 0 && !l.worseIn(result) {
			return nil, nil
		}
	}
	return l.beginReal(ctx, false)
}

func (l *learner) beginReal(ctx context.Context, spare bool) (*learner, *Result) {
	set, err := l.set.WithRealValues()
	if err != nil || set == nil {
		return nil, nil
	}
	opts := l.opts
	opts.Skip = l.skipped
	real := newLearner(set, opts)
	return real, real.begin(ctx, spare)
}

// mends lists the tests that have done better than with the other learner. Start-up has no name.
func (l *learner) mends(result *Result, other *learner, otherResult *Result) (tests []string) {
	runs := func(result *Result) bool {
		return slices.ContainsFunc(result.Tests, func(t TestResult) bool { return t.Ran })
	}
	if runs(result) && (!runs(otherResult) || otherResult.SetFailed() && !result.SetFailed()) {
		tests = append(tests, "")
	}
	for _, t := range l.set.Tests {
		ours, theirs := l.outcomes[t.Name], other.outcomes[t.Name]
		if ours.Passed() && !theirs.Passed() || ours.Ran && sameStatus(t, ours) && theirs.Ran && !sameStatus(t, theirs) {
			tests = append(tests, t.Name)
		}
	}
	return tests
}

func sameStatus(test *suite.Test, t TestResult) bool {
	return t.Error == "" && (t.Response == nil || t.Response.Summary().Status == test.Trigger.Summary().Status)
}

// pins lists the tests that have passed with a value unchanged that the other learner had to free.
func (l *learner) pins(other *learner) (tests []string) {
	ours := map[string][]learned.Rule{}
	for _, t := range l.passed() {
		ours[t.Name] = generatedAt(t)
	}
	for _, t := range other.mayDerive() {
		freed, passed := ours[t.Name]
		if passed && slices.ContainsFunc(generatedAt(t), func(place learned.Rule) bool { return !slices.Contains(freed, place) }) {
			tests = append(tests, t.Name)
		}
	}
	return tests
}

// refusesBetter lists the refusals that have their recorded reason only with this learner.
func (l *learner) refusesBetter(other *learner) (tests []string) {
	for _, t := range other.refusedStandIns() {
		if outcome := l.outcomes[t.Name]; outcome.Ran && sameStatus(t, outcome) {
			tests = append(tests, t.Name)
		}
	}
	return tests
}

// refusedStandIns lists the tests that have their recorded status, but in which the app can only have refused a stand-in.
func (l *learner) refusedStandIns() []*suite.Test {
	if l.refused != nil || len(l.set.Secrets) == 0 {
		return l.refused
	}
	l.refused = []*suite.Test{}
	session, revealing := learn.NewSession(), secret.Revealing(protocols.All, l.set.Secrets, nil)
	for _, t := range append([]*suite.Test{l.set.StartupTest()}, l.set.Tests...) {
		session.Declare(t.Learned)
	}
	for _, t := range l.set.Tests {
		stored, real := t.Trigger.Driver.Request(t.Trigger), t.Trigger.Driver.Request(revealing.Trigger(t.Trigger))
		resigned := slices.ContainsFunc(t.Checks, func(c learned.Check) bool { return c.In == learned.Request })
		if outcome := l.outcomes[t.Name]; !outcome.Ran || !sameStatus(t, outcome) || resigned || stored.Equal(real) {
			continue
		}
		traffic := derive.Test{Messages: []derive.Message{{Name: learned.Request, Live: real, Recorded: stored}}}
		for _, mock := range t.Mocks {
			revealed := revealing.Call(*mock)
			traffic.Messages = append(traffic.Messages,
				derive.Message{Name: mock.Name, Live: revealed.Request, Recorded: mock.Request}, derive.Message{Name: mock.Name + learned.Reply, Live: revealed.Reply, Recorded: mock.Reply})
		}
		if traffic.RefusesStandIn(t.Trigger.Summary().Denies, session.HasVariable) {
			l.refused = append(l.refused, t)
			break // one is reason enough
		}
	}
	return l.refused
}

// mayDerive lists the tests that hold the stand-in of a card or the like, and in which a value was learned as
// generated. It may only have been computed from the stand-in, as an HMAC is, and would then go unchecked.
func (l *learner) mayDerive() []*suite.Test {
	return l.set.WithShapedStandIns(slices.DeleteFunc(l.passed(), func(t *suite.Test) bool { return len(generatedAt(t)) == 0 }))
}

// generatedAt lists the places, as rules that say nothing else, of a test's random values.
func generatedAt(t *suite.Test) (places []learned.Rule) {
	for _, rule := range t.Learned {
		if rule.Form.Unique() {
			places = append(places, learned.Rule{In: rule.In, At: rule.At})
		}
	}
	return places
}

func (l *learner) passed() []*suite.Test {
	return slices.DeleteFunc(slices.Clone(l.set.Tests), func(t *suite.Test) bool {
		outcome := l.outcomes[t.Name]
		return !outcome.Passed()
	})
}
