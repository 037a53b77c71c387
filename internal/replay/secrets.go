package replay

import (
	"context"
	"slices"

	"provenflow/internal/secret"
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
	if l.opts.StandInsOnly || !l.worthRetrying(ctx, result) {
		return nil
	}
	set, err := l.set.WithRealValues()
	if err != nil || set == nil {
		return nil
	}
	opts := l.opts
	opts.Skip = l.skipped
	r := &rival{learner: newLearner(set, opts)}
	r.result = r.firstAttempt(ctx)
	return r
}

// mends lists the tests that the rival has passed and l, with this latest result, has not. Start-up has no name.
func (r *rival) mends(l *learner, result *Result) (tests []string) {
	starts := func(result *Result) bool {
		return !result.SetFailed() && slices.ContainsFunc(result.Tests, func(t TestResult) bool { return t.Ran })
	}
	if r == nil {
		return nil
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

// censor stars out the secrets in all that a result shows.
func (r *Result) censor(set *suite.Set, c *secret.Censor) *Result {
	if c == nil {
		return r
	}
	calls := func(calls []Call) {
		for i := range calls {
			calls[i].censor(c)
		}
	}
	misses := func(misses []Miss) {
		for i := range misses {
			m := &misses[i]
			if m.censor(c); m.Nearest != nil {
				m.Nearest.censor(c)
			}
			censorDiffs(c, m.Diffs)
		}
	}
	misses(r.Unattributed)
	calls(r.Unmade)
	recorded := make(map[string]*suite.Test, len(set.Tests))
	for _, t := range set.Tests {
		recorded[t.Name] = t
	}
	for i := range r.Tests {
		t := &r.Tests[i]
		if t.Response != nil {
			t.Response = new(c.Response(recorded[t.Name].Exchange, *t.Response))
		}
		misses(t.Misses)
		calls(t.Unmade)
		censorDiffs(c, t.Diffs)
		t.Error = c.Text(t.Error)
	}
	for i := range r.Baked {
		r.Baked[i].censor(c)
	}
	return r
}

func (d *Call) censor(c *secret.Censor) {
	d.Request = c.Request(d.Protocol, d.Request)
	d.Label = c.Text(d.Label)
}

func censorDiffs(c *secret.Censor, diffs []Diff) {
	for i := range diffs {
		d := &diffs[i]
		d.Want, d.Got = c.Field(d.Path, d.Want), c.Field(d.Path, d.Got)
		d.Path, d.Field = c.Text(d.Path), c.Text(d.Field)
	}
}
