package ledger

import (
	"slices"
	"time"

	"provenflow/internal/match/compare"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// maxMisses bounds the misses kept for one test, against an app that retries without end.
const maxMisses = 200

// Miss is a call that had no recorded answer.
type Miss struct {
	Call    call.Call
	Nearest *call.Call     // the recorded call most like it, if there is any
	Diffs   []compare.Diff // from Nearest's request; none if it is one more of the same
	Idle    bool           // no request was open
	Repeats bool           // it is one of the set's calls, but not due
	// Guessed is the mock that the gate made up for a write, and answered it with.
	Guessed *call.Call
	// Came is when it was made, and Position the moment of the recording that the replay had reached.
	Came, Position time.Time
	nearest        *entry
}

// Changed reports whether the call was made in place of its nearest mock, rather than besides it.
func (m Miss) Changed() bool { return m.Instead() && kindOf(m.nearest.mock) == kindOf(&m.Call) }

// Instead is Changed where the key may differ too, as in an edited SQL statement.
func (m Miss) Instead() bool {
	e := m.nearest
	return e != nil && e.made.IsZero() && len(m.Diffs) > 0 && sameDestination(e.mock, &m.Call)
}

// Unowned lists the misses that came while no test was running.
func (l *Ledger) Unowned() []Miss {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.unowned)
}

// miss notes c against the test that it most likely belongs to. same is the entry that it repeats, if any.
// It returns the entry in whose place c came, if there is one, with the variables in that bound.
// Otherwise it may return a guess.
func (l *Ledger) miss(c *call.Call, same *entry) (*entry, *call.Call) {
	misses := &l.unowned
	if l.current != nil {
		misses = &l.current.Misses
	}
	if len(*misses) >= maxMisses {
		return nil, l.guess(c, &Miss{}, same)
	}
	m := l.nearest(c)
	if m.Nearest == nil && same != nil {
		m.Nearest = same.mock
	}
	// Another test takes the blame only for the same call with other values, as that test may not count.
	if m.nearest != nil && m.nearest.account != l.current && l.current != nil && l.protocols.Label(m.Nearest) != l.protocols.Label(c) {
		m.nearest = nil
	}
	if m.Changed() {
		misses = &m.nearest.account.Misses
	}
	m.Idle, m.Repeats = l.current == nil || !l.current.Ended.IsZero(), same != nil
	if m.Came, m.Position = time.Now(), l.position; !m.Changed() || same != nil {
		m.Guessed = l.guess(c, &m, same)
	}
	*misses = append(*misses, m)
	if m.Changed() || m.nearest != nil && m.nearest.made.IsZero() && m.nearest.account == l.current {
		m.nearest.missed = true
	}
	if !m.Changed() || same != nil {
		return nil, m.Guessed
	}
	l.compare(m.nearest, c, paired)
	l.follow(c, m.nearest)
	l.connections.used(c.Connection, m.nearest)
	l.sight(Sighting{Mock: m.Nearest, Spent: true, OffTime: l.dueAtAnotherTime(c) == m.nearest})
	if !replied(m.Nearest) {
		return nil, nil
	}
	return m.nearest, nil
}

// replied reports whether a mock's reply is one that lets the app go on.
func replied(mock *call.Call) bool {
	return mock.Reply.Exists() && !slices.ContainsFunc([]string{"canceled", "closed", "open"}, func(flag string) bool { return mock.Reply.Get(flag).True() })
}

// nearest picks the recorded call to show beside a miss: an equal one if there is any, then by
// the likeness of the keys, then by its subject, such as a Redis key, then by the fewest differences, and one not yet made before one that was.
func (l *Ledger) nearest(c *call.Call) Miss {
	best, bestDistance := Miss{Call: *c}, [5]int{}
	subject := l.subjectOf(c)
	candidates := make([][]*entry, len(l.open), len(l.open)+1)
	for i, a := range l.open {
		candidates[i] = a.entries
	}
	for _, entries := range append(candidates, l.earlyQueue(c, l.inJob)) {
		for _, e := range entries {
			if e.mock.Protocol != c.Protocol || (e.done() || e.missed) && e.account != l.current {
				continue
			}
			apart := call.Distance(e.mock.Key, c.Key)
			if best.nearest != nil && apart > bestDistance[1] { // it cannot be equal, or nearer
				continue
			}
			diffs, undo := l.compare(e, c, learning)
			undo()
			if !sameDestination(e.mock, c) {
				diffs = append(diffs, compare.Diff{Path: "destination", Want: tree.Str(e.mock.Destination), Got: tree.Str(c.Destination)})
			}
			distance := [5]int{min(len(diffs), 1), apart, 0, len(diffs)}
			if len(diffs) > 0 && (!e.made.IsZero() || e.missed || l.session.Live(l.subjectOf(e.mock)) != subject) {
				distance[2]++
			}
			if e.done() && !e.expired || e.missed {
				distance[3]++
				distance[4]++
			}
			if best.nearest == nil || slices.Compare(distance[:], bestDistance[:]) < 0 {
				best.Nearest, best.nearest, best.Diffs, bestDistance = e.mock, e, diffs, distance
			}
		}
	}
	return best
}

func (l *Ledger) subjectOf(c *call.Call) string {
	if accesses := l.protocols.Accesses(c); len(accesses) > 0 {
		return accesses[0].Subject
	}
	return ""
}
