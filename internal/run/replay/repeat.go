package replay

import (
	"context"
	"slices"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
)

// An order or a value that changes one time in eight would get through a few rounds. So after the
// last test, when nothing builds on them any more, tests are sent again and again to the same app.

// mostRepeats lets a change that comes one time in eight through once in 5,000 times.
const mostRepeats = 64

func (r *round) repeat(ctx context.Context, a *app) {
	if r.repeatFor == 0 || len(r.real) > 0 || slices.ContainsFunc(r.steps, func(s *step) bool { return s.stopping != nil }) {
		return
	}
	r.over = true
	r.effects.setIdle(false)
	var reading, writing []*step
	for i, s := range r.steps {
		overlaps := i+1 < len(r.steps) && r.steps[i+1].Start().Before(s.End())
		switch {
		case !r.counts(s) || !s.sameStatus() || overlaps || s.pushes:
		case slices.ContainsFunc(s.Mocks, func(mock *call.Call) bool { return files.IsEffect(mock.Protocol) }):
		case s.Trigger.Summary().Writes:
			writing = append(writing, s)
		default:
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
			sender, err := a.senders.Ready(ctx, s.Trigger)
			if err != nil || ctx.Err() != nil {
				return true
			}
			again := &step{Test: s.Test, recorded: s.recorded, second: s.second}
			again.recorded.Rules = slices.Concat(s.Learned, s.account.Scope.Learned(), s.reordered)
			again.account = r.ledger.Again(s.account, r.session.Scope(again.recorded, 0))
			r.open(ctx, again, 0)
			r.send(ctx, again, sender)
			if again.failure != "" || !again.sameStatus() || len(again.account.Misses) > 0 {
				return true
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
