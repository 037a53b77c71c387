package replay

import (
	"context"
	"slices"

	"provenflow/internal/suite"
)

// A set is learned with stand-ins for its secrets. If that fails, a rival learns
// it with the real values, and takes over if it passes where stand-ins do not.

// rival is a second learner, with the result of its latest attempt.
type rival struct {
	*learner
	result *Result
}

// challenge gives real values their first attempt, if they could help.
func (l *learner) challenge(ctx context.Context, result *Result) *rival {
	liveFails := result.Stopped == nil && slices.ContainsFunc(result.Tests, func(t TestResult) bool { return t.Live && mayPassLater(t) })
	if l.opts.StandInsOnly || !liveFails && !l.worthRetrying(ctx, result) {
		return nil
	}
	if result.Live.Any() && !liveFails {
		// A trial that spares the live tests shows whether real values change anything.
		if trial := l.newRival(ctx, true); trial == nil || len(trial.mends(l, result)) == 0 && !l.worseIn(trial.result) {
			return nil
		}
	}
	return l.newRival(ctx, false)
}

func (l *learner) newRival(ctx context.Context, spare bool) *rival {
	set, err := l.set.WithRealValues()
	if err != nil || set == nil {
		return nil
	}
	opts := l.opts
	opts.Skip, opts.Spare = l.skipped, spare
	r := &rival{learner: newLearner(set, opts)}
	r.result = r.firstAttempt(ctx)
	return r
}

// mends lists the tests that the rival has passed and l, with this latest result, has not. Start-up has no name.
func (r *rival) mends(l *learner, result *Result) (tests []string) {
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

func (l *learner) passed() []*suite.Test {
	return slices.DeleteFunc(slices.Clone(l.set.Tests), func(t *suite.Test) bool {
		outcome := l.outcomes[t.Name]
		return !outcome.Passed()
	})
}
