package ledger

import (
	"slices"

	"provenflow/internal/model/call"
)

// All COMMITs look alike, so each is known by the transaction that it ends. That of a
// poller, or of a read that came once more, must not use up the COMMIT of a test.

// transaction is what a live connection has done since it last ended one.
type transaction struct {
	last     *entry // the latest that it used up
	repeated bool   // it made a call that used up none
	isNew    bool   // that call was a write with no mock
}

// settles reports whether c ends a transaction, or a part of one.
func (l *Ledger) settles(c *call.Call) bool {
	if len(l.transactions) == 0 {
		return false
	}
	settles, known := l.settling[kindOf(c)]
	if !known {
		settles = l.protocols.Settles(c)
		l.settling[kindOf(c)] = settles
	}
	return settles
}

// follow notes a call in its connection's transaction. spent is the entry that it used up, if any.
func (l *Ledger) follow(c *call.Call, spent *entry) {
	t := l.transactions[c.Connection]
	switch {
	case !c.InTransaction() || l.settles(c) && l.protocols.Finishes(c):
		delete(l.transactions, c.Connection)
		return
	case t == nil:
		t = &transaction{}
		l.transactions[c.Connection] = t
	}
	if t.repeated = t.repeated || spent == nil; spent != nil {
		t.last = spent
	}
}

// endsRepeats reports whether c ends a transaction that has used up no mock.
func (l *Ledger) endsRepeats(c *call.Call) bool {
	t := l.transactions[c.Connection]
	return t != nil && t.last == nil && t.repeated && !t.isNew && l.settles(c)
}

// settledBy narrows the queues to the calls that may end the transaction which c ends.
func (l *Ledger) settledBy(c *call.Call, queues [][]*entry) [][]*entry {
	t := l.transactions[c.Connection]
	if t == nil {
		return queues
	}
	if t.last == nil {
		return [][]*entry{slices.DeleteFunc(slices.Concat(queues...), l.endsOwnCalls)}
	}
	for _, queue := range queues {
		for _, e := range queue {
			if e.mock.Connection == t.last.mock.Connection && e.mock.At.After(t.last.mock.At) && !e.done() {
				return slices.Insert(queues, 0, []*entry{e})
			}
		}
	}
	return queues
}

// maySettle is false if c ends a transaction, and e was recorded in another.
func (l *Ledger) maySettle(c *call.Call, e *entry) bool {
	t := l.transactions[c.Connection]
	return t == nil || !l.settles(c) || t.last != nil && e == l.connections.nextAfter(t.last, c)
}

// endsOwnCalls reports whether the transaction that e ended has other calls in e's account.
func (l *Ledger) endsOwnCalls(e *entry) bool {
	for _, before := range slices.Backward(e.account.entries[:e.index]) {
		if before.mock.Connection == e.mock.Connection {
			return before.mock.InTransaction() && !l.protocols.Finishes(before.mock)
		}
	}
	return false
}
