package ledger

import (
	"slices"
	"time"

	"provenflow/internal/match/compare"
	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// LateBound is the longest after its response that a call is put down to an earlier test than the latest.
const LateBound = 3 * time.Second

// Account is the calls of one test, or of start-up. Its exported fields and
// methods are for when the ledger has stopped answering.
type Account struct {
	Scope  *learn.Scope
	Misses []Miss
	Extra  []*call.Call // the known reads that it made once more
	// KeepsCalls, if set before the first call, makes each Arrival have its live call.
	KeepsCalls bool
	IsStartup  bool
	// Opened is when the request was sent, or the app started; Ended is when the
	// response came, or the app began to listen.
	Opened, Ended time.Time

	start, end time.Time // as recorded
	entries    []*entry  // in recorded order
	floating   []*entry  // those of them that float, and may still come in their place
	expected   map[kind][]*entry
	pushes     []*call.Call
	next       int // entries before it are not waited for any more
}

type entry struct {
	mock      *call.Call
	account   *Account
	index     int
	floats    bool
	following *entry // on its recorded connection

	kind      call.Kind
	kindKnown bool

	made       time.Time
	madeEarly  time.Time // when it came before its test began; this counts only if the test does not make it again
	madeIdle   bool      // it came before its test began, while no request was open
	answered   time.Time
	inJob      bool
	connection int         // on which it was made
	live       *call.Call  // with the reply that it got, if the account keeps that
	amended    *call.Call  // see amend
	repeated   bool        // it answered a call without being used up
	spare      []time.Time // the moments of the recording at which it was a read that came, and need not have
	excused    bool        // see cameAsAnother
	passed     bool        // it floats, and an effect has come that was recorded after it
	missed     bool        // a changed call came in its place, so it is no longer waited for
	expired    bool        // it did not come in time
	cameLate   bool        // it came after that, which was no further fault
}

// keep notes the call that came for e, and returns its reply.
func (e *entry) keep(c *call.Call, reply tree.Node) tree.Node {
	if e.account.KeepsCalls {
		e.live = new(*c)
		e.live.Reply = reply
	}
	return reply
}

func (e *entry) done() bool    { return !e.made.IsZero() || e.expired || e.passed }
func (e *entry) awaited() bool { return !e.done() && !e.missed && !e.floats }
func (e *entry) late() bool    { return e.mock.At.After(e.account.end) }

// Add prepares an account for the mocks, in recorded order, of a test that was recorded from start to end.
func (l *Ledger) Add(scope *learn.Scope, mocks []*call.Call, start, end time.Time) *Account {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := &Account{Scope: scope, start: start, end: end}
	l.issuers.unsorted = append(l.issuers.unsorted, mocks)
	for _, mock := range mocks {
		if mock.Role == call.Pushed {
			a.pushes = append(a.pushes, mock)
			continue
		}
		e, k := &entry{mock: mock, account: a, index: len(a.entries), floats: scope.Floats(mock.Name)}, kindOf(mock)
		if l.known[k] == nil {
			l.known[k] = &history{}
		}
		if e.late() {
			l.lateCalls, l.known[k].late = append(l.lateCalls, mock.At), append(l.known[k].late, mock.At)
		}
		a.entries, l.known[k].entries = append(a.entries, e), append(l.known[k].entries, e)
		l.connections.entries = append(l.connections.entries, e)
		if e.floats {
			l.known[k].floating = append(l.known[k].floating, e)
		} else if e.late() || l.mode == Observing || len(l.background) > 0 {
			l.early[k] = append(l.early[k], e)
		}
	}
	return a
}

// Open makes a the running test, with the app's clock shift ahead of the recording.
func (l *Ledger) Open(a *Account, shift time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a.Opened, l.shift, a.expected = time.Now(), shift, map[kind][]*entry{}
	var taken []*entry // by earlier work, which has the better claim if the test has an equal call besides
	for _, e := range a.entries {
		if !e.late() && l.mode == Observing {
			e.madeEarly, e.made = e.made, time.Time{}
		}
		if e.madeIdle {
			taken = append(taken, e)
		} else if a.expected[kindOf(e.mock)] = append(a.expected[kindOf(e.mock)], e); e.floats {
			a.floating = append(a.floating, e)
		}
	}
	for _, e := range taken {
		a.expected[kindOf(e.mock)] = append(a.expected[kindOf(e.mock)], e)
	}
	a.Scope.Begin(shift)
	l.open, l.current, l.position = append(l.open, a), a, a.start
	l.release(a)
}

// Again returns a new account with a's calls, for sending its test once more. What the test generates is forgotten.
func (l *Ledger) Again(a *Account, scope *learn.Scope) *Account {
	l.mu.Lock()
	defer l.mu.Unlock()
	scope.Forget()
	again := &Account{Scope: scope, start: a.start, end: a.end}
	for _, e := range a.entries {
		again.entries = append(again.entries, &entry{mock: e.mock, account: again, index: e.index, floats: e.floats, kind: e.kind, kindKnown: e.kindKnown})
	}
	l.open = nil
	return again
}

// pass takes the floating calls before an effect out of the queues, as their replies are from before it.
func (a *Account) pass(effect *entry) {
	a.floating = slices.DeleteFunc(a.floating, func(e *entry) bool {
		e.passed = e.made.IsZero() && e.index < effect.index && e.mock.Connection == effect.mock.Connection
		return e.done()
	})
}

// End notes that a's response is over, and compares it with the recorded one.
func (l *Ledger) End(a *Account, want, got tree.Node) []compare.Diff {
	l.mu.Lock()
	defer l.mu.Unlock()
	a.Ended = time.Now()
	defer a.Scope.End()
	for _, e := range a.entries {
		if e.made.IsZero() {
			e.made = e.madeEarly
		}
	}
	if a == l.current {
		l.position = latest(l.position, a.end)
	}
	diffs, _ := a.Scope.Compare(learn.Message{Want: want, Paired: true}, got, l.mode != Checking)
	a.Scope.FollowMoves(diffs)
	l.release(a)
	return diffs
}

// Recompare compares one part of a response that End has seen, outside more noise.
func (l *Ledger) Recompare(a *Account, part string, want, got tree.Node, more compare.Noise) []compare.Diff {
	l.mu.Lock()
	defer l.mu.Unlock()
	return a.Scope.ComparePart(part, want, got, more)
}

// Idle notes that the last test is over: a miss from now on belongs to none.
func (l *Ledger) Idle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = nil
}

// Awaited is a call that has still to come.
type Awaited struct {
	Mock    *call.Call
	Account *Account
	Polled  bool // the background makes its like, on a timer
}

// Pending returns the earliest call that was recorded before the given moment, whose test has had
// its response, and that has not come. It closes the accounts that have had all their calls.
func (l *Ledger) Pending(before time.Time) (next Awaited, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = slices.DeleteFunc(l.open, func(a *Account) bool {
		if a.Ended.IsZero() {
			return false
		}
		e := a.awaited()
		if e != nil && e.mock.At.Before(before) && (!found || e.mock.At.Before(next.Mock.At)) {
			next, found = Awaited{Mock: e.mock, Account: a}, true
		}
		if e == nil && a != l.current {
			a.expected = nil
		}
		return a.expected == nil
	})
	next.Polled = found && l.backgroundMock(next.Mock) != nil
	return next, found
}

// awaited returns the first call that has still to come.
func (a *Account) awaited() *entry {
	for ; a.next < len(a.entries); a.next++ {
		if e := a.entries[a.next]; e.awaited() {
			return e
		}
	}
	return nil
}

// GiveUp stops waiting for a's calls that were recorded before the given moment. They count as never made.
func (l *Ledger) GiveUp(a *Account, before time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range a.entries[a.next:] {
		e.expired = e.expired || e.awaited() && e.mock.At.Before(before)
	}
}

// Arrival says when a mock was asked for.
type Arrival struct {
	Mock             *call.Call
	At               time.Time // zero if it never was
	Answered         time.Time
	Connection       int
	Live             *call.Call // also one that came changed
	Amended          *call.Call // the mock as it would be after the writes that were guessed, if that differs
	Floats, Repeated bool
	InJob            bool // see worker.go
	// Beside says that it is a poller's, or came before its test did. It then has no place among the request's own calls.
	Beside bool
}

// Arrivals says when each of a's calls came.
func (l *Ledger) Arrivals(a *Account) []Arrival {
	l.mu.Lock()
	defer l.mu.Unlock()
	arrivals := make([]Arrival, len(a.entries))
	working := false // a job is known to have calls among the request's own
	for i, e := range a.entries {
		early, isPoll := !e.made.IsZero() && e.made.Before(a.Opened), l.isPoll(e.mock)
		working = working || !e.late() && (early || isPoll)
		arrivals[i] = Arrival{
			Mock: e.mock, At: e.made, Answered: latest(e.made, e.answered), Connection: e.connection, Live: e.live, Amended: e.amended,
			Floats: e.floats, Repeated: e.repeated, InJob: e.inJob && (working || l.hasLateTwin(e)), Beside: early || isPoll || e.made.IsZero(),
		}
	}
	return arrivals
}

// Unmade lists the calls that never came, and that no miss came in place of.
// One that floats is among them only if it is an effect, and its like came nowhere.
func (l *Ledger) Unmade(a *Account) (unmade []*call.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range a.entries {
		if l.isUnmade(e) {
			unmade = append(unmade, e.mock)
		}
	}
	return unmade
}

// Dropped is Unmade, with the calls that a miss seemed to come in place of.
func (l *Ledger) Dropped(a *Account) (dropped []*call.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range a.entries {
		if l.isUnmade(e) || e.made.IsZero() && e.missed && !e.floats {
			dropped = append(dropped, e.mock)
		}
	}
	return dropped
}

func (l *Ledger) isUnmade(e *entry) bool {
	return e.made.IsZero() && !e.missed && (!e.floats && !l.cameAsAnother(e) || l.kind(e) == call.Effect && !l.protocols.Settles(e.mock) && !l.cameAnywhere(e))
}

func (l *Ledger) cameAnywhere(e *entry) bool {
	return slices.ContainsFunc(l.known[kindOf(e.mock)].entries, func(other *entry) bool {
		return (other.repeated || !other.made.IsZero()) && Alike(l.protocols, e.mock, other.mock)
	})
}

// Answered counts the calls that were made as recorded.
func (a *Account) Answered() int {
	n := 0
	for _, e := range a.entries {
		if !e.made.IsZero() {
			n++
		}
	}
	return n
}

// HasMisses is for an account that may still be open.
func (l *Ledger) HasMisses(a *Account) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(a.Misses) > 0
}
