// Package ledger answers an app's calls in a replay, and keeps account of them.
//
// Each test has an Account of the calls that it made when recorded. A live call is compared
// with those of the open accounts that have its protocol and key, and uses up the first that
// matches: so equal calls are answered in recorded order, and others in any order. Failing
// that, it may be a call of the background, a floating call, or one more of a database read
// that the set knows. Otherwise it is a Miss, which fails the test whatever the app makes of
// the answer. A recorded call that never comes fails it as well, unless it floats.
package ledger

import (
	"context"
	"slices"
	"sync"
	"time"

	"provenflow/internal/match/checksum"
	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
	"provenflow/internal/model/codec"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
)

// Shared is what no test owns.
type Shared struct {
	Plumbing   []*call.Call
	Background []*call.Call        // answered any number of times, or never
	Protocols  map[string][]string // by destination
	All        []*call.Call        // every mock of the set, whoever owns it
}

// Mode is what a ledger does besides answering.
type Mode int

const (
	// Checking is the gate.
	Checking Mode = iota
	// Learning also learns what varies in the calls, and keeps a Sighting of each.
	Learning
	// Observing also offers each test the calls of the later ones, to see who asks for them.
	Observing
)

// Ledger is the call.Book of one replay of one set.
type Ledger struct {
	// These may be set before the first call.

	// Hold may hold back the reply to a call of the latest test. awaited says that its response has still to come.
	Hold func(mock *call.Call, awaited bool)
	// Clock is what the app's wall clock reads. With it, the ledger keeps an Outsider of each call that no test owns.
	Clock func() time.Time
	// Progress is the moment of the recording that the app's timers have reached, and how much more time a slow machine has given them.
	Progress func() (moment time.Time, extra time.Duration)
	// Usual reports whether the unchanged app makes a call that the recording lacks.
	Usual func(Outsider) bool

	mode       Mode
	protocols  call.Protocols
	spoken     map[string][]string
	all        []*call.Call
	plumbing   map[requestID]tree.Node
	background map[kind][]*call.Call
	changed    chan struct{}
	running    context.Context // ends with Close
	stop       context.CancelFunc

	mu           sync.Mutex
	session      *learn.Session
	open         []*Account
	current      *Account          // nil while no test is running
	position     time.Time         // the moment of the recording that the running test has reached
	shift        time.Duration     // of the app's clock past that
	known        map[kind]*history // every account's calls
	early        map[kind][]*entry // calls that may come before their account opens
	news         map[kind]time.Time
	lateCalls    []time.Time // as recorded
	job          span        // see worker.go
	writes       writes
	connections  connections
	transactions map[int]*transaction // by live connection
	settling     map[kind]bool
	unowned      []Miss
	guessed      []*call.Call // the writes at start-up that were answered by a guess
	outside      outside
	sightings    []Sighting
	reached      map[string]bool
	issuers      issuers
	subscribers  map[requestID][]*subscriber
	undelivered  []*call.Call
	delivered    map[string]chan struct{} // closed when a destination's latest message is through
}

// kind groups the calls that are worth comparing.
type kind struct{ protocol, key string }

func kindOf(c *call.Call) kind { return kind{c.Protocol, c.Key} }

// requestID identifies one exact request.
type requestID struct{ protocol, destination, request string }

func requestIDOf(c *call.Call) requestID {
	return requestID{c.Protocol, c.Destination, c.Request.String()}
}

// Sighting is one call of a round that learns, as the mock that it was taken for.
type Sighting struct {
	Mock   *call.Call
	During *Account // the latest that had opened; nil once all tests were over
	Idle   bool     // its response had come
	Spent  bool     // it used the mock up, and did not repeat it
	// OffTime says that it came seconds away from when it was recorded, and that no machine's speed explains it.
	OffTime    bool
	OtherTimes bool // and that it matched only but for the times in it
}

// New returns a ledger with no account open.
func New(protocols call.Protocols, session *learn.Session, shared Shared, mode Mode) *Ledger {
	l := &Ledger{
		mode: mode, session: session, protocols: protocols, spoken: shared.Protocols, all: shared.All,
		plumbing:     map[requestID]tree.Node{},
		background:   map[kind][]*call.Call{},
		changed:      make(chan struct{}, 1),
		known:        map[kind]*history{},
		early:        map[kind][]*entry{},
		news:         map[kind]time.Time{},
		connections:  connections{last: map[int]*entry{}, users: map[int]int{}},
		transactions: map[int]*transaction{},
		settling:     map[kind]bool{},
		outside:      outside{first: map[*call.Call]*call.Call{}, count: map[learned.Habit]int{}},
		issuers:      issuers{groups: [][]*call.Call{shared.Background}, groupOf: map[string]int{}},
		reached:      map[string]bool{},
		subscribers:  map[requestID][]*subscriber{},
		delivered:    map[string]chan struct{}{},
	}
	l.running, l.stop = context.WithCancel(context.Background())
	for _, mock := range slices.Backward(shared.Plumbing) {
		l.plumbing[requestIDOf(mock)] = mock.Reply
	}
	for _, mock := range shared.Background {
		l.background[kindOf(mock)] = append(l.background[kindOf(mock)], mock)
	}
	return l
}

// need is how much a caller depends on finding a mock.
type need int

const (
	offered  need = iota // it may have none, and takes nothing from a later test
	taken                // it may have none yet
	required             // finding none is a miss
)

// Answer implements call.Book.
func (l *Ledger) Answer(c call.Call) (tree.Node, bool) { return l.answer(&c, required) }

// Offer implements call.Book.
func (l *Ledger) Offer(c call.Call) (tree.Node, bool) { return l.answer(&c, offered) }

// Take accounts for an effect that needs no reply, such as a file write. As with Offer, finding
// none does not fail the run, but it may also match a later test's call that is allowed to come early.
func (l *Ledger) Take(c call.Call) bool {
	_, _, ok := l.find(&c, taken)
	return ok
}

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
	if e, _ := l.match(&c, failures); e != nil {
		return l.spend(e, &c), true
	}
	return tree.Node{}, false
}

func (l *Ledger) answer(c *call.Call, n need) (tree.Node, bool) {
	reply, own, ok := l.find(c, n)
	if own.entry != nil && l.Hold != nil {
		l.Hold(own.mock, own.awaited)
		l.mu.Lock()
		defer l.mu.Unlock()
		own.answered = time.Now()
	}
	return reply, ok
}

// ownCall is an entry of the latest test's.
type ownCall struct {
	*entry
	awaited bool
}

// find accounts for c.
func (l *Ledger) find(c *call.Call, n need) (reply tree.Node, own ownCall, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running.Err() != nil {
		return tree.Node{}, own, false
	}
	defer l.wake()
	if e := l.due(c); e != nil {
		if e.account == l.current {
			own = ownCall{e, e.account.Ended.IsZero()}
		}
		return l.spend(e, c), own, true
	}
	if mock := l.backgroundMock(c); mock != nil {
		l.notePoll(mock, c)
		return l.repeat(mock, nil, c), own, true
	}
	if n != offered {
		if reply, ok := l.findEarly(c); ok {
			return reply, own, true
		}
	}
	reply, ok = l.findElsewhere(c, n)
	return reply, own, ok
}

// findElsewhere answers a call that no open account expects.
func (l *Ledger) findElsewhere(c *call.Call, n need) (tree.Node, bool) {
	same, allowed, undo := l.again(c, n == required)
	if l.mode == Observing && l.current != nil && same != nil && same.account.Opened.IsZero() && !same.done() && !same.floats {
		undo()
		if e, _ := l.match(c, []*entry{same}); e != nil { // a later test's, until that asks for it too
			return l.spend(e, c), true
		}
		same, allowed, undo = l.again(c, n == required)
	}
	if allowed {
		defer undo()
		return l.repeat(same.mock, same, c), true
	}
	if same == nil && n != offered && l.mode == Observing && l.current != nil {
		if e, _ := l.match(c, l.earlyQueue(c, func(*entry) bool { return true })); e != nil {
			return l.spend(e, c), true
		}
	}
	if n != required {
		undo()
		return tree.Node{}, false
	}
	// The test has failed. The best answer lets the app go on, so that the fault stays one.
	polling := l.mode == Observing && (l.current == nil || !l.current.Ended.IsZero())
	var reply tree.Node
	if same != nil && !polling {
		reply = l.repeat(same.mock, same, c)
	}
	undo()
	if l.noteUnrecorded(c) {
		return reply, same != nil
	}
	if e, guessed := l.miss(c, same); e != nil {
		return e.keep(c, l.reply(e.mock, e.account.Scope, c)), true
	} else if guessed != nil {
		return guessed.Reply.Rewrite(l.send), true
	}
	if e := l.dueAtAnotherTime(c); e != nil && (same == nil || same == e) {
		l.follow(c, nil)
		l.sight(Sighting{Mock: e.mock, OffTime: true, OtherTimes: same == nil})
		return l.reply(e.mock, nil, c), true
	}
	if polling || same == nil && l.mode == Observing {
		if mock := l.polled(c, same); mock != nil {
			return l.repeat(mock, nil, c), true
		}
	}
	// An error in a job may end the app, and with it all that the round could show.
	if same == nil && l.mode == Learning && l.protocols.Kind(c) == call.Effect {
		if mock := l.polled(c, nil); mock != nil {
			l.follow(c, nil)
			return l.reply(mock, nil, c), true
		}
	}
	return reply, same != nil
}

// reply is a mock's reply as it must read for c. scope is nil for the background.
func (l *Ledger) reply(mock *call.Call, scope *learn.Scope, c *call.Call) tree.Node {
	reply := mock.Reply
	request, reorder := l.protocols.Align(mock, c, l.session.Live)
	if scope != nil {
		reply = scope.Echo(mock.Name, reply)
	}
	reply = checksum.Refresh(mock.Request, mock.Reply, request, reply.Rewrite(l.send))
	if reorder != nil {
		return reorder(reply)
	}
	return reply
}

func (l *Ledger) send(text string) string {
	if !l.session.HasVariables() {
		return text
	}
	return codec.Rewrite(text, l.session.Send)
}

// clock is about what the app's clock reads.
func (l *Ledger) clock() time.Time { return l.position.Add(l.shift) }

// Reach notes that the replay has skipped ahead to a moment of the recording.
func (l *Ledger) Reach(moment time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.position = latest(l.position, moment)
}

// Close ends the accounting, so that what the app does on being told to stop counts for nothing.
func (l *Ledger) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stop()
}

// Changed signals that a call has come since it was last received from.
func (l *Ledger) Changed() <-chan struct{} { return l.changed }

func (l *Ledger) wake() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

func (l *Ledger) sight(s Sighting) {
	if l.mode != Checking {
		s.During, s.Idle = l.current, l.current == nil || !l.current.Ended.IsZero()
		l.sightings = append(l.sightings, s)
	}
}

// Sightings lists the calls so far, unless the ledger only checks.
func (l *Ledger) Sightings() []Sighting {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.sightings)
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
	if !l.session.HasVariables() {
		return text
	}
	return codec.Rewrite(text, func(text string) string { return l.session.SendInRequest(name, text) })
}

// Live returns recorded text with each bound variable as it reads in this run.
func (l *Ledger) Live(text string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.session.Live(text)
}
