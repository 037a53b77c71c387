package replay

import (
	"fmt"
	"slices"
	"time"

	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
	"provenflow/internal/store/report"
	"provenflow/internal/wire/protocols"
)

// These rules need nothing from judging. They are all that holds the order of a test whose own was not discovered, and of a worker's calls.

// conflicting finds a call that overtook one on the same subject, as an INSERT does that now comes before the DELETE.
func (r *round) conflicting(s *step) []report.Miss {
	arrivals := slices.DeleteFunc(r.ledger.Arrivals(s.account), func(a ledger.Arrival) bool { return a.At.IsZero() || a.Beside || late(s.Test, a.Mock) })
	if slices.IsSortedFunc(arrivals, byArrival) {
		return nil
	}
	if misses := r.settledOtherwise(s, arrivals); len(misses) > 0 {
		return misses
	}
	if s.holding == holdAll || s.holding == holdEffects && !slices.ContainsFunc(arrivals, func(a ledger.Arrival) bool { return a.InJob }) {
		return nil
	}
	type action struct {
		destination string
		call.Access
	}
	latest := map[action]ledger.Arrival{} // of each action so far, the one that came last
	verbs := map[string][]action{}        // by subject
	for _, arrival := range arrivals {
		mock := arrival.Mock
		for _, access := range protocols.All.Accesses(mock) {
			this := action{mock.Destination, access}
			if this.Subject == "" {
				continue
			}
			for _, other := range verbs[this.Subject] {
				before := latest[other]
				awaited := before.Mock.Took > 0 && !before.Mock.At.Add(before.Mock.Took).After(mock.At)
				if awaited && other.destination == this.destination && other.Conflicts(access) && before.At.After(arrival.At) && s.ordered(mock) && !s.sideBySide(before.Mock, mock) {
					return r.misplaced(mock, "after "+r.describe(before.Mock).Label, "before it")
				}
			}
			if before, seen := latest[this]; !seen {
				verbs[this.Subject], latest[this] = append(verbs[this.Subject], this), arrival
			} else if arrival.At.After(before.At) {
				latest[this] = arrival
			}
		}
	}
	return nil
}

// settledOtherwise finds a write that another COMMIT or ROLLBACK now covers.
func (r *round) settledOtherwise(s *step, arrivals []ledger.Arrival) []report.Miss {
	recorded := make([]ledger.Arrival, len(arrivals))
	for i, a := range arrivals {
		recorded[i] = ledger.Arrival{Mock: a.Mock, At: a.Mock.At, Connection: a.Mock.Connection}
	}
	was, is := fates(recorded), fates(slices.Clone(arrivals))
	for _, a := range arrivals {
		if mock := a.Mock; was[mock] != "" && is[mock] != "" && was[mock] != is[mock] && s.ordered(mock) {
			misses := r.misplaced(mock, was[mock], is[mock])
			misses[0].Diffs[0].Reordered = false // it is no matter of order alone
			return misses
		}
	}
	return nil
}

// fates says of each write in a transaction what settled it, and with how many others.
func fates(calls []ledger.Arrival) map[*call.Call]string {
	slices.SortStableFunc(calls, byArrival)
	fate, open := map[*call.Call]string{}, map[int][]*call.Call{}
	for _, c := range calls {
		switch accesses := protocols.All.Accesses(c.Mock); {
		case len(accesses) == 0:
		case accesses[0].Writes && accesses[0].InTransaction && c.Connection != 0:
			open[c.Connection] = append(open[c.Connection], c.Mock)
		case accesses[0].Settles:
			for _, write := range open[c.Connection] {
				fate[write] = fmt.Sprintf("one of %d writes before a %s", len(open[c.Connection]), accesses[0].Verb)
			}
			delete(open, c.Connection)
		}
	}
	return fate
}

func byArrival(a, b ledger.Arrival) int { return a.At.Compare(b.At) }

func (s *step) ordered(mock *call.Call) bool {
	return !s.recorded.Noise.Covers(mock.Name+"."+learned.Order, tree.Node{}) && !slices.Contains(s.Learned, anyOrder(mock.Name))
}

// sideBySide reports whether two calls came from work that runs at the same time: their connections were
// once both waiting for a reply, or judging has seen a call on one of them overtake another.
func (s *step) sideBySide(a, b *call.Call) bool {
	if a.Connection == b.Connection {
		return false
	}
	var replied [2]time.Time // when each connection's latest call was over
	for _, mock := range s.Mocks {
		if side := slices.Index([]int{a.Connection, b.Connection}, mock.Connection); side >= 0 {
			if mock.At.Before(replied[1-side]) || slices.Contains(s.Learned, anyOrder(mock.Name)) {
				return true
			}
			replied[side] = mock.At.Add(mock.Took)
		}
	}
	return false
}

func anyOrder(mock string) learned.Rule {
	return learned.Rule{In: mock, At: learned.Order, Form: learned.Unordered}
}

func (r *round) misplaced(mock *call.Call, was, is string) []report.Miss {
	return []report.Miss{r.faulty(mock, report.Diff{Path: learned.Order, Field: learned.Order, Want: tree.Str(was), Got: tree.Str(is), Reordered: true})}
}
