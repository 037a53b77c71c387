package ledger

import "time"

// When a change drops a call from every test of a large suite, waiting out each one takes
// minutes. So once a group of calls has timed out repeatedly, which means that the round has
// failed anyway, the next test starts after only a short wait. Such a call is still required,
// and is still answered for as long as it would have been waited for.

const (
	// The wait is cut after so many timeouts of one group, or of all groups together.
	timeoutsOfGroup, timeoutsOfAll = 3, 50
	// The short wait is this, plus a multiple of how late such calls have been.
	shortWait, latenessMargin = time.Millisecond, 2
)

// waitStats is what a round has seen of the calls that had not come by their test's response.
type waitStats struct {
	timeouts    map[string]int
	lateness    map[string]time.Duration // by group, the recent worst delay past the due time
	allTimeouts int
}

// due is when the call should come, by its recorded delay. Its test must have ended.
func (e *entry) due() time.Time {
	a := e.account
	return a.Ended.Add(min(max(0, e.mock.At.Sub(a.recordedEnd)), LateBound))
}

func (e *entry) group() string {
	if e.account.Group == nil {
		return e.mock.Key
	}
	return e.account.Group(e.mock)
}

func (w *waitStats) came(e *entry) {
	if !e.account.Ended.IsZero() {
		group := e.group()
		w.lateness[group] = max(w.lateness[group]*7/8, e.made.Sub(e.due()))
	}
}

func (w *waitStats) timedOut(entries []*entry) {
	groups := map[string]bool{}
	for _, e := range entries {
		groups[e.group()] = true
	}
	for group := range groups {
		w.timeouts[group]++
	}
	w.allTimeouts += min(1, len(groups))
}

// shortDeadline returns when the short wait for e ends, or false if e gets the full one.
func (w *waitStats) shortDeadline(e *entry) (time.Time, bool) {
	if w.allTimeouts < timeoutsOfGroup {
		return time.Time{}, false
	}
	group := e.group()
	lateness, hasCome := w.lateness[group]
	reliable := hasCome && w.timeouts[group] == 0
	return e.due().Add(shortWait + latenessMargin*lateness), w.timeouts[group] >= timeoutsOfGroup || w.allTimeouts >= timeoutsOfAll && !reliable
}

// skipOverdue stops waiting for those of a's next calls whose short wait is over, and
// returns when that of the one which is then awaited will be, if it has one.
func (l *Ledger) skipOverdue(a *Account, before time.Time, grace time.Duration) time.Time {
	for e := a.awaited(); e != nil && e.mock.At.Before(before); e = a.awaited() {
		end, short := l.waits.shortDeadline(e)
		if !short {
			break
		}
		if time.Now().Before(end) {
			return end
		}
		e.skipped, a.answeredUntil = true, time.Now().Add(grace)
		l.answeredUntil = latest(l.answeredUntil, a.answeredUntil)
	}
	return time.Time{}
}

// AnsweredUntil is when the last call that is no longer waited for stops being answered.
func (l *Ledger) AnsweredUntil() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.answeredUntil
}
