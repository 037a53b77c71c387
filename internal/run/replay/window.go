package replay

import (
	"context"
	"slices"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/match/baseline"
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
	"provenflow/internal/store/suite"
)

// After the last test, time is skipped ahead, so that late work and periodic jobs show. Package baseline judges what they do.

const (
	// drain is how long the app is left running in real time, in case one of its timers cannot be skipped.
	drain = 200 * time.Millisecond
	// windowStep is short enough for a server not to take it for a hung worker.
	windowStep = 3 * time.Second
	// A slow machine is further on when the window ends, and a job may come late. So judging looks
	// this far for what else the app does, and the gate for a required call that has not come.
	longestWatch = 5 * time.Minute
)

// window is one round's watch.
type window struct {
	length, beyond time.Duration // beyond is how much longer the first round of judging looks
	skipped        time.Duration
	calls, later   []ledger.Outsider // within its length, and after that
	over           bool
}

func windowOf(set *suite.Set) window {
	if set.Baseline == nil {
		return window{}
	}
	return window{length: set.Baseline.Window}
}

// shortened is the window that ends well before the app exited in this one.
func (w window) shortened() window {
	if w.skipped > w.length+windowStep {
		return window{length: w.length}
	}
	return window{length: max(0, w.skipped/2-windowStep)}
}

// watches reports whether the round has a baseline to learn or to hold the app to.
func (r *round) watches() bool {
	return r.exact() && len(r.real) == 0 && (r.set.Baseline != nil || r.window.length > 0)
}

func habitOf(o ledger.Outsider) learned.Habit {
	if files.IsEffect(o.Kind) { // its content depends on when we looked
		o.Digest = ""
	}
	return o.Habit
}

func (r *round) habits(calls []ledger.Outsider) baseline.Round {
	round := baseline.Round{Tests: len(r.steps)}
	for _, o := range calls {
		round.Calls = append(round.Calls, habitOf(o))
	}
	return round
}

// watch leaves the app idle after the last test.
func (r *round) watch(ctx context.Context, a *app) error {
	if r.opts.NoDrain && !r.watches() || r.slow() {
		a.Settle()
		return r.effects.require(ctx)
	}
	r.time.release()
	r.ledger.Idle()
	if r.apart {
		r.watchPollers(ctx)
		return r.effects.require(ctx)
	}
	began, w := time.Now(), &r.window
	r.watching = r.watches()
	r.skipAhead(ctx, w.length, func() bool { return false })
	if !r.opts.NoDrain {
		sleep(ctx, drain-time.Since(began))
	}
	a.Settle()
	err := r.effects.require(ctx)
	if !r.watching {
		return err
	}
	w.calls = r.ledger.Outsiders()
	if r.mode == ledger.Checking && w.length > 0 {
		r.skipAhead(ctx, longestWatch, func() bool { return len(r.missingHabits(r.ledger.Outsiders())) == 0 })
	} else {
		r.skipAhead(ctx, w.length+w.beyond, func() bool { return false })
	}
	w.later, w.over, r.watching = r.ledger.Outsiders()[len(w.calls):], ctx.Err() == nil, false
	return err
}

func (r *round) skipAhead(ctx context.Context, until time.Duration, done func() bool) {
	for w := &r.window; r.watching && w.skipped < until && ctx.Err() == nil && !done(); {
		step := min(windowStep, until-w.skipped)
		if w.skipped == 0 {
			r.settle(ctx)
		}
		w.skipped += step
		r.time.skip(step)
		r.settle(ctx)
	}
}

// missingHabits lists the calls that the baseline requires, and that this round could have seen but did not.
func (r *round) missingHabits(calls []ledger.Outsider) (missing []*call.Call) {
	for _, h := range baseline.Missing(r.set.Baseline, r.habits(calls)) {
		mock := &call.Call{Protocol: h.Kind, Destination: h.Destination, Request: tree.Obj(tree.Str(h.Label).As("cause"))}
		if at := slices.IndexFunc(r.set.Background, func(mock *call.Call) bool { return mock.Name == h.Mock }); at >= 0 {
			mock = r.set.Background[at]
		} else if h.Mock != "" {
			continue
		}
		if !r.site.Ignore.Covers(mock) && !r.unchecked(mock) {
			missing = append(missing, mock)
		}
	}
	return missing
}

// describeWindow adds to a result what the app has done outside its tests, and the unchanged app does not.
func (r *round) describeWindow(result *Result) {
	w, b := r.window, r.set.Baseline
	if result.Unwatched = !r.watches() || w.length == 0; !r.watches() || r.mode != ledger.Checking {
		return
	}
	if !w.over { // as when the app has exited in it
		w.calls = r.ledger.Outsiders()
	}
	mistimed, seen := baseline.Mistimed(b, r.habits(w.calls)), map[learned.Habit]bool{}
	for _, o := range w.calls {
		h := habitOf(o)
		wrong := h.Mock == "" && !baseline.Allows(b, h) || slices.ContainsFunc(mistimed, func(usual learned.Habit) bool {
			return baseline.Covers(usual, h) && usual.Times != h.Times && h.Times != learned.WithClock
		})
		if h.Digest = ""; wrong && !seen[h] {
			seen[h], r.outside = true, append(r.outside, r.ledger.AsMiss(o))
		}
	}
	result.Unattributed = append(result.Unattributed, r.describeMisses(r.outside)...)
	// A timer that could not be skipped may not have fired.
	if w.over && len(result.Notes.Unfrozen) == 0 {
		result.Unmade = append(result.Unmade, r.describeAll(r.missingHabits(slices.Concat(w.calls, w.later)))...)
	}
}

// learnBaseline takes in what a round of the unchanged app did outside its tests.
func (l *learner) learnBaseline(r *round) {
	w, before := r.window, l.set.Baseline
	if !w.over {
		return
	}
	b := baseline.Learn(before, r.habits(w.calls))
	b = baseline.Join(b, baseline.Learn(nil, r.habits(w.later)))
	b.Window, b.Tests, b.Leaks = w.length, len(r.steps), slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.Leaks, r.leaks))))
	l.set.Baseline = b
	countMatters := slices.ContainsFunc(b.Calls, func(h learned.Habit) bool { return h.Comes == learned.Once })
	if before == nil || before.Window != b.Window || !slices.Equal(before.Calls, b.Calls) || !slices.Equal(before.Leaks, b.Leaks) || countMatters && before.Tests != b.Tests {
		l.changes++
	}
}
