package replay

import (
	"context"
	"slices"
	"time"

	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/store/suite"
)

// conditions are how a round differs from the gate on purpose, so that judging meets what CI will.
type conditions struct {
	shift     time.Duration // of the wall clock, which shows every time that the app reads from it
	apart     bool          // time passes after each test, which shows its late work, the pollers and the caches
	leap      time.Duration // of the clocks while the app works, which shows what it measures
	elsewhere bool          // see launch.Elsewhere
}

// The rounds that Learn begins with. The first shift is too small to make anything expire, and has half a second in it so that rounding shows.
var (
	apart = conditions{shift: 1500 * time.Millisecond, apart: true}
	slow  = conditions{shift: 20 * time.Second, leap: slowStep}
	// This follows if a test went another way in the slow round, as when a cache expires whose reads were never recorded.
	gentle    = conditions{leap: slowStep / 5}
	elsewhere = conditions{elsewhere: true}
)

func (c conditions) String() string {
	switch {
	case c.apart:
		return "apart"
	case c == gentle:
		return "a little slow"
	case c.slow():
		return "slow"
	case c.elsewhere:
		return "elsewhere"
	case c.shift != 0:
		return "with a shifted clock"
	}
	return "as recorded"
}

func (c conditions) slow() bool { return c.leap > 0 }

// exact reports whether the round keeps the recording's time. Only then must a sound test pass; the others give evidence alone.
func (c conditions) exact() bool { return c.shift == 0 && !c.apart && !c.slow() }

const (
	// The slow round's app takes slowStart longer to start, and its wall clock gains on the
	// recording by slowDrift with each test, up to mostDrift in all. That shows uptimes and ages.
	slowStart, slowDrift, mostDrift = 11500 * time.Millisecond, 7 * time.Second, 25 * time.Second
	slowSlack                       = slowStart + mostDrift + 3*slowReadings*slowStep
)

func (r *round) shiftOf(index int) time.Duration {
	if r.conditions != slow {
		return r.shift
	}
	return r.shift + slowStart + time.Duration(index)*min(slowDrift, mostDrift/time.Duration(len(r.steps)))
}

// letPass lets time pass that the recording does not have, in two steps, as one timer may set another.
// Where a live service would feel that, it only lets the app come to rest.
func (r *round) letPass(ctx context.Context, d time.Duration) {
	const steps = 2
	r.settle(ctx)
	for i := 0; i < steps && !r.sendsLive(); i++ {
		r.time.age(d / steps)
		r.settle(ctx)
	}
}

func (r *round) sendsLive() bool { return r.live.Any() && !r.opts.Spare }

// watchPollers ends the round apart. It lasts until any poller that the recording has seen comes twice.
func (r *round) watchPollers(ctx context.Context) {
	last := r.withStartup()[len(r.steps)]
	recorded := max(last.End().Sub(r.startup.Start()), lateBound)
	if r.sendsLive() {
		if hasLateCalls(r.set) {
			sleep(ctx, min(2*recorded, lateBound))
		}
		return
	}
	if len(r.startup.Mocks) > 0 { // a poller may have made its one call then
		recorded = max(recorded, longestPeriod)
	}
	if hasLateCalls(r.set) || len(r.startup.Mocks) > 0 || slices.ContainsFunc(r.ledger.Sightings(), isIdle) {
		const mostWatched = 10 * time.Minute
		for left := min(2*recorded+lateBound, mostWatched); left > 0 && ctx.Err() == nil; left -= 2 * lateBound {
			r.letPass(ctx, 2*lateBound)
		}
	}
}

func isIdle(s ledger.Sighting) bool { return s.Idle }

func hasLateCalls(set *suite.Set) bool {
	return slices.ContainsFunc(append([]*suite.Test{startupOf(set)}, set.Tests...), func(t *suite.Test) bool {
		return slices.ContainsFunc(t.Mocks, func(mock *call.Call) bool { return late(t, mock) })
	})
}
