package replay

import (
	"context"
	"slices"

	"provenflow/internal/model/learned"
	"provenflow/internal/store/suite"
)

// Relearn is the full round for tests that expect a new response. It adds rules
// for those responses alone, in memory: no call and no other test is loosened.
func Relearn(ctx context.Context, set *suite.Set, opts Options, tests []*suite.Test) {
	relearning := make(map[*suite.Test]bool, len(tests))
	for _, t := range tests {
		relearning[t] = true
	}
	for _, shift := range shifts {
		r := &round{set: set, opts: opts, shift: shift, learning: true, grace: shortGrace}
		result, again := r.play(ctx), false
		for i, s := range r.steps {
			if !relearning[s.Test] {
				continue
			}
			if outcome := result.Tests[i]; outcome.Passed() {
				s.Learned = append(s.Learned, slices.DeleteFunc(s.account.Scope.Learned(), func(rule learned.Rule) bool { return rule.In != "" })...)
			} else if !outcome.Live {
				again = true
			}
		}
		if !again || ctx.Err() != nil {
			return
		}
	}
}
