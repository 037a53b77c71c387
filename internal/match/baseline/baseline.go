// Package baseline learns what an app does outside its tests, and holds later rounds to that.
package baseline

import (
	"slices"
	"time"

	"provenflow/internal/model/learned"
)

// Window is long enough for a job that runs each minute.
const Window = 65 * time.Second

// Round has each call that came outside the tests, as a learned.Habit with no Comes.
type Round struct {
	Calls []learned.Habit
	Tests int
}

// mostDigests is how many different requests with one label are told apart.
const mostDigests = 8

func identity(h learned.Habit) learned.Habit {
	h.Comes, h.Times = "", ""
	return h
}

func anyDigest(h learned.Habit) learned.Habit {
	h.Digest = ""
	return identity(h)
}

// Covers reports whether a call is an occurrence of a habit.
func Covers(h, c learned.Habit) bool {
	return identity(h) == identity(c) || identity(h) == anyDigest(c)
}

func (r Round) occurrences(h learned.Habit) (times []int) {
	for _, c := range r.Calls {
		if Covers(h, c) {
			times = append(times, strictness(c.Times))
		}
	}
	slices.Sort(times)
	return times
}

func strictness(t learned.Times) int { return slices.Index(learned.TimesByStrictness, t) }

// Learn returns the baseline after one more round of the unchanged app. before is nil for the first.
func Learn(before *learned.Baseline, r Round) *learned.Baseline {
	b := learned.Baseline{Window: Window}
	if before != nil {
		b = *before
	}
	b.Calls, b.Tests = slices.Clone(b.Calls), r.Tests
	for _, c := range r.Calls {
		if slices.ContainsFunc(b.Calls, func(h learned.Habit) bool { return Covers(h, c) }) {
			continue
		}
		sameLabel := func(h learned.Habit) bool { return anyDigest(h) == anyDigest(c) }
		others := slices.DeleteFunc(slices.Clone(b.Calls), func(h learned.Habit) bool { return !sameLabel(h) })
		switch c = identity(c); {
		case len(others) >= mostDigests || len(others) > 0 && before != nil:
			c.Digest, c.Comes = "", others[0].Comes
			b.Calls = slices.DeleteFunc(b.Calls, sameLabel)
		case before == nil:
			c.Comes = learned.Repeatedly
		default:
			c.Comes = learned.Sometimes
		}
		b.Calls = append(b.Calls, c)
	}
	for i := range b.Calls {
		h := &b.Calls[i]
		times := r.occurrences(*h)
		if len(times) == 0 {
			h.Comes = learned.Sometimes
			continue
		}
		if len(times) == 1 && h.Comes == learned.Repeatedly {
			h.Comes = learned.Once
		}
		// A few occurrences may have read the clock just before it was set, so the gate goes by half of them, and this by more.
		h.Times = learned.TimesByStrictness[max(strictness(h.Times), times[len(times)*3/4])]
	}
	return &b
}

// Join returns the baseline for a set that takes in tests from a later recording.
func Join(own, later *learned.Baseline) *learned.Baseline {
	if own == nil || later == nil {
		return own
	}
	b := *own
	b.Window, b.Tests, b.Calls = min(own.Window, later.Window), 0, slices.Clone(own.Calls)
	for _, c := range later.Calls {
		if c.Comes = learned.Sometimes; c.Mock == "" && !slices.ContainsFunc(b.Calls, func(h learned.Habit) bool { return Covers(h, c) }) {
			b.Calls = append(b.Calls, c)
		}
	}
	b.Leaks = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.Leaks, later.Leaks))))
	return &b
}

// Allows reports whether the unchanged app makes a call.
func Allows(b *learned.Baseline, c learned.Habit) bool {
	return b != nil && slices.ContainsFunc(b.Calls, func(h learned.Habit) bool { return Covers(h, c) })
}

// Missing lists the required calls that a round lacks.
func Missing(b *learned.Baseline, r Round) []learned.Habit {
	return slices.DeleteFunc(slices.Clone(b.Calls), func(h learned.Habit) bool {
		return h.Comes == learned.Sometimes || h.Comes == learned.Once && r.Tests != b.Tests || len(r.occurrences(h)) > 0
	})
}

// Mistimed lists the calls whose times were not as the unchanged app's are.
func Mistimed(b *learned.Baseline, r Round) []learned.Habit {
	return slices.DeleteFunc(slices.Clone(b.Calls), func(h learned.Habit) bool {
		times := r.occurrences(h)
		return len(times) == 0 || times[(len(times)-1)/2] <= strictness(h.Times)
	})
}
