package ledger

import (
	"slices"
	"time"

	"provenflow/internal/call"
	"provenflow/internal/learn"
)

// repeat answers c from the background scope, if it can.
func (l *Ledger) repeat(c *call.Call) *call.Call {
	mock := l.backgroundMock(c)
	if mock != nil && l.learning {
		l.repeats = append(l.repeats, Arrival{Mock: mock, At: time.Now()})
	}
	return mock
}

// backgroundMock finds the background mock that c is. Of several it takes the
// first recorded, so that a poller sees the same thing whenever it asks.
func (l *Ledger) backgroundMock(c *call.Call) *call.Call {
	mocks := l.background[kindOf(c)]
	firstAlike := func(counting bool) int {
		likeness := learn.Likeness{Machine: l.session.Machine, Counting: counting}
		return slices.IndexFunc(mocks, func(m *call.Call) bool { return alike(likeness, m, c) })
	}
	if at := slices.IndexFunc(mocks, func(m *call.Call) bool { return sameDestination(m, c) && m.Request.Equal(withAnyCredential(m, c)) }); at >= 0 {
		return mocks[at]
	}
	if at := firstAlike(false); at >= 0 {
		return mocks[at]
	}
	// A number is free only where the recording shows it counting.
	if at := firstAlike(true); at >= 0 && slices.ContainsFunc(mocks[at+1:], func(m *call.Call) bool { return Counts(mocks[at], m) && !Alike(mocks[at], m) }) {
		return mocks[at]
	}
	return nil
}

// Alike reports whether c could be mock made again, with other generated values.
func Alike(mock, c *call.Call) bool { return alike(learn.Likeness{}, mock, c) }

// Counts is Alike where plain numbers may differ too, as a heartbeat's count does.
func Counts(mock, c *call.Call) bool { return alike(learn.Likeness{Counting: true}, mock, c) }

func alike(likeness learn.Likeness, mock, c *call.Call) bool {
	likeness.Key = c.Key
	return kindOf(mock) == kindOf(c) && sameDestination(mock, c) && likeness.Alike(mock.Request, withAnyCredential(mock, c))
}
