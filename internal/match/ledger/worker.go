package ledger

import (
	"slices"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// A job that a poller has fetched runs beside the requests, at its own speed, and a recording gives its calls to whichever
// tests were running. So once a poll has had news, the calls that were recorded soon after it may come before their tests.
// Each must still come, and only once.

// span is a stretch of the recording.
type span struct{ from, to time.Time }

// noteJob is told of each entry that is used up.
func (l *Ledger) noteJob(e *entry) {
	switch {
	case len(l.background) == 0 || l.mode == Observing:
	case l.isPoll(e.mock):
		if e.mock.At.After(l.job.to) {
			l.job.from = e.mock.At
		}
		fallthrough
	case e.account.Opened.IsZero() && l.inJob(e):
		l.job.to = latest(l.job.to, e.mock.At.Add(LateBound))
	}
}

func (l *Ledger) isPoll(mock *call.Call) bool { return l.backgroundMock(mock) != nil }

// inJob reports whether an entry may be a call of a job that has begun.
func (l *Ledger) inJob(e *entry) bool {
	return e.mock.At.After(l.job.from) && e.mock.At.Before(l.job.to)
}

// hasLateTwin reports whether an entry is late, or a job and its request may have taken each other's mocks.
func (l *Ledger) hasLateTwin(e *entry) bool {
	return slices.ContainsFunc(l.known[kindOf(e.mock)].late, func(at time.Time) bool { return at.Sub(e.mock.At).Abs() <= LateBound })
}

// mayComeEarly is true of a job's call, and of a late one, for which the app's own timers say when it comes.
func (l *Ledger) mayComeEarly(e *entry) bool { return e.late() || l.inJob(e) }

// findEarly answers a call that a test which is not sent yet has recorded.
func (l *Ledger) findEarly(c *call.Call) (tree.Node, bool) {
	e, undo := l.match(c, l.earlyQueue(c, func(e *entry) bool { return l.mayComeEarly(e) && (e.late() || l.maySettle(c, e)) }))
	if e == nil {
		return tree.Node{}, false
	}
	if e.late() || l.kind(e) != call.Read || l.holds(e) {
		return l.spend(e, c), true
	}
	// It may as well be the running test that reads once more, and that must not see what is yet to be written.
	undo()
	same, allowed, undo := l.again(c, true)
	if allowed {
		defer undo()
		e.madeEarly = time.Now()
		return l.repeat(same.mock, same, c), true
	}
	undo()
	l.match(c, []*entry{e})
	return l.spend(e, c), true
}

// cameAsAnother reports whether a read that seems unmade has been taken for an equal one, which floats or came once more.
// That happens where late work and requests read the same things side by side, and neither can be told from the other.
func (l *Ledger) cameAsAnother(e *entry) bool {
	near := func(at time.Time) bool { return at.Sub(e.mock.At).Abs() <= LateBound }
	if e.excused || l.kind(e) != call.Read || !slices.ContainsFunc(l.lateCalls, near) {
		return e.excused
	}
	for _, other := range l.known[kindOf(e.mock)].entries {
		if at := slices.IndexFunc(other.spare, near); at >= 0 && other.mock.Request.Equal(e.mock.Request) {
			other.spare, e.excused = slices.Delete(other.spare, at, at+1), true
			break
		}
	}
	return e.excused
}
