package ledger

import (
	"slices"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
)

// Schedulers often start a job after a random delay. Judging tells such a job from a test's late work by when it comes.

// isWorkers reports whether an entry is a poll with news or a call of its job. Those come when the poller wakes, and stay their test's.
func (l *Ledger) isWorkers(e *entry) bool {
	return l.isPoll(e.mock) || l.inJob(e)
}

// isOffTime reports whether an entry's call comes long before it is due, or long after it was given up on.
func (l *Ledger) isOffTime(e *entry) bool {
	if l.Progress == nil || l.mode != Learning || l.isWorkers(e) {
		return false
	}
	now, extra := l.Progress()
	return e.mock.At.Sub(now) > LateBound+extra || e.expired && now.Sub(e.mock.At) > LateBound
}

// dueAtAnotherTime finds the unmade call that c would be, if its times were those of another moment.
func (l *Ledger) dueAtAnotherTime(c *call.Call) *entry {
	h := l.known[kindOf(c)]
	if h == nil || l.Progress == nil || l.mode != Learning {
		return nil
	}
	now, _ := l.Progress()
	near := h.near(c, l)
	at := slices.IndexFunc(near, func(e *entry) bool {
		return e.made.IsZero() && !l.isWorkers(e) && e.mock.At.Sub(now).Abs() > time.Second && alike(l.protocols, learn.Likeness{Machine: l.session.Machine}, e.mock, c)
	})
	if at < 0 {
		return nil
	}
	return near[at]
}
