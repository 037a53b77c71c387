package ledger

import (
	"slices"

	"provenflow/internal/match/compare"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// maxMisses bounds the misses kept for one test, against an app that retries without end.
const maxMisses = 100

// Miss is a call that had no recorded answer.
type Miss struct {
	Call    call.Call
	Nearest *call.Call     // the recorded call most like it, if there is any
	Diffs   []compare.Diff // from Nearest's request; none if it is one more of the same
	nearest *entry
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

// miss notes c against the test that it most likely belongs to. While learning
// it returns a near miss to answer with, so that the rest of the test can be seen.
func (l *Ledger) miss(c *call.Call) *call.Call {
	misses := &l.unowned
	if l.current != nil {
		misses = &l.current.Misses
	}
	if len(*misses) >= maxMisses {
		return nil
	}
	m := l.nearest(c)
	if m.Changed() {
		misses = &m.nearest.account.Misses
	}
	*misses = append(*misses, m)
	if m.Changed() || m.nearest != nil && m.nearest.made.IsZero() && m.nearest.account == l.current {
		m.nearest.missed = true
	}
	if l.learning && m.Changed() {
		return m.Nearest
	}
	return nil
}

// nearest picks the recorded call to show beside a miss: an equal one if there is any, then by
// the likeness of the keys, then by the fewest differences, and one not yet made before one that was.
func (l *Ledger) nearest(c *call.Call) Miss {
	best, bestDistance := Miss{Call: *c}, [4]int{}
	for _, a := range l.open {
		for _, e := range a.entries {
			if e.mock.Protocol != c.Protocol || (e.done() || e.missed || e.skipped) && a != l.current {
				continue
			}
			diffs, undo := l.compare(e, c, l.learning)
			undo()
			if !sameDestination(e.mock, c) {
				diffs = append(diffs, compare.Diff{Path: "destination", Want: tree.Str(e.mock.Destination), Got: tree.Str(c.Destination)})
			}
			distance := [4]int{min(len(diffs), 1), keyDistance(e.mock.Key, c.Key), len(diffs)}
			if e.done() || e.missed {
				distance[2]++
				distance[3]++
			}
			if best.nearest == nil || slices.Compare(distance[:], bestDistance[:]) < 0 {
				best.Nearest, best.nearest, best.Diffs, bestDistance = e.mock, e, diffs, distance
			}
		}
	}
	return best
}

// keyDistance is the length of what two keys do not share at either end.
func keyDistance(a, b string) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) + len(b)
}
