package replay

import (
	"context"
	"slices"
	"time"

	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// A recording gives each call to the test that was running, which is wrong for
// an earlier test's late work and for a poller. findOwners replays the set at
// another pace: a late call keeps its distance to the test that set it off, and
// a poller goes on when the app is left idle.

func hasLateCalls(set *suite.Set) bool {
	return slices.ContainsFunc(append([]*suite.Test{startupOf(set)}, set.Tests...), func(t *suite.Test) bool {
		return slices.ContainsFunc(t.Mocks, func(mock *call.Call) bool { return late(t, mock) })
	})
}

// everyMock returns what a watching round answers at any time. Only the first of a
// kind, from inside and outside requests, are searched for one that is merely alike.
func everyMock(set *suite.Set) (searched, spare []*call.Call) {
	const most = 50
	type kind struct {
		protocol, destination, key string
		late                       bool
	}
	seen := map[kind]int{}
	for _, t := range slices.Concat([]*suite.Test{startupOf(set), {Mocks: set.Background}}, set.Tests) {
		for _, mock := range t.Mocks {
			if mock.Role != call.Owned {
				continue
			}
			k := kind{mock.Protocol, mock.Destination, mock.Key, late(t, mock)}
			if seen[k]++; seen[k] <= most {
				searched = append(searched, mock)
			} else {
				spare = append(spare, mock)
			}
		}
	}
	return searched, spare
}

// sawMisplacedCalls reports whether a call seems to have come outside the test that owns it, or not at all.
func (r *round) sawMisplacedCalls() bool {
	steps := r.withStartup()
	return slices.ContainsFunc(steps, func(s *step) bool { return s.responseRight() && len(s.account.Unmade()) > 0 }) ||
		missesLikeAMock(steps, r.ledger.Unowned())
}

// missesLikeAMock reports whether a miss is like a call that some step owns. Past the
// first few, each is held against its neighbours alone, or the time would be quadratic.
func missesLikeAMock(steps []*step, unowned []ledger.Miss) bool {
	const firstFew, neighbours = 50, 10
	examined := 0
	anyAlike := func(misses []ledger.Miss, at int) bool {
		owners := steps
		if examined >= firstFew {
			owners = steps[max(0, at-neighbours):min(len(steps), at+neighbours+1)]
		}
		examined += len(misses)
		return slices.ContainsFunc(misses, func(m ledger.Miss) bool {
			return slices.ContainsFunc(owners, func(s *step) bool { return alikeIn(s.Mocks, &m.Call) })
		})
	}
	for i, s := range steps {
		if anyAlike(s.account.Misses, i) {
			return true
		}
	}
	return anyAlike(unowned, len(steps)-1)
}

func (r *round) withStartup() []*step { return append([]*step{r.startup}, r.steps...) }

func alikeIn(mocks []*call.Call, c *call.Call) bool {
	return slices.ContainsFunc(mocks, func(mock *call.Call) bool { return mock.Role == call.Owned && ledger.Alike(protocols.All, mock, c) })
}

// polledIn is alikeIn for a call that came outside its request, and so may be a poller's with another count.
func polledIn(polls []*call.Call, c *call.Call) bool {
	return slices.ContainsFunc(polls, func(poll *call.Call) bool { return ledger.Counts(protocols.All, poll, c) })
}

// during reports whether a call came while the step's request was open.
func (s *step) during(arrival time.Time) bool {
	return !arrival.Before(s.account.Opened) && !arrival.After(s.account.Ended)
}

func (l *learner) findOwners(ctx context.Context) {
	r := &round{set: l.set, opts: l.opts, learning: true, watching: true}
	r.pause = r.otherPace()
	var idleFrom time.Time
	r.afterLast = func(ctx context.Context) {
		lateWork, cancel := context.WithTimeout(ctx, r.longestDelay()+shortGrace)
		defer cancel()
		r.ledger.Await(lateWork, endOfTime, ledger.LateBound, false)
		idleFrom = time.Now()
		sleep(ctx, r.longestPeriod()*5/4)
	}
	if result := r.play(ctx); result.Stopped != nil {
		return
	}
	steps := r.withStartup()
	recurring, neverMade := r.recurring(idleFrom), r.neverMade()
	owners := map[*call.Call]*step{} // nil for the background
	for i, s := range steps {
		for _, arrival := range r.ledger.Arrivals(s.account) {
			// A slow poller that counts may have been seen a few times, with other numbers.
			isAmong := alikeIn
			if s == r.startup || late(s.Test, arrival.Mock) {
				isAmong = polledIn
			}
			switch mock := arrival.Mock; {
			case s.during(arrival.At) && !late(s.Test, mock):
			case polledIn(recurring, mock), arrival.At.IsZero() && s.behaved() && isAmong(neverMade, mock):
				owners[mock] = nil
			case !arrival.At.IsZero():
				owners[mock] = likeliestOwner(steps[:i+1], arrival)
			}
		}
	}
	for _, poll := range recurring {
		for _, mock := range ticks(steps, poll) {
			owners[mock] = nil
		}
	}
	l.move(r, owners)
	for _, mock := range recurring {
		if !alikeIn(l.set.Background, mock) {
			l.toBackground(r, mock) // it stays its owner's too
		}
	}
}

// longestDelay bounds how long after the last test a recorded call can still come.
func (r *round) longestDelay() (delay time.Duration) {
	for _, s := range r.withStartup() {
		if n := len(s.Mocks); n > 0 {
			delay = max(delay, s.Mocks[n-1].At.Sub(r.startup.End()))
		}
	}
	return min(delay, ledger.LateBound)
}

// recurring returns one mock for each call that came with the app left idle.
func (r *round) recurring(idleFrom time.Time) (mocks []*call.Call) {
	arrivals := r.ledger.Repeats()
	for _, s := range r.withStartup() {
		arrivals = append(arrivals, r.ledger.Arrivals(s.account)...)
	}
	for _, arrival := range arrivals {
		if arrival.At.After(idleFrom) && !alikeIn(mocks, arrival.Mock) {
			mocks = append(mocks, arrival.Mock)
		}
	}
	return mocks
}

// neverMade returns one mock for each call that was recorded outside every request
// and never came, as a slow poller's does.
func (r *round) neverMade() (mocks []*call.Call) {
	for _, s := range r.withStartup() {
		for _, mock := range s.account.Unmade() {
			if (s == r.startup || late(s.Test, mock)) && s.behaved() && !alikeIn(mocks, mock) {
				mocks = append(mocks, mock)
			}
		}
	}
	return mocks
}

func (s *step) behaved() bool { return s.responseRight() && len(s.account.Misses) == 0 }
