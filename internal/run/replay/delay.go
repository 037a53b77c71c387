package replay

import (
	"context"
	"time"

	"provenflow/internal/store/suite"
)

// The monotonic clock is not ours, so a test of a cache's TTL, a rate limit or a
// time-out passes only if real time does. It is given that time only if it helps.

const (
	shortestWait = 20 * time.Millisecond
	longestWait  = 5 * time.Second
	// waitBudget bounds the time that one attempt spends on such tests, since every gate then waits as long.
	waitBudget = 15 * time.Second
)

// delay changes test i, which has failed, so that it takes cost longer. undo is nil if it has nothing to offer.
type delay func(i int, t *suite.Test) (cost time.Duration, undo func())

func (l *learner) attemptWith(ctx context.Context, slow delay, last *Result) *Result {
	delayed, budget := map[*suite.Test]func(){}, waitBudget
	for i, t := range l.set.Tests {
		if outcome := l.outcomes[t.Name]; outcome.Passed() || outcome.Live || l.opts.Skip[t.Name] {
			continue
		}
		switch cost, undo := slow(i, t); {
		case undo == nil:
		case cost < shortestWait || cost > budget:
			undo()
		default:
			delayed[t], budget = undo, budget-cost
		}
	}
	if len(delayed) == 0 {
		return last
	}
	result := l.attempt(ctx, 0)
	for t, undo := range delayed {
		if outcome := l.outcomes[t.Name]; outcome.Passed() {
			l.changed[t] = true
		} else {
			undo()
		}
	}
	return result
}

// pace makes a test's dependencies as slow as they were.
func (l *learner) pace(_ int, t *suite.Test) (cost time.Duration, undo func()) {
	for _, mock := range t.Mocks {
		cost += mock.Took
	}
	was := t.Paced
	t.Paced = true
	return cost, func() { t.Paced = was }
}

// wait lets a recorded gap pass before a test that keeps failing the same way.
func (l *learner) wait(gap func(i int) time.Duration) delay {
	return func(i int, t *suite.Test) (time.Duration, func()) {
		if !l.steady[t.Name] || !mayPassLater(l.outcomes[t.Name]) {
			return 0, nil
		}
		was := t.Wait
		t.Wait = gap(i).Round(time.Millisecond)
		return t.Wait, func() { t.Wait = was }
	}
}

// lastGap is the time that passed before test i was recorded.
func (l *learner) lastGap(i int) time.Duration {
	since := l.set.Config.Ready
	if i > 0 {
		since = l.set.Tests[i-1].End()
	}
	return min(l.set.Tests[i].Start().Sub(since), longestWait)
}

// recentGaps is the time that passed over the last few tests before test i, if that is much more.
func (l *learner) recentGaps(i int) time.Duration {
	span := min(l.set.Tests[i].Start().Sub(l.set.Tests[0].Start()), longestWait)
	if span < l.lastGap(i)+shortestWait {
		return 0
	}
	return span
}
