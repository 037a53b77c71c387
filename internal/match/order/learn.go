package order

import (
	"maps"
	"slices"
	"time"
)

// Discover finds what each call waits for, from a round that held back every reply until the app was at rest,
// and then gave out the latest in recorded order. A call then comes right after the reply that it needs.
func Discover(calls []Call) Waits {
	if _, overtakes := Check(calls, nil); !overtakes && !anyOverlapped(calls) {
		return nil
	}
	waits, parent := Waits{}, parents(calls, nil)
	response := slices.IndexFunc(calls, func(c Call) bool { return c.Response })
	for b, c := range calls {
		if c.Came.IsZero() || parent[b] == none {
			continue
		}
		usual := parent[b]
		for usual != none && calls[usual].Came.IsZero() {
			usual = parent[usual]
		}
		cause := lastAnswered(calls, b)
		// One that comes after a later call's reply, or by itself after the response, was set off by a timer.
		if cause > b || cause != none && b < response && calls[cause].Answered.Before(calls[response].Came) && c.Came.Sub(calls[response].Came) > afterResponse {
			cause = none
		}
		if cause != usual {
			waits[c.Name] = nameOf(calls, cause)
		}
	}
	return waits
}

// anyOverlapped reports whether two calls were waiting for their replies at once.
func anyOverlapped(calls []Call) bool {
	var answered time.Time
	for _, c := range slices.SortedFunc(slices.Values(calls), func(a, b Call) int { return a.Came.Compare(b.Came) }) {
		if c.Came.Before(answered) {
			return true
		}
		answered = c.Answered
	}
	return false
}

// lastAnswered is the call whose reply was the latest before another came.
func lastAnswered(calls []Call, other int) int {
	last, before := none, calls[other].Came
	for i, c := range calls {
		if i != other && !c.Response && !c.Came.IsZero() && !c.Answered.After(before) && (last == none || c.Answered.After(calls[last].Answered)) {
			last = i
		}
	}
	return last
}

func nameOf(calls []Call, i int) string {
	if i == none {
		return ""
	}
	return calls[i].Name
}

// Loosen returns waits under which the calls of a round of the unchanged app are in order.
func Loosen(calls []Call, waits Waits) Waits {
	loosened, parent := Waits{}, parents(calls, waits)
	maps.Copy(loosened, waits)
	for b, a := range violations(interchanged(calls, waits), parent) {
		// Calls that took turns on one connection are in a map's order, which any of those between may change too.
		first := b
		if calls[b].LiveConnection == calls[a].LiveConnection {
			first = a + 1
		}
		for i := first; i <= b; i++ {
			if parent[i] >= a && !calls[i].Response || i == b {
				parent[i] = parent[a]
				loosened[calls[i].Name] = nameOf(calls, parent[a])
			}
		}
	}
	return loosened
}
