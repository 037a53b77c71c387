package order

import (
	"slices"
	"time"
)

// longestLoop is the most calls in the body of a loop whose turns may come in any order.
const longestLoop = 8

// interchanged returns the calls with their live times dealt out anew among those that may stand for each other.
func interchanged(calls []Call, waits Waits) []Call {
	calls = slices.Clone(calls)
	concurrent := len(waits) > 0
	for i := 1; i < len(calls); i++ {
		concurrent = concurrent || overlap(calls[i-1], calls[i])
	}
	if concurrent {
		shareAmongTwins(calls)
		return calls
	}
	var placed []*Call
	for i := range calls {
		if calls[i].placed() {
			placed = append(placed, &calls[i])
		}
	}
	// A loop may lie within another, so each size of body is looked for.
	for body := 1; body <= longestLoop; body++ {
		for start := 0; start+2*body <= len(placed); {
			end := start + body
			for end < len(placed) && placed[end].Shape == placed[end-body].Shape {
				end++
			}
			if end-start >= 2*body {
				sortTurns(placed[start:end], body)
			}
			start = end - body + 1
		}
	}
	return calls
}

// sortTurns puts the turns of a loop into the order in which they came, unless they work on one key.
func sortTurns(loop []*Call, body int) {
	for phase := range body {
		var times [][2]time.Time
		subjects, shared := map[string]bool{}, false
		for i := phase; i < len(loop); i += body {
			c := loop[i]
			times, shared, subjects[c.Subject] = append(times, [2]time.Time{c.Came, c.Answered}), shared || c.Subject != "" && subjects[c.Subject], true
		}
		if shared && body == 1 {
			continue
		}
		slices.SortFunc(times, func(a, b [2]time.Time) int { return a[0].Compare(b[0]) })
		for turn, t := range times {
			loop[phase+turn*body].Came, loop[phase+turn*body].Answered = t[0], t[1]
		}
	}
}

// shareAmongTwins gives calls of one shape the benefit of the doubt, as work that runs side by side takes each other's mocks.
func shareAmongTwins(calls []Call) {
	came, answered := map[string]time.Time{}, map[string]time.Time{}
	for _, c := range calls {
		if c.Came.After(came[c.Shape]) {
			came[c.Shape] = c.Came
		}
		if first, seen := answered[c.Shape]; !c.Came.IsZero() && (!seen || c.Answered.Before(first)) {
			answered[c.Shape] = c.Answered
		}
	}
	for i, c := range calls {
		if !c.Came.IsZero() {
			calls[i].Came, calls[i].Answered = came[c.Shape], answered[c.Shape]
		}
	}
}
