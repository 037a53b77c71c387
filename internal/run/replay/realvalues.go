package replay

import (
	"context"
	"slices"

	"provenflow/internal/model/learned"
	"provenflow/internal/store/suite"
)

// A set is learned with stand-ins for its secrets. If that fails, a second learner tries it
// with the real values, and takes over if it passes where stand-ins do not, or checks more.

// realLearner is that second learner, with the result of its latest attempt.
type realLearner struct {
	*learner
	result *Result
}

// tryRealValues gives real values their first attempt, if they could help.
func (l *learner) tryRealValues(ctx context.Context, result *Result) *realLearner {
	liveFails := result.Stopped == nil && slices.ContainsFunc(result.Tests, func(t TestResult) bool { return t.Live && mayPassLater(t) })
	mayCheckMore := result.Stopped == nil && !result.Live.Any() && len(l.mayDerive()) > 0 // it is not worth another live call
	if l.opts.StandInsOnly || !liveFails && !mayCheckMore && !l.worthRetrying(ctx, result) {
		return nil
	}
	if result.Live.Any() && !liveFails {
		// A trial that spares the live tests shows whether real values change anything.
		if trial := l.newRealLearner(ctx, true); trial == nil || len(trial.mends(l, result)) == 0 && !l.worseIn(trial.result) {
			return nil
		}
	}
	return l.newRealLearner(ctx, false)
}

func (l *learner) newRealLearner(ctx context.Context, spare bool) *realLearner {
	set, err := l.set.WithRealValues()
	if err != nil || set == nil {
		return nil
	}
	opts := l.opts
	opts.Skip, opts.Spare = l.skipped, spare
	r := &realLearner{learner: newLearner(set, opts)}
	r.result = r.firstAttempt(ctx)
	return r
}

// mends lists the tests that have passed with real values and l, with this latest result, has not. Start-up has no name.
func (r *realLearner) mends(l *learner, result *Result) (tests []string) {
	if r == nil {
		return nil
	}
	starts := func(result *Result) bool {
		return !result.SetFailed() && slices.ContainsFunc(result.Tests, func(t TestResult) bool { return t.Ran })
	}
	if starts(r.result) && !starts(result) {
		tests = append(tests, "")
	}
	for _, t := range r.passed() {
		if ours := l.outcomes[t.Name]; !ours.Passed() {
			tests = append(tests, t.Name)
		}
	}
	return tests
}

// mayDerive lists the tests that hold the stand-in of a card or the like, and in which a value was learned as
// generated. It may only have been computed from the stand-in, as an HMAC is, and would then go unchecked.
func (l *learner) mayDerive() []*suite.Test {
	return l.set.WithShapedStandIns(slices.DeleteFunc(l.passed(), func(t *suite.Test) bool { return len(generatedAt(t)) == 0 }))
}

// pins lists the tests that have passed with real values with a value unchanged that l had to free.
func (r *realLearner) pins(l *learner) (tests []string) {
	if r == nil {
		return nil
	}
	theirs := map[string][]learned.Rule{}
	for _, t := range r.passed() {
		theirs[t.Name] = generatedAt(t)
	}
	for _, t := range l.mayDerive() {
		freed, passed := theirs[t.Name]
		if passed && slices.ContainsFunc(generatedAt(t), func(place learned.Rule) bool { return !slices.Contains(freed, place) }) {
			tests = append(tests, t.Name)
		}
	}
	return tests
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
