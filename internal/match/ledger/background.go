package ledger

import (
	"slices"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
)

// repeat answers c from the background scope, if it can.
func (l *Ledger) repeat(c *call.Call) *call.Call {
	mock, counted := l.backgroundMock(c)
	if counted && l.watching {
		l.stopAwaiting(c)
	}
	if mock != nil && l.learning {
		l.repeats = append(l.repeats, Arrival{Mock: mock, At: time.Now()})
	}
	return mock
}

// backgroundMock finds the background mock that c is. Of several it takes the
// first recorded, so that a poller sees the same thing whenever it asks.
func (l *Ledger) backgroundMock(c *call.Call) (mock *call.Call, counted bool) {
	mocks := l.background[kindOf(c)]
	firstAlike := func(counting bool) int {
		likeness := learn.Likeness{Machine: l.session.Machine, Counting: counting}
		return slices.IndexFunc(mocks, func(m *call.Call) bool { return alike(l.protocols, likeness, m, c) })
	}
	if at := slices.IndexFunc(mocks, func(m *call.Call) bool {
		return sameDestination(m, c) && m.Request.Equal(withAnyCredential(l.protocols, m, c))
	}); at >= 0 {
		return mocks[at], false
	}
	if len(l.exactOnly) > 0 {
		if mock := l.exactOnly[requestIDOf(c)]; mock != nil {
			return mock, false
		}
	}
	if at := firstAlike(false); at >= 0 {
		return mocks[at], false
	}
	// A number is free only where the recording shows it counting.
	if at := firstAlike(true); at >= 0 && slices.ContainsFunc(mocks[at+1:], func(m *call.Call) bool { return Counts(l.protocols, mocks[at], m) && !Alike(l.protocols, mocks[at], m) }) {
		return mocks[at], true
	}
	return nil, false
}

// Alike reports whether c could be mock made again, with other generated values.
func Alike(protocols call.Protocols, mock, c *call.Call) bool {
	return alike(protocols, learn.Likeness{}, mock, c)
}

// Counts is Alike where plain numbers may differ too, as a heartbeat's count does.
func Counts(protocols call.Protocols, mock, c *call.Call) bool {
	return alike(protocols, learn.Likeness{Counting: true}, mock, c)
}

func alike(protocols call.Protocols, likeness learn.Likeness, mock, c *call.Call) bool {
	likeness.Key = c.Key
	return kindOf(mock) == kindOf(c) && sameDestination(mock, c) && likeness.Alike(mock.Request, withAnyCredential(protocols, mock, c))
}

// stopAwaiting ends the wait for a recorded call that differs from c only in a number. While watching, c
// was answered from the background, and its test would otherwise stay open for good.
func (l *Ledger) stopAwaiting(c *call.Call) {
	for _, queue := range append(l.dueQueues(kindOf(c)), l.earlyQueue(kindOf(c))) {
		for _, e := range queue {
			if !e.done() && !e.missed && Counts(l.protocols, e.mock, c) {
				e.missed = true
				return
			}
		}
	}
}
