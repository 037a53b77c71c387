package replay

import (
	"context"
	"slices"

	"provenflow/internal/match/ledger"
	"provenflow/internal/model/learned"
	"provenflow/internal/store/suite"
)

// Relearn is the full round for tests that expect a new response. It adds rules
// for those responses alone, in memory: no call and no other test is loosened.
func Relearn(ctx context.Context, set *suite.Set, opts Options, tests []*suite.Test) {
	l, relearning := newLearner(set, opts), make(map[*suite.Test]bool, len(tests))
	for _, t := range tests {
		relearning[t] = true
	}
	inCall := func(rule learned.Rule) bool { return rule.In != "" }
	plan := []conditions{{shift: apart.shift}, slow}
	for played, again := 0, true; again && played < maxExactRounds && ctx.Err() == nil; played++ {
		r := &round{set: set, opts: opts, mode: ledger.Learning}
		if r.opts.NoDrain = true; played < len(plan) {
			r.conditions = plan[played]
		}
		r.opts.Spare = opts.Spare || played > 0
		r.play(ctx)
		again = played < len(plan)
		for i, s := range r.steps {
			if !relearning[s.Test] || s.account.Ended.IsZero() || !s.sameStatus() {
				continue
			}
			sample := sampleOf(r, s)
			rules, pending := l.variables(r.steps[:i], s, sample)
			l.add(s, slices.DeleteFunc(append(rules, trusted(r, s, sample)...), inCall)...)
			again = again || pending && !s.responseRight()
		}
	}
}
