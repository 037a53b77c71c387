package ledger

import (
	"slices"

	"provenflow/internal/model/call"
)

// Work that runs side by side, such as a request and a job, often makes equal calls that get different
// replies. Each is then known by its connection: it goes on where the last call on that left off.

// connections relates the live connections to the recorded ones.
type connections struct {
	entries []*entry       // of all accounts, until they are linked
	last    map[int]*entry // by live connection, the latest that it used up
	users   map[int]int    // by recorded connection, the live one that last stood for it
}

func (cs *connections) used(live int, e *entry) {
	if live != 0 && e.mock.Connection != 0 {
		cs.last[live], cs.users[e.mock.Connection] = e, live
	}
}

// nextAfter returns the entry that follows another on its recorded connection, if it is of c's kind.
func (cs *connections) nextAfter(last *entry, c *call.Call) *entry {
	if last == nil {
		return nil
	}
	if cs.entries != nil {
		slices.SortStableFunc(cs.entries, func(a, b *entry) int { return call.ByTime(a.mock, b.mock) })
		following := map[int]*entry{}
		for _, e := range slices.Backward(cs.entries) {
			e.following, following[e.mock.Connection] = following[e.mock.Connection], e
		}
		cs.entries = nil
	}
	const mostSkipped = 8
	next := last.following
	for skipped := 0; next != nil && skipped < mostSkipped && (next.done() || next.floats && kindOf(next.mock) != kindOf(c)); skipped++ {
		next = next.following
	}
	if next == nil || next.done() || kindOf(next.mock) != kindOf(c) {
		return nil
	}
	return next
}

// continued returns the entry that c is rather than an equal one which stands before it in the queues. A pool
// deals its connections out anew in each run, so that needs late work that goes on, or others that are spoken for.
func (l *Ledger) continued(c *call.Call) *entry {
	last := l.connections.last[c.Connection]
	next := l.connections.nextAfter(last, c)
	switch {
	case next == nil:
		return nil
	case next.account.Opened.IsZero():
		if l.mode == Observing && l.current != nil || next.late() && last.late() || l.inJob(next) && l.inJob(last) {
			return next
		}
		return nil
	case next.account.expected == nil:
		return nil
	case next.account != l.current && !(next.late() && last.account == next.account && (last.late() || l.current == nil || !l.current.Ended.IsZero())):
		return nil
	}
	queue := next.account.expected[kindOf(c)]
	for _, e := range queue[:min(len(queue), lookahead)] {
		if e == next {
			return next
		}
		if user := l.connections.users[e.mock.Connection]; !e.done() && (user == 0 || user == c.Connection) {
			break
		}
	}
	return nil
}
