package ledger

import (
	"slices"
	"time"

	"provenflow/internal/call"
	"provenflow/internal/learn"
)

// repeat finds the background mock that c is. Of several it takes the first
// recorded, so that a poller sees the same thing whenever it asks.
func (l *Ledger) repeat(c *call.Call) *call.Call {
	mocks, here := l.background[kindOf(c)], learn.Likeness{Machine: l.session.Machine}
	at := slices.IndexFunc(mocks, func(m *call.Call) bool { return sameDestination(m, c) && m.Request.Equal(c.Request) })
	if at < 0 {
		at = slices.IndexFunc(mocks, func(m *call.Call) bool { return alike(here, m, c) })
	}
	if here.Counting = true; at < 0 {
		// A number is free only where the recording shows it counting.
		at = slices.IndexFunc(mocks, func(m *call.Call) bool { return alike(here, m, c) })
		if at >= 0 && !slices.ContainsFunc(mocks[at+1:], func(m *call.Call) bool { return Counts(mocks[at], m) && !Alike(mocks[at], m) }) {
			at = -1
		}
	}
	if at < 0 {
		return nil
	}
	if l.learning {
		l.repeats = append(l.repeats, Arrival{Mock: mocks[at], At: time.Now()})
	}
	return mocks[at]
}

// Alike reports whether c could be mock made again, with other generated values.
func Alike(mock, c *call.Call) bool { return alike(learn.Likeness{}, mock, c) }

// Counts is Alike where plain numbers may differ too, as a heartbeat's count does.
func Counts(mock, c *call.Call) bool { return alike(learn.Likeness{Counting: true}, mock, c) }

func alike(likeness learn.Likeness, mock, c *call.Call) bool {
	likeness.Key = c.Key
	return kindOf(mock) == kindOf(c) && sameDestination(mock, c) && likeness.Alike(mock.Request, c.Request)
}
