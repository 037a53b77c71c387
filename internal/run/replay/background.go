package replay

import (
	"slices"

	"provenflow/internal/model/call"
	"provenflow/internal/store/report"
)

// move gives mocks to their new owners, or to the background scope where that is nil.
func (l *learner) move(r *round, owners map[*call.Call]*step) {
	if len(owners) == 0 {
		return
	}
	steps := r.withStartup()
	var all []*call.Call
	owned := map[*call.Call]*step{}
	for _, s := range steps {
		for _, mock := range s.Mocks {
			all, owned[mock] = append(all, mock), s
		}
		s.Mocks = nil
	}
	slices.SortStableFunc(all, call.ByTime)
	for _, mock := range all {
		owner, moves := owners[mock]
		if !moves {
			owner = owned[mock]
		}
		if owner == nil {
			l.toBackground(r, mock)
		} else {
			owner.Mocks = append(owner.Mocks, mock)
		}
	}
	l.set.Startup = r.startup.Mocks
}

func (l *learner) toBackground(r *round, mock *call.Call) {
	if slices.Contains(l.set.Background, mock) {
		return
	}
	at, _ := slices.BinarySearchFunc(l.set.Background, mock, call.ByTime)
	l.set.Background = slices.Insert(l.set.Background, at, mock)
	c := r.describe(mock)
	for i, baked := range l.baked {
		if baked.Protocol == c.Protocol && baked.Destination == c.Destination && baked.Label == c.Label {
			l.baked[i].Mocks = append(baked.Mocks, mock.Name)
			return
		}
	}
	l.baked = append(l.baked, Baked{c, []string{mock.Name}})
}

// movePolls moves a poller's calls that findOwners left with a test, because the
// poller happened to make them while that test ran.
func (l *learner) movePolls(r *round, result *Result) {
	if len(l.set.Background) == 0 || result.Stopped != nil {
		return
	}
	owners := map[*call.Call]*step{}
	for i, s := range r.steps {
		for _, arrival := range r.ledger.Arrivals(s.account) {
			if mock := arrival.Mock; s.behaved() && !s.during(arrival.At) && !late(s.Test, mock) && polledIn(l.set.Background, mock) {
				owners[mock] = nil
				t := &result.Tests[i]
				t.Unmade = slices.DeleteFunc(t.Unmade, func(c report.Call) bool { return c.Mock == mock.Name })
			}
		}
	}
	l.move(r, owners)
}
