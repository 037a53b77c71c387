package replay

import (
	"context"
	"slices"
	"time"

	"provenflow/internal/match/ledger"
	"provenflow/internal/wire/protocols"
)

const (
	// paceStep is how much slower than recorded each test follows the last while watching.
	paceStep = 5 * time.Millisecond
	// longGap is a recorded gap from which running faster is the cheaper way to differ.
	longGap = 30 * time.Millisecond
	// timerJitter is how late a timer fires on a quiet machine.
	timerJitter = 2 * time.Millisecond
	// lateCallWait is how long work that starts with a response may take to make its call on a busy one.
	lateCallWait = 50 * time.Millisecond
	// pauseBudget bounds each kind of pause in a round of many tests.
	pauseBudget = 2 * time.Second
)

// pauseForLateCalls lets a call that a test sets off as it responds come before the next test.
func (l *learner) pauseForLateCalls(ctx context.Context, _, next *step) {
	if pause := min(paceStep, pauseBudget/time.Duration(len(l.set.Tests))); pause >= time.Millisecond && len(next.Mocks) > 0 {
		sleep(ctx, pause)
	}
}

// otherPace returns a pause that differs from each recorded gap. It also waits
// for the next test's calls that are of a sort which comes late: they may be the last test's.
func (r *round) otherPace() func(ctx context.Context, previous, next *step) {
	lateLabels := map[string]bool{}
	for _, t := range r.set.Tests {
		for _, mock := range t.Mocks {
			if late(t, mock) {
				lateLabels[protocols.All.Label(mock)] = true
			}
		}
	}
	suspect := func(next *step) bool {
		return slices.ContainsFunc(r.ledger.Arrivals(next.account), func(a ledger.Arrival) bool {
			return a.At.IsZero() && !late(next.Test, a.Mock) && lateLabels[protocols.All.Label(a.Mock)]
		})
	}
	budget := pauseBudget
	return func(ctx context.Context, previous, next *step) {
		pause := min(paceStep, pauseBudget/time.Duration(len(r.steps)))
		if gap := max(0, next.Start().Sub(previous.End())); previous == r.startup && gap < 2*longGap {
			pause = gap + longGap
		} else if pause == paceStep && gap < longGap {
			pause += gap
		}
		sleep(ctx, pause)
		if previous == r.startup {
			return
		}
		for waited := pause; waited < lateCallWait && budget > 0 && suspect(next); waited += paceStep {
			sleep(ctx, paceStep)
			budget -= paceStep
		}
	}
}
