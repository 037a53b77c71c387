package ledger

import (
	"slices"
	"sort"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
)

// backgroundMock finds the background mock that c is. Of several it takes the first that was recorded
// since the poller last had news, so that it sees the same thing whenever it asks.
func (l *Ledger) backgroundMock(c *call.Call) *call.Call {
	mocks := l.background[kindOf(c)]
	if len(mocks) == 0 {
		return nil
	}
	news := sort.Search(len(mocks), func(i int) bool { return !mocks[i].At.Before(l.news[kindOf(c)]) })
	find := func(fits func(*call.Call) bool) *call.Call {
		for i := range mocks {
			if mock := mocks[(news+i)%len(mocks)]; fits(mock) {
				return mock
			}
		}
		return nil
	}
	like := func(counting bool) *call.Call {
		likeness := learn.Likeness{Machine: l.session.Machine, Counting: counting}
		return find(func(m *call.Call) bool { return alike(l.protocols, likeness, m, c) })
	}
	if mock := find(func(m *call.Call) bool {
		want, got := withClients(l.session.Machine, m, c, withAnyCredential(l.protocols, m, c))
		return sameDestination(m, c) && want.Equal(got)
	}); mock != nil {
		return mock
	}
	if mock := like(false); mock != nil {
		return mock
	}
	// A number is free only where the recording shows it counting.
	if mock := like(true); mock != nil && slices.ContainsFunc(mocks, func(m *call.Call) bool { return Counts(l.protocols, mock, m) && !Alike(l.protocols, mock, m) }) {
		return mock
	}
	return nil
}

// polled finds the first recorded call that c would be, if that were a poller's. A later one may
// have had news, which the poller would act on again. same is one that c is known to repeat, if any.
func (l *Ledger) polled(c *call.Call, same *entry) *call.Call {
	h := l.known[kindOf(c)]
	if h == nil {
		return nil
	}
	likeness := learn.Likeness{Machine: l.session.Machine, Counting: same == nil}
	for _, e := range slices.Concat(h.entries[:min(len(h.entries), lookahead)], h.near(c, l)) {
		if e == same || alike(l.protocols, likeness, e.mock, c) {
			return e.mock
		}
	}
	return nil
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
	if kindOf(mock) != kindOf(c) || !sameDestination(mock, c) {
		return false
	}
	aligned := *c
	aligned.Request, _ = protocols.Align(mock, c, nil)
	return likeness.Alike(withClients(likeness.Machine, mock, c, withAnyCredential(protocols, mock, &aligned)))
}
