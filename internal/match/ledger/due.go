package ledger

import (
	"slices"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// lookahead bounds the search among calls that are not due.
const lookahead = 200

// due finds the entry of an open account that c is.
func (l *Ledger) due(c *call.Call) *entry {
	queues := l.dueQueues(kindOf(c))
	if next := l.continued(c); next != nil && next.account.Opened.IsZero() {
		if l.backgroundMock(c) == nil {
			queues = append(queues, []*entry{next})
		}
	} else if next != nil {
		queues = slices.Insert(queues, 0, []*entry{next})
	}
	if len(queues) > 0 && l.settles(c) {
		queues = l.settledBy(c, queues)
	}
	e, undo := l.match(c, queues...)
	// A poller is told what a request has left for it only when that is over.
	if e != nil && (e.late() && e.account.Ended.IsZero() && l.backgroundMock(c) != nil || l.readsTooSoon(e)) {
		undo()
		return nil
	}
	return e
}

// spend marks an entry as made by c, and returns its reply.
func (l *Ledger) spend(e *entry, c *call.Call) tree.Node {
	a := e.account
	e.made, e.connection = time.Now(), c.Connection
	e.madeIdle = a.Opened.IsZero() && l.current != nil && !l.current.Ended.IsZero()
	if a == l.current {
		l.position = latest(l.position, e.mock.At)
	}
	if e.late() {
		l.news[kindOf(c)] = latest(l.news[kindOf(c)], e.mock.At)
	}
	if len(a.floating) > 0 && a.floating[0].index < e.index && l.kind(e) == call.Effect {
		a.pass(e)
	}
	if e.floats {
		e.spare = append(e.spare, e.mock.At)
	}
	l.noteJob(e)
	e.inJob = l.inJob(e)
	if l.Clock != nil && len(l.background[kindOf(c)]) > 0 && e.late() { // a poll with news
		if mock := l.backgroundMock(c); mock != nil {
			l.notePoll(mock, c)
		}
	}
	l.follow(c, e)
	l.connections.used(c.Connection, e)
	l.sight(Sighting{Mock: e.mock, Spent: true, OffTime: l.isOffTime(e)})
	l.release(a)
	return e.keep(c, l.reply(l.amend(e), a.Scope, c))
}

// dueQueues lists the open accounts' calls of one kind, the likeliest caller's first.
func (l *Ledger) dueQueues(k kind) (due [][]*entry) {
	for _, a := range l.open {
		switch queue := stillOpen(a.expected, k, (*entry).done); {
		case len(queue) == 0:
		case a == l.current && a.Ended.IsZero(): // rather than an earlier request's leftover work
			due = slices.Insert(due, 0, queue)
		default:
			due = append(due, queue)
		}
	}
	return due
}

// earlyQueue lists the next calls like c, of the accounts that are not open yet, that may come now.
func (l *Ledger) earlyQueue(c *call.Call, may func(*entry) bool) []*entry {
	early := stillOpen(l.early, kindOf(c), func(e *entry) bool { return e.done() || !e.account.Opened.IsZero() })
	return slices.DeleteFunc(slices.Clone(early[:min(len(early), lookahead)]), func(e *entry) bool { return !may(e) })
}

// stillOpen drops the entries that are over from the front of a queue, so that
// calls made in recorded order are each found at once.
func stillOpen(queues map[kind][]*entry, k kind, over func(*entry) bool) []*entry {
	queue := queues[k]
	for len(queue) > 0 && over(queue[0]) {
		queue = queue[1:]
		queues[k] = queue
	}
	return queue
}

// match finds c in the queues. It first tries without learning, so that a mock
// which fits as it is wins over an earlier one that a new rule could make fit.
func (l *Ledger) match(c *call.Call, queues ...[]*entry) (_ *entry, undo func()) {
	if e, undo := l.firstMatch(c, queues, strictly); e != nil || l.mode == Checking {
		return e, undo
	}
	return l.firstMatch(c, queues, learning)
}

func (l *Ledger) firstMatch(c *call.Call, queues [][]*entry, how manner) (_ *entry, undo func()) {
	for _, queue := range queues {
		for _, e := range queue {
			if e.done() || !sameDestination(e.mock, c) {
				continue
			}
			diffs, undo := l.compare(e, c, how)
			if len(diffs) == 0 {
				return e, undo
			}
			undo()
		}
	}
	return nil, nil
}

func sameDestination(mock, c *call.Call) bool {
	return mock.Destination == c.Destination || mock.Destination == ""
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
