// Package ledger answers an app's calls in a replay, and keeps account of them.
//
// Each recorded call is answered once: equal calls in recorded order, others in
// any order. A call that finds no answer is remembered, whatever the app makes
// of the error.
package ledger

import (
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
	// Watching says that Background holds the tests' own mocks too, and Spare those
	// that are too many to search, which answer only an equal call.
	Watching  bool
	Spare     []*call.Call
	Protocols map[string][]string // by destination
	All       []*call.Call        // every mock of the set, whoever owns it
}

// Ledger is the call.Book of one replay of one set.
type Ledger struct {
	learning   bool
	watching   bool
	spare      map[topic]*call.Call
	protocols  call.Protocols
	spoken     map[string][]string
	all        []*call.Call
	plumbing   map[topic]tree.Node
	background map[kind][]*call.Call
	changed    chan struct{} // wakes Await
	done       chan struct{} // closed by Close

	mu          sync.Mutex
	session     *learn.Session
	open        []*Account
	current     *Account          // nil while no test is running
	early       map[kind][]*entry // calls that may come before their account opens
	patience    patience
	keptUntil   time.Time
	unowned     []Miss
	repeats     []Arrival
	reached     map[string]bool
	issuers     issuers
	subscribers map[topic][]*subscriber
	undelivered []*call.Call
	delivered   map[string]chan struct{} // closed when a destination's latest message is through
}

// kind groups the calls that are worth comparing.
type kind struct{ protocol, key string }

func kindOf(c *call.Call) kind { return kind{c.Protocol, c.Key} }

// topic identifies one exact request.
type topic struct{ protocol, destination, request string }

func topicOf(c *call.Call) topic { return topic{c.Protocol, c.Destination, c.Request.String()} }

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
		spare:       map[topic]*call.Call{},
		patience:    patience{vain: map[string]int{}, lateness: map[string]time.Duration{}},
		plumbing:    map[topic]tree.Node{},
		background:  map[kind][]*call.Call{},
		changed:     make(chan struct{}, 1),
		done:        make(chan struct{}),
		early:       map[kind][]*entry{},
		issuers:     issuers{groups: [][]*call.Call{slices.Concat(shared.Background, shared.Spare)}, groupOf: map[string]int{}},
		reached:     map[string]bool{},
		subscribers: map[topic][]*subscriber{},
		delivered:   map[string]chan struct{}{},
	}
	for _, mock := range slices.Backward(shared.Plumbing) {
		l.plumbing[topicOf(mock)] = mock.Reply
	}
	for _, mock := range slices.Backward(shared.Spare) {
		l.spare[topicOf(mock)] = mock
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

// Take is Offer for what the app has done without asking, which may also be a later test's late work.
func (l *Ledger) Take(c call.Call) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.wake()
	return !l.closed() && (l.spend(&c, true) != nil || l.repeat(&c) != nil)
}

func (l *Ledger) answer(c *call.Call, required bool) (tree.Node, bool) {
	reply, delay, ok := l.find(c, required)
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-l.done:
		}
	}
	return reply, ok
}

// find accounts for c, and says how long a paced test's reply is held back.
func (l *Ledger) find(c *call.Call, required bool) (reply tree.Node, delay time.Duration, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed() {
		return tree.Node{}, 0, false
	}
	defer l.wake()
	mock := l.spend(c, required)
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
	close(l.done)
}

func (l *Ledger) closed() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

func (l *Ledger) wake() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// lookahead bounds the search among calls that are not due yet.
const lookahead = 200

// spend finds the owned mock that c is, and marks it made. An offer is not a
// call that needs an answer, so it takes nothing from a later test.
func (l *Ledger) spend(c *call.Call, required bool) *call.Call {
	k := kindOf(c)
	e := l.match(c, l.dueQueues(k)...)
	if e == nil && required {
		e = l.match(c, l.earlyQueue(k))
	}
	if e == nil {
		return nil
	}
	e.made, e.connection = time.Now(), c.Connection
	e.account.progress = e.made
	l.patience.came(e)
	l.release(e.account)
	return e.mock
}

// dueQueues lists the open accounts' calls of one kind, the likeliest caller's first.
func (l *Ledger) dueQueues(k kind) (due [][]*entry) {
	var passedOver [][]*entry
	for _, a := range l.open {
		switch queue := stillOpen(a.expected, k, (*entry).done); {
		case len(queue) == 0:
		case a == l.current && a.Ended.IsZero(): // rather than an earlier request's leftover work
			due = slices.Insert(due, 0, queue)
		case queue[0].passedOver:
			passedOver = append(passedOver, queue)
		default:
			due = append(due, queue)
		}
	}
	slices.Reverse(passedOver)
	return append(due, passedOver...)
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

// match prefers a mock that needs nothing learned.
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
	reply, ok := l.plumbing[topicOf(&c)]
	return reply, ok
}

// Protocols implements call.Book.
func (l *Ledger) Protocols(destination string) []string {
	return slices.Concat(l.spoken[destination], l.spoken[""])
}

// Requests implements call.Book.
func (l *Ledger) Requests(c call.Call) (requests []tree.Node) {
	for _, mock := range l.all {
		if mock.Protocol == c.Protocol && mock.Role == call.Owned && sameDestination(mock, &c) {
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

// Send returns recorded text as it must read when it is sent to the app.
func (l *Ledger) Send(text string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.session.Send(text)
}
