// Package ledger answers an app's calls in a replay, and keeps account of them.
//
// Each test has an Account of the calls that it made when recorded. A live call is
// compared with those of the open accounts that have its protocol and key, and uses
// up the first that matches: so equal calls are answered in recorded order, and
// others in any order. Failing that, it may repeat a call of the background, which
// belongs to no test. Failing that too it is a Miss, which fails the test whatever
// the app makes of the error. A recorded call that never comes fails it as well.
package ledger

import (
	"context"
	"slices"
	"sync"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// Shared is what no test owns.
type Shared struct {
	Plumbing   []*call.Call
	Background []*call.Call // answered any number of times, or never
	// Watching is for a round that only observes when calls come. Background then holds the tests' own mocks too.
	Watching  bool
	ExactOnly []*call.Call        // more of the background, too many to search: each answers only an equal call
	Protocols map[string][]string // by destination
	All       []*call.Call        // every mock of the set, whoever owns it
}

// Ledger is the call.Book of one replay of one set.
type Ledger struct {
	learning   bool
	watching   bool
	exactOnly  map[requestID]*call.Call
	protocols  call.Protocols
	spoken     map[string][]string
	all        []*call.Call
	plumbing   map[requestID]tree.Node
	background map[kind][]*call.Call
	changed    chan struct{}   // wakes Await
	running    context.Context // ends with Close
	stop       context.CancelFunc

	mu            sync.Mutex
	session       *learn.Session
	open          []*Account
	current       *Account          // nil while no test is running
	early         map[kind][]*entry // calls that may come before their account opens
	waits         waitStats
	answeredUntil time.Time
	unowned       []Miss
	repeats       []Arrival
	reached       map[string]bool
	issuers       issuers
	subscribers   map[requestID][]*subscriber
	undelivered   []*call.Call
	delivered     map[string]chan struct{} // closed when a destination's latest message is through
}

// kind groups the calls that are worth comparing.
type kind struct{ protocol, key string }

func kindOf(c *call.Call) kind { return kind{c.Protocol, c.Key} }

// requestID identifies one exact request.
type requestID struct{ protocol, destination, request string }

func requestIDOf(c *call.Call) requestID {
	return requestID{c.Protocol, c.Destination, c.Request.String()}
}

// Arrival says when a mock was asked for.
type Arrival struct {
	Mock       *call.Call
	At         time.Time // zero if it never was
	Connection int
}

// New returns a ledger with no account open. With learning, a call may differ
// from its mock in generated values, which are then learned.
func New(protocols call.Protocols, session *learn.Session, shared Shared, learning bool) *Ledger {
	l := &Ledger{
		learning: learning, session: session, protocols: protocols, spoken: shared.Protocols, all: shared.All, watching: shared.Watching,
		exactOnly:   map[requestID]*call.Call{},
		waits:       waitStats{timeouts: map[string]int{}, lateness: map[string]time.Duration{}},
		plumbing:    map[requestID]tree.Node{},
		background:  map[kind][]*call.Call{},
		changed:     make(chan struct{}, 1),
		early:       map[kind][]*entry{},
		issuers:     issuers{groups: [][]*call.Call{slices.Concat(shared.Background, shared.ExactOnly)}, groupOf: map[string]int{}},
		reached:     map[string]bool{},
		subscribers: map[requestID][]*subscriber{},
		delivered:   map[string]chan struct{}{},
	}
	l.running, l.stop = context.WithCancel(context.Background())
	for _, mock := range slices.Backward(shared.Plumbing) {
		l.plumbing[requestIDOf(mock)] = mock.Reply
	}
	for _, mock := range slices.Backward(shared.ExactOnly) {
		l.exactOnly[requestIDOf(mock)] = mock
	}
	for _, mock := range shared.Background {
		l.background[kindOf(mock)] = append(l.background[kindOf(mock)], mock)
	}
	return l
}

// Answer implements call.Book.
func (l *Ledger) Answer(c call.Call) (tree.Node, bool) { return l.answer(&c, true) }

// Offer implements call.Book.
func (l *Ledger) Offer(c call.Call) (tree.Node, bool) { return l.answer(&c, false) }

// OfferFailure implements call.Book.
func (l *Ledger) OfferFailure(c call.Call, failed func(reply tree.Node) bool) (tree.Node, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var failures []*entry
	for _, queue := range l.dueQueues(kindOf(&c)) {
		for _, e := range queue[:min(len(queue), lookahead)] {
			if failed(e.mock.Reply) {
				failures = append(failures, e)
			}
		}
	}
	if l.running.Err() != nil || len(failures) == 0 {
		return tree.Node{}, false
	}
	defer l.wake()
	if mock := l.spend(l.match(&c, failures), &c); mock != nil {
		return mock.Reply.Rewrite(l.session.Send), true
	}
	return tree.Node{}, false
}

// Take accounts for an effect that needs no reply, such as a file write. As with Offer, finding
// none does not fail the run, but it may also match a later test's call that is allowed to come early.
func (l *Ledger) Take(c call.Call) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.wake()
	return l.running.Err() == nil && (l.consume(&c, true) != nil || l.repeat(&c) != nil)
}

func (l *Ledger) answer(c *call.Call, required bool) (tree.Node, bool) {
	reply, delay, ok := l.find(c, required)
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-l.running.Done():
		}
	}
	return reply, ok
}

// find accounts for c, and says how long a paced test's reply is held back.
func (l *Ledger) find(c *call.Call, required bool) (reply tree.Node, delay time.Duration, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running.Err() != nil {
		return tree.Node{}, 0, false
	}
	defer l.wake()
	mock := l.consume(c, required)
	if mock == nil {
		mock = l.repeat(c)
	} else if l.current != nil && l.current.Paced {
		delay = mock.Took
	}
	if mock == nil && required {
		mock = l.miss(c)
	}
	if mock == nil {
		return tree.Node{}, 0, false
	}
	return mock.Reply.Rewrite(l.session.Send), delay, true
}

// Close ends the accounting, so that what the app does on being told to stop counts for nothing.
func (l *Ledger) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stop()
}

func (l *Ledger) wake() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// lookahead bounds the search among calls that are not due yet.
const lookahead = 200

// consume finds the owned mock that c is, and marks it made. An offer is not a
// call that needs an answer, so it takes nothing from a later test.
func (l *Ledger) consume(c *call.Call, required bool) *call.Call {
	k := kindOf(c)
	e := l.match(c, l.dueQueues(k)...)
	if e == nil && required {
		e = l.match(c, l.earlyQueue(k))
	}
	return l.spend(e, c)
}

// spend marks an entry, if there is one, as made by c.
func (l *Ledger) spend(e *entry, c *call.Call) *call.Call {
	if e == nil {
		return nil
	}
	e.made, e.connection = time.Now(), c.Connection
	e.account.progress = e.made
	l.waits.came(e)
	l.release(e.account)
	return e.mock
}

// dueQueues lists the open accounts' calls of one kind, the likeliest caller's first.
func (l *Ledger) dueQueues(k kind) (due [][]*entry) {
	var skipped [][]*entry
	for _, a := range l.open {
		switch queue := stillOpen(a.expected, k, (*entry).done); {
		case len(queue) == 0:
		case a == l.current && a.Ended.IsZero(): // rather than an earlier request's leftover work
			due = slices.Insert(due, 0, queue)
		case queue[0].skipped:
			skipped = append(skipped, queue)
		default:
			due = append(due, queue)
		}
	}
	slices.Reverse(skipped)
	return append(due, skipped...)
}

// earlyQueue lists the next calls of one kind that may come before their accounts open.
func (l *Ledger) earlyQueue(k kind) []*entry {
	early := stillOpen(l.early, k, func(e *entry) bool { return e.done() || e.missed || !e.account.Opened.IsZero() })
	return early[:min(len(early), lookahead)]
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
func (l *Ledger) match(c *call.Call, queues ...[]*entry) *entry {
	if e := l.firstMatch(c, queues, false); e != nil || !l.learning {
		return e
	}
	return l.firstMatch(c, queues, true)
}

func (l *Ledger) firstMatch(c *call.Call, queues [][]*entry, learning bool) *entry {
	for _, queue := range queues {
		for _, e := range queue {
			if e.done() || !sameDestination(e.mock, c) {
				continue
			}
			diffs, undo := l.compare(e, c, learning)
			if len(diffs) == 0 {
				return e
			}
			undo()
		}
	}
	return nil
}

func sameDestination(mock, c *call.Call) bool {
	return mock.Destination == c.Destination || mock.Destination == ""
}

// Repeats lists, while learning, each use of a background mock so far.
func (l *Ledger) Repeats() []Arrival {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.repeats)
}

// Plumbing implements call.Book.
func (l *Ledger) Plumbing(c call.Call) (tree.Node, bool) {
	reply, ok := l.plumbing[requestIDOf(&c)]
	return reply, ok
}

// Protocols implements call.Book.
func (l *Ledger) Protocols(destination string) []string {
	return slices.Concat(l.spoken[destination], l.spoken[""])
}

// Requests implements call.Book.
func (l *Ledger) Requests(c call.Call) (requests []tree.Node) {
	for _, mock := range l.all {
		if mock.Protocol == c.Protocol && mock.Role == c.Role && sameDestination(mock, &c) {
			requests = append(requests, mock.Request)
		}
	}
	return requests
}

// Reached implements call.Book.
func (l *Ledger) Reached(destination string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reached[destination] = true
}

// WasReached reports whether a mock.real destination has accepted a connection.
func (l *Ledger) WasReached(destination string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reached[destination]
}

// Send returns a value of a recorded request as it must read when it is sent to the app.
func (l *Ledger) Send(name, text string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.session.SendInRequest(name, text)
}
