package replay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/match/derive"
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/wire/protocols"
	"provenflow/urlshape"
)

// Some regressions show only in a second request: an id that is no longer new, or a connection that is not given back.
// So when nothing builds on them any more, a few tests are sent again. One that the app now takes another way proves nothing.

func (r *round) resend(ctx context.Context, a *app) {
	var steps []*step
	for i, s := range r.steps {
		changesFiles := slices.ContainsFunc(s.Mocks, func(mock *call.Call) bool { return files.IsEffect(mock.Protocol) })
		if r.counts(s) && s.sameStatus() && !r.overlaps(i) && !s.pushes && !changesFiles {
			steps = append(steps, s)
		}
	}
	if !r.exact() || len(r.real) > 0 || slices.ContainsFunc(r.steps, func(s *step) bool { return s.stopping != nil }) {
		return
	}
	r.over = true
	r.effects.setIdle(false)
	lastUsers := r.lastUsers(a)
	for _, s := range steps {
		if !r.checkFresh(ctx, a, s) {
			return
		}
	}
	for _, s := range steps {
		for _, destination := range lastUsers[s] {
			if !r.checkLeak(ctx, a, s, destination) {
				return
			}
		}
	}
	if r.repeatFor > 0 {
		r.repeat(ctx, a, steps)
	}
}

// sendOnceMore returns the step of that request. A timeout of 0 is the usual one.
func (r *round) sendOnceMore(ctx context.Context, a *app, s *step, timeout time.Duration) *step {
	again := &step{Test: s.Test, recorded: s.recorded, second: s.second, timeout: timeout}
	sender, err := a.senders.Ready(ctx, s.Trigger)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		again.failure = err.Error()
		return again
	}
	again.recorded.Rules = slices.Concat(s.Learned, s.account.Scope.Learned(), s.reordered)
	again.account = r.ledger.Again(s.account, r.session.Scope(again.recorded, 0))
	r.open(ctx, again, 0)
	r.send(ctx, again, sender)
	return again
}

func (r *round) wentAsRecorded(s *step) bool { return s.sameStatus() && !r.ledger.HasMisses(s.account) }

func resendTimeout(s *step) time.Duration { return 2*time.Second + 2*s.Trigger.Took.Round(time.Second) }

// A value has become a constant if it is the same in so many requests in a row. One in an unchanged app was new each time.
const sameInARow = 8

// isDrawn reports whether a rule is for a value that is too long to come out the same by chance.
func isDrawn(rule learned.Rule) bool {
	const shortest = 16
	return (rule.Form == learned.UUID || rule.Form == learned.Hex || rule.Form == learned.Token) && len(rule.Value) >= shortest
}

// proposeFresh marks the values that only one test generates. Where two do, they already have to differ.
func (l *learner) proposeFresh(r *round) {
	type place struct{ message, at string }
	type user struct {
		*step
		learned.Check
	}
	users := map[place][]user{}
	var places []place
	for _, s := range r.steps {
		for _, rule := range s.Learned {
			if !isDrawn(rule) || !r.counts(s) {
				continue
			}
			p := place{s.Trigger.Summary().Endpoint, derive.AnyItem(rule.At)}
			if at := slices.IndexFunc(s.Mocks, func(mock *call.Call) bool { return mock.Name == rule.In }); at >= 0 {
				p.message += " " + protocols.All.Label(s.Mocks[at])
			} else if strings.HasPrefix(rule.At, "header.") {
				p.message = ""
			}
			places, users[p] = append(places, p), append(users[p], user{s, learned.Check{In: rule.In, At: p.at, Is: learned.Fresh}})
		}
	}
	for _, p := range places {
		u := users[p][0]
		if others := slices.ContainsFunc(users[p], func(other user) bool { return other.step != u.step }); others || len(r.real) > 0 || p.at != urlshape.FieldPath(p.at) {
			continue
		}
		if !slices.Contains(u.Checks, u.Check) && !slices.ContainsFunc(u.Mocks, func(mock *call.Call) bool {
			return files.IsEffect(mock.Protocol) || mock.Name == u.In && late(u.Test, mock)
		}) {
			u.Checks = append(slices.Clip(u.Checks), u.Check)
			l.markChanged(u.step)
		}
	}
}

// checkFresh reports whether the app still answers.
func (r *round) checkFresh(ctx context.Context, a *app, s *step) bool {
	stale := slices.DeleteFunc(slices.Clone(s.Checks), func(c learned.Check) bool { return c.Is != learned.Fresh || s.ignores(c) })
	if len(stale) == 0 || !s.responseRight() || !r.wentAsRecorded(s) {
		return true
	}
	values := func(c learned.Check) (live []string) {
		for _, rule := range s.Learned {
			if isDrawn(rule) && rule.In == c.In && derive.AnyItem(rule.At) == c.At {
				live = append(live, r.ledger.Live(rule.Value))
			}
		}
		return live
	}
	// Other calls may well be lacking, as a worker's are.
	isChecked := func(mock *call.Call) bool {
		return slices.ContainsFunc(stale, func(c learned.Check) bool { return c.In == mock.Name })
	}
	first := map[learned.Check][]string{}
	for _, c := range stale {
		first[c] = values(c)
	}
	for sent := 1; len(stale) > 0 && sent < sameInARow; sent++ {
		again := r.sendOnceMore(ctx, a, s, resendTimeout(s))
		if r.settle(ctx); !again.responseRight() || !r.wentAsRecorded(again) || slices.ContainsFunc(r.ledger.Unmade(again.account), isChecked) {
			s.doubted = append(s.doubted, stale...)
			return !again.hung
		}
		stale = slices.DeleteFunc(stale, func(c learned.Check) bool {
			return !slices.ContainsFunc(values(c), func(value string) bool { return slices.Contains(first[c], value) })
		})
		if r.mode != ledger.Checking {
			break
		}
	}
	s.broken = append(s.broken, stale...)
	return true
}

// lastUsers has, for each step, the destinations of the open connections that no later step has used.
func (r *round) lastUsers(a *app) map[*step][]string {
	users, seen := map[*step][]string{}, map[int]bool{}
	for i := len(r.steps) - 1; i >= 0 && r.watches(); i-- {
		s := r.steps[i]
		for _, arrival := range r.ledger.Arrivals(s.account) {
			to := arrival.Mock.Destination
			if !seen[arrival.Connection] && a.IsOpen(arrival.Connection) && !slices.Contains(users[s], to) {
				users[s] = append(users[s], to)
			}
			seen[arrival.Connection] = true
		}
	}
	return users
}

// leakSize is more than a pool deals out in turn before it comes back to the first. An app
// that closes its connections itself does so before it has as many as collected.
const leakSize, collected = 32, 3

// checkLeak sends a step until it takes no new connection. It reports whether the app still answers.
func (r *round) checkLeak(ctx context.Context, a *app, s *step, destination string) bool {
	if slices.Contains(r.leaks, destination) || r.set.Baseline != nil && slices.Contains(r.set.Baseline.Leaks, destination) {
		return true
	}
	freed := func(mock *call.Call) bool {
		return mock.Destination == destination && s.recorded.Noise.Covers(mock.Name+"."+learned.Connection, tree.Node{})
	}
	if !s.responseRight() || !r.wentAsRecorded(s) || len(r.ledger.Unmade(s.account)) > 0 || slices.ContainsFunc(s.Mocks, freed) {
		return true
	}
	var taken []int
	takes := func(s *step) (called, tookNew bool) {
		for _, arrival := range r.ledger.Arrivals(s.account) {
			if arrival.Mock.Destination != destination || arrival.At.IsZero() {
				continue
			}
			if called = true; !slices.Contains(taken, arrival.Connection) && a.IsOpen(arrival.Connection) {
				taken, tookNew = append(taken, arrival.Connection), true
			}
		}
		return called, tookNew
	}
	takes(s)
	for sent := 0; sent < leakSize; sent++ {
		again := r.sendOnceMore(ctx, a, s, resendTimeout(s))
		if r.settle(ctx); again.account == nil {
			return false
		}
		called, tookNew := takes(again)
		// An empty pool makes the app wait, or fail before its first call.
		drained := again.hung && !r.time.busy() || again.response != nil && again.response.Summary().Outcome == trigger.Failed && !again.sameStatus()
		switch closed := slices.ContainsFunc(taken, func(connection int) bool { return !a.IsOpen(connection) }); {
		case drained && sent > 0 && !called && !r.ledger.HasMisses(again.account):
			r.leaks, s.leaked = append(r.leaks, destination), destination
			return false
		case closed && sent >= collected: // by the garbage collector, which may come later in another run
			r.leaks = append(r.leaks, destination)
			return true
		case closed || !tookNew || !r.wentAsRecorded(again):
			return !again.hung
		}
	}
	r.leaks, s.leaked = append(r.leaks, destination), destination
	return true
}
