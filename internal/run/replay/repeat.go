package replay

import (
	"context"
	"slices"
	"time"

	"provenflow/internal/match/order"
	"provenflow/internal/model/learned"
)

// An order or a value that changes one time in eight would get through a few rounds. So after the
// last test, when nothing builds on them any more, tests are sent again and again to the same app.

// mostRepeats lets a change that comes one time in eight through once in 5,000 times.
const mostRepeats = 64

func (r *round) repeat(ctx context.Context, a *app, steps []*step) {
	var reading, writing []*step
	for _, s := range steps {
		if s.Trigger.Summary().Writes {
			writing = append(writing, s)
		} else {
			reading = append(reading, s)
		}
	}
	// Those that write come last, as they may change what the app holds in memory.
	outcomes := r.sendAgain(ctx, a, reading, r.repeatFor*3/4)
	for s, passes := range outcomes {
		if !flickers(passes) {
			s.flake = nil
		}
	}
	for s := range r.sendAgain(ctx, a, writing, r.repeatFor/4) {
		s.flake = nil
	}
}

// sendAgain sends the steps in turn until the time is up, and returns whether each send passed.
// It leaves out a step once the app goes another way in it, as it does for what it has already done.
func (r *round) sendAgain(ctx context.Context, a *app, steps []*step, budget time.Duration) map[*step][]bool {
	outcomes, end := map[*step][]bool{}, time.Now().Add(budget)
	ctx, cancel := context.WithDeadline(ctx, end)
	defer cancel()
	for range mostRepeats {
		steps = slices.DeleteFunc(steps, func(s *step) bool {
			again := r.sendOnceMore(ctx, a, s, 0)
			if !r.wentAsRecorded(again) {
				return true
			}
			if r.notePings(a, again); len(again.broken) > 0 {
				s.doubted = again.broken
			}
			if isOrdered(s.Test) {
				calls := r.sequence(again)
				if _, found := order.Check(calls, waitsOf(s.Test)); found {
					s.sequences = append(s.sequences, calls)
				}
			}
			if outcomes[s] = append(outcomes[s], again.responseRight()); again.responseRight() {
				s.passedAgain = true
				s.reordered = append(s.reordered, slices.DeleteFunc(again.account.Scope.Learned(), func(rule learned.Rule) bool { return rule.Form != learned.Unordered })...)
			} else if again.account.Answered() < s.account.Answered() { // as from a cache
				delete(outcomes, s)
				s.flake = nil
				return true
			} else if s.flake == nil {
				s.flake = &TestResult{Name: s.Name, Ran: true, Diffs: r.describeDiffs(again.diffs)}
			}
			return false
		})
	}
	return outcomes
}

// flickers reports whether a test failed and then passed again, and not in a cycle. A failure
// that stays or that comes in a cycle is from what the app remembers, and is the same in every run.
func flickers(passes []bool) bool {
	failed := slices.Index(passes, false)
	const fewest = 8 // to tell a cycle by
	if failed < 0 || len(passes) < fewest || !slices.Contains(passes[failed:], true) {
		return false
	}
	passes = append([]bool{true}, passes...)
	for period := 1; period <= len(passes)/2; period++ {
		if slices.Equal(passes[period:], passes[:len(passes)-period]) {
			return false
		}
	}
	return true
}
