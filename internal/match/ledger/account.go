package ledger

import (
	"context"
	"slices"
	"time"

	"provenflow/internal/match/compare"
	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// LateBound is the longest after its response that a test's call is waited for.
const LateBound = 3 * time.Second

// Account is the calls of one test, or of start-up. Its exported fields and
// methods are for when the ledger has stopped answering.
type Account struct {
	Scope  *learn.Scope
	Misses []Miss
	Paced  bool // set before it opens: each reply takes as long as it did when recorded
	// Group, if set before it opens, names the calls that are likely to be dropped together.
	Group func(mock *call.Call) string
	// Opened is when the request was sent, or the app started; Ended is when the
	// response came, or the app began to listen.
	Opened, Ended time.Time

	entries       []*entry // in recorded order
	expected      map[kind][]*entry
	pushes        []*call.Call
	next          int // entries before it are not waited for any more
	recordedEnd   time.Time
	progress      time.Time // of its latest call
	answeredUntil time.Time // for the calls that were skipped
}

type entry struct {
	mock       *call.Call
	account    *Account
	made       time.Time
	madeEarly  time.Time // when it came before its test began; this counts only if the test does not make it again
	connection int       // on which it was made
	expired    bool      // it did not come in time
	missed     bool      // a changed call came in its place, so it is no longer waited for
	skipped    bool      // its short wait is over, but it is still answered
}

func (e *entry) done() bool { return !e.made.IsZero() || e.expired }

// Add prepares an account for mocks, in recorded order, of a test whose response
// was recorded at end. Those for which early is true are answered even before it opens.
func (l *Ledger) Add(scope *learn.Scope, mocks []*call.Call, end time.Time, early func(*call.Call) bool) *Account {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := &Account{Scope: scope, recordedEnd: end}
	l.issuers.unsorted = append(l.issuers.unsorted, mocks)
	for _, mock := range mocks {
		if mock.Role == call.Pushed {
			a.pushes = append(a.pushes, mock)
			continue
		}
		e := &entry{mock: mock, account: a}
		a.entries = append(a.entries, e)
		if early(mock) {
			l.early[kindOf(mock)] = append(l.early[kindOf(mock)], e)
		}
	}
	return a
}

// Open makes a the running test, with the app's clock shift ahead of the recording.
func (l *Ledger) Open(a *Account, shift time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a.Opened, a.expected = time.Now(), map[kind][]*entry{}
	for _, e := range a.entries {
		if !e.mock.At.After(a.recordedEnd) {
			e.madeEarly, e.made = e.made, time.Time{}
		}
		a.expected[kindOf(e.mock)] = append(a.expected[kindOf(e.mock)], e)
	}
	a.Scope.Begin(shift)
	l.open, l.current = append(l.open, a), a
	l.release(a)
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
	diffs, _ := a.Scope.Compare(learn.Message{Want: want}, got, l.learning)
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

// Await waits for the calls that were recorded before the given moment and whose
// test has had its response. It reports false if it gave up on one, grace past its
// recorded delay. With expire, those that have not come are then no longer answered.
func (l *Ledger) Await(ctx context.Context, before time.Time, grace time.Duration, expire bool) bool {
	began := time.Now()
	for {
		due, recheck := l.nextDue(before, grace)
		if due.IsZero() {
			return true
		}
		wait := time.Until(latest(due, began)) + grace
		if wait <= 0 || ctx.Err() != nil {
			l.giveUp(before, expire)
			return false
		}
		if !recheck.IsZero() {
			wait = min(wait, time.Until(recheck))
		}
		select {
		case <-l.changed:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// nextDue closes the accounts that have had all their calls. It returns when the next
// call of the others should come, if there is one, and when a short wait ends.
func (l *Ledger) nextDue(before time.Time, grace time.Duration) (due, recheck time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.open = slices.DeleteFunc(l.open, func(a *Account) bool {
		if a.Ended.IsZero() {
			return false
		}
		recheck = latest(recheck, l.skipOverdue(a, before, grace))
		e := a.awaited()
		if e != nil && e.mock.At.Before(before) {
			due = latest(due, e.due(), a.progress)
		}
		if e == nil && a != l.current && !now.Before(a.answeredUntil) {
			a.expected = nil
		}
		return a.expected == nil
	})
	return due, recheck
}

// awaited returns the first call that has still to come.
func (a *Account) awaited() *entry {
	for ; a.next < len(a.entries); a.next++ {
		if e := a.entries[a.next]; !e.done() && !e.missed && !e.skipped {
			return e
		}
	}
	return nil
}

func (l *Ledger) giveUp(before time.Time, expire bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var overdue []*entry
	for _, a := range l.open {
		for _, e := range a.entries[a.next:] {
			if expire && !a.Ended.IsZero() && e.made.IsZero() && e.mock.At.Before(before) {
				if !e.expired && !e.missed {
					overdue = append(overdue, e)
				}
				e.expired = true
			}
		}
	}
	l.waits.timedOut(overdue)
}

// Arrivals says when each of a's calls came.
func (l *Ledger) Arrivals(a *Account) []Arrival {
	l.mu.Lock()
	defer l.mu.Unlock()
	arrivals := make([]Arrival, len(a.entries))
	for i, e := range a.entries {
		arrivals[i] = Arrival{Mock: e.mock, At: e.made, Connection: e.connection}
	}
	return arrivals
}

// Unmade lists the calls that never came, and that no miss came in place of.
func (a *Account) Unmade() []*call.Call {
	var unmade []*call.Call
	for _, e := range a.entries {
		if e.made.IsZero() && !e.missed {
			unmade = append(unmade, e.mock)
		}
	}
	return unmade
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
