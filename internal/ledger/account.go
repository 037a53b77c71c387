package ledger

import (
	"context"
	"slices"
	"time"

	"provenflow/internal/call"
	"provenflow/internal/compare"
	"provenflow/internal/learn"
	"provenflow/internal/tree"
)

// LateBound is the longest after its response that a test's call is waited for.
const LateBound = 3 * time.Second

// Account is the calls of one test, or of start-up. Its exported fields and
// methods are for when the ledger has stopped answering.
type Account struct {
	Scope  *learn.Scope
	Misses []Miss
	Paced  bool // set before it opens: each reply takes as long as it did when recorded
	// Opened is when the request was sent, or the app started; Ended is when the
	// response came, or the app began to listen.
	Opened, Ended time.Time

	entries     []*entry // in recorded order
	expected    map[kind][]*entry
	pushes      []*call.Call
	next        int // entries before it are not waited for any more
	recordedEnd time.Time
	progress    time.Time // of its latest call
}

type entry struct {
	mock       *call.Call
	account    *Account
	made       time.Time
	lent       time.Time // when it was made before its request, which may yet make it itself
	connection int       // on which it was made
	expired    bool      // it did not come in time
	missed     bool      // a miss stood for it, so it is no longer waited for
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
			e.lent, e.made = e.made, time.Time{}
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
			e.made = e.lent
		}
	}
	diffs, _ := a.Scope.Compare(learn.Message{Want: want}, got, l.learning)
	a.Scope.FollowMoves(diffs)
	l.release(a)
	return diffs
}

// Idle notes that the last test is over: a miss from now on belongs to none.
func (l *Ledger) Idle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = nil
}

// Await waits for the calls that were recorded before the given moment and whose
// test has had its response. It reports whether they all came, each within grace
// of its recorded delay. With expire, those that did not are no longer answered.
func (l *Ledger) Await(ctx context.Context, before time.Time, grace time.Duration, expire bool) bool {
	began := time.Now()
	for {
		due, waiting := l.nextDue(before)
		if !waiting {
			return true
		}
		if due.Before(began) {
			due = began
		}
		select {
		case <-l.changed:
			if time.Since(due) < grace {
				continue
			}
			if next, _ := l.nextDue(before); next.After(due) {
				continue
			}
		case <-time.After(time.Until(due) + grace):
		case <-ctx.Done():
		}
		l.giveUp(before, expire)
		return false
	}
}

// nextDue closes the accounts that have had all their calls, and returns when the next call of the others should come.
func (l *Ledger) nextDue(before time.Time) (due time.Time, waiting bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = slices.DeleteFunc(l.open, func(a *Account) bool {
		e := a.awaited()
		if a.Ended.IsZero() {
			return false
		}
		if e != nil && e.mock.At.Before(before) {
			at := a.Ended.Add(min(e.mock.At.Sub(a.recordedEnd), LateBound))
			due, waiting = slices.MaxFunc([]time.Time{due, at, a.progress}, time.Time.Compare), true
		}
		if e == nil && a != l.current {
			a.expected = nil
		}
		return a.expected == nil
	})
	return due, waiting
}

// awaited returns the first call that has still to come.
func (a *Account) awaited() *entry {
	for ; a.next < len(a.entries); a.next++ {
		if e := a.entries[a.next]; !e.done() && !e.missed {
			return e
		}
	}
	return nil
}

func (l *Ledger) giveUp(before time.Time, expire bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range l.open {
		for _, e := range a.entries[a.next:] {
			if expire && !a.Ended.IsZero() && e.made.IsZero() && e.mock.At.Before(before) {
				e.expired = true
			}
		}
	}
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

// Unmade lists the calls that never came, and for which no miss stood.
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
