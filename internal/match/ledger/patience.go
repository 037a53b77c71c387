package ledger

import "time"

// Waiting in vain for each test of a large broken suite takes minutes. So a sort of
// call that keeps failing to come is waited for only briefly, which happens only in a
// round that has failed. The call is still required, and answered for as long as before.

const (
	// A sort is in doubt after so many vain waits for it, or for any sorts together.
	vainForOne, vainForAll = 3, 50
	// The brief wait is this, plus a multiple of how late such calls have been.
	briefWait, latenessMargin = time.Millisecond, 2
)

// patience is what a round has seen of the calls that were not in by their test's response.
type patience struct {
	vain     map[string]int
	lateness map[string]time.Duration // the worst of late, past when it was due
	allVain  int
}

// due is when the call should come, by its recorded delay. Its test must have ended.
func (e *entry) due() time.Time {
	a := e.account
	return a.Ended.Add(min(max(0, e.mock.At.Sub(a.recordedEnd)), LateBound))
}

func (e *entry) sort() string {
	if e.account.Sort == nil {
		return e.mock.Key
	}
	return e.account.Sort(e.mock)
}

func (p *patience) came(e *entry) {
	if !e.account.Ended.IsZero() {
		sort := e.sort()
		p.lateness[sort] = max(p.lateness[sort]*7/8, e.made.Sub(e.due()))
	}
}

func (p *patience) waitedInVain(entries []*entry) {
	sorts := map[string]bool{}
	for _, e := range entries {
		sorts[e.sort()] = true
	}
	for sort := range sorts {
		p.vain[sort]++
	}
	p.allVain += min(1, len(sorts))
}

// runsOut returns when the brief wait for e ends, or false if e gets the full one.
func (p *patience) runsOut(e *entry) (time.Time, bool) {
	if p.allVain < vainForOne {
		return time.Time{}, false
	}
	sort := e.sort()
	lateness, hasCome := p.lateness[sort]
	sound := hasCome && p.vain[sort] == 0
	return e.due().Add(briefWait + latenessMargin*lateness), p.vain[sort] >= vainForOne || p.allVain >= vainForAll && !sound
}

// passOver stops waiting for those of a's next calls whose brief wait is over, and
// returns when that of the one which is then awaited will be, if it has one.
func (l *Ledger) passOver(a *Account, before time.Time, grace time.Duration) time.Time {
	for e := a.awaited(); e != nil && e.mock.At.Before(before); e = a.awaited() {
		end, brief := l.patience.runsOut(e)
		if !brief {
			break
		}
		if time.Now().Before(end) {
			return end
		}
		e.passedOver, a.keptUntil = true, time.Now().Add(grace)
		l.keptUntil = latest(l.keptUntil, a.keptUntil)
	}
	return time.Time{}
}

// KeptUntil is when the last call that is no longer waited for stops being answered.
func (l *Ledger) KeptUntil() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.keptUntil
}
