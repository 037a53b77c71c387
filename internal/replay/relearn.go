package replay

import (
	"context"
	"slices"

	"provenflow/internal/compare"
	"provenflow/internal/learn"
	"provenflow/internal/suite"
	"provenflow/internal/tree"
)

// Relearn is the full round for tests that expect a new response. It adds rules
// for those responses alone, in memory: no call and no other test is loosened.
func Relearn(ctx context.Context, set *suite.Set, opts Options, tests []*suite.Test) {
	for _, shift := range shifts {
		r := &round{set: set, opts: opts, shift: shift, learning: true, grace: impatient}
		result, again := r.play(ctx), false
		for i, s := range r.steps {
			if !slices.Contains(tests, s.Test) {
				continue
			}
			if outcome := result.Tests[i]; outcome.Passed() {
				s.Learned = append(s.Learned, slices.DeleteFunc(s.account.Scope.Learned(), func(rule learn.Rule) bool { return rule.In != "" })...)
			} else {
				again = true
			}
		}
		if !again || ctx.Err() != nil {
			return
		}
	}
}

// check holds a response to the test config, if there is one, in place of the differences by value.
func (r *round) check(s *step, got tree.Node, diffs []compare.Diff) []compare.Diff {
	if r.opts.Config == nil {
		return diffs
	}
	return r.opts.Config.Check(s.want(), got, s.noise, func(part string, more compare.Noise) []compare.Diff {
		return r.ledger.Recompare(s.account, part, s.want().Get(part), got.Get(part), more)
	})
}
