package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"provenflow/internal/host/files"
	"provenflow/internal/match/order"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// This file brings a step's calls before package order, and keeps what that finds in the test's checks.

func isOrdered(t *suite.Test) bool {
	return slices.Contains(t.Checks, learned.Check{Is: learned.Ordered})
}

func waitsOf(t *suite.Test) order.Waits {
	waits := order.Waits{}
	for _, c := range t.Checks {
		if c.Is == learned.After {
			waits[cmp.Or(c.In, learned.Response)] = c.Of
		}
	}
	return waits
}

// sequence lists a step's calls and its response in recorded order.
func (r *round) sequence(s *step) (calls []order.Call) {
	transactions, count := map[int]int{}, 0 // the open one of each connection
	for _, a := range r.ledger.Arrivals(s.account) {
		mock, protocol := a.Mock, protocols.All.Of(a.Mock)
		c := order.Call{
			Name: mock.Name, At: mock.At, End: mock.At.Add(mock.Took), Connection: mock.Connection, Shape: mock.Destination + " " + mock.Key,
			Effect: protocols.All.Kind(mock) == call.Effect, Came: a.At, Answered: a.Answered, LiveConnection: a.Connection, InJob: a.InJob,
		}
		c.Free = a.Floats || a.Beside || a.Repeated && !c.Effect || files.IsEffect(mock.Protocol) || !s.ordered(mock)
		switch {
		case protocol.Keyed:
			if accesses := protocols.All.Accesses(mock); len(accesses) == 1 {
				c.Subject = accesses[0].Subject
			}
		case protocol.SQL == nil:
			c.Shape = mock.Destination + " " + protocols.All.Label(mock)
		}
		if mock.InTransaction() {
			if transactions[mock.Connection] == 0 {
				count++
				transactions[mock.Connection] = count
			}
			if c.Transaction = transactions[mock.Connection]; protocols.All.Finishes(mock) {
				delete(transactions, mock.Connection)
			}
		}
		calls = append(calls, c)
	}
	at := slices.IndexFunc(calls, func(c order.Call) bool { return c.At.After(s.End()) })
	if at < 0 {
		at = len(calls)
	}
	ended := s.account.Ended
	return slices.Insert(calls, at, order.Call{Name: learned.Response, Response: true, At: s.End(), End: s.End(), Came: ended, Answered: ended, Free: s.failure != ""})
}

// outOfOrder finds a call, or the response, that has not waited for what it did when the test was judged.
func (r *round) outOfOrder(s *step) []report.Miss {
	if misses := r.conflicting(s); len(misses) > 0 || s.holding != holdEffects {
		return misses
	}
	v, found := order.Check(r.sequence(s), waitsOf(s.Test))
	if !found {
		return nil
	}
	named := func(name string) *call.Call {
		return s.Mocks[slices.IndexFunc(s.Mocks, func(mock *call.Call) bool { return mock.Name == name })]
	}
	switch before := named(v.Before); {
	case v.Call == learned.Response && v.Overlapped:
		return r.misplaced(before, "answered before the response", "the response did not wait for it")
	case v.Call == learned.Response:
		return r.misplaced(before, "before the response", "after it")
	case v.Overlapped:
		return r.misplaced(named(v.Call), "after the reply to "+r.describe(before).Label, "without waiting for that")
	default:
		return r.misplaced(named(v.Call), "after "+r.describe(before).Label, "before it")
	}
}

// probes names the tests whose order is still to be discovered. Of many that are alike, a few will do.
func (l *learner) probes() map[string]bool {
	const mostAlike = 10
	probes, alike := map[string]bool{}, map[string]int{}
	for _, t := range l.set.Tests {
		if len(t.Mocks) > mostProbed || !slices.ContainsFunc(t.Mocks, func(mock *call.Call) bool { return isAwaitedCall(mock) && protocols.All.Kind(mock) == call.Effect }) {
			continue
		}
		kind := fmt.Sprint(t.Trigger.Summary().Endpoint, len(t.Mocks))
		if alike[kind]++; !isOrdered(t) && !l.unprobed[t.Name] && (len(l.set.Tests) <= manyTests || alike[kind] <= mostAlike) {
			probes[t.Name] = true
		}
	}
	return probes
}

// learnOrder discovers a step's order, or loosens it by what the unchanged app has now done. It reports whether it loosened it.
func (l *learner) learnOrder(r *round, s *step) (loosened bool) {
	if s.holding == holdAll && len(s.account.Misses)+len(r.ledger.Unmade(s.account)) == 0 {
		l.setWaits(s, order.Discover(r.sequence(s)))
	}
	if s.holding == holdNone || !isOrdered(s.Test) {
		return false
	}
	before := waitsOf(s.Test)
	waits := before
	for _, calls := range append(s.sequences, r.sequence(s)) {
		// One call may have overtaken several, each of which waits for another.
		for range calls {
			if _, found := order.Check(calls, waits); !found {
				break
			}
			waits = order.Loosen(calls, waits)
		}
	}
	if loosened = !maps.Equal(waits, before); loosened {
		l.setWaits(s, waits)
	}
	return loosened && s.holding == holdEffects
}

func (l *learner) setWaits(s *step, waits order.Waits) {
	checks := []learned.Check{{Is: learned.Ordered}}
	for _, mock := range s.Mocks {
		if before, listed := waits[mock.Name]; listed {
			checks = append(checks, learned.Check{In: mock.Name, Is: learned.After, Of: before})
		}
	}
	if before, listed := waits[learned.Response]; listed {
		checks = append(checks, learned.Check{Is: learned.After, Of: before})
	}
	s.Checks = append(checks, slices.DeleteFunc(slices.Clone(s.Checks), func(c learned.Check) bool { return c.Is == learned.Ordered || c.Is == learned.After })...)
	l.markChanged(s)
}
