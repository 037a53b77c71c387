// Package order holds a test's calls to the order in which the app made them one after another.
//
// Each call waits for one earlier call, and so for all that this waits for. Unless judging has seen otherwise,
// that is the call before it. The response counts as a call. It is out of order if it comes before one that it
// waits for has been answered, and either of the two is an effect.
package order

import (
	"iter"
	"time"
)

// Call is one of a test's calls, or its response.
type Call struct {
	Name string

	// As recorded:
	At, End                 time.Time
	Connection, Transaction int    // 0 for none
	Shape                   string // is equal for calls that differ only in values
	Subject                 string // the one key that it names, if that is not a table
	Effect, Response        bool

	// In this round:
	Came, Answered time.Time // zero if it did not come in its test
	LiveConnection int
	Free           bool // it has no place of its own, as a cached read has none
	InJob          bool // it may be a worker's, so it is held only to its own transaction
}

// Waits has, for each call that does not wait for the one before it, the one that it does wait for, or "".
type Waits map[string]string

// Violation is a call that came too soon, with the one that it should have waited for.
type Violation struct {
	Call, Before string
	Overlapped   bool // it came after the other, but before that was answered
}

// A call after the response is taken to be set off by a timer if it follows a pause of afterResponse, or of afterLateCall.
const afterResponse, afterLateCall = 5 * time.Millisecond, 50 * time.Millisecond

const none = -1

// parents gives each call the index of the one that it waits for.
func parents(calls []Call, waits Waits) []int {
	parent, index := make([]int, len(calls)), make(map[string]int, len(calls))
	previous, responded := none, false
	for i, c := range calls {
		name, listed := waits[c.Name]
		at, known := index[name]
		switch {
		case listed && known:
			parent[i] = at
		case listed, responded && followsPause(calls[i-1], c):
			parent[i] = none
		default:
			parent[i] = previous
		}
		if responded = responded || c.Response; !c.Response {
			previous, index[c.Name] = i, i
		}
	}
	return parent
}

func followsPause(before, c Call) bool {
	pause := c.At.Sub(before.End)
	return !sameTransaction(before, c) && (pause > afterLateCall || before.Response && pause > afterResponse)
}

func sameTransaction(a, b Call) bool { return a.Transaction != 0 && a.Transaction == b.Transaction }

// overlap reports whether b was recorded while a was waiting for its reply on another connection.
func overlap(a, b Call) bool { return a.Connection != b.Connection && a.End.After(b.At) }

func (c Call) placed() bool { return !c.Free && !c.Came.IsZero() }

func binds(a, b Call) bool {
	return a.placed() && b.placed() && (a.Effect || b.Effect) && !overlap(a, b) && (!a.InJob && !b.InJob || sameTransaction(a, b))
}

// Check finds the first violation among calls, which are in recorded order.
func Check(calls []Call, waits Waits) (v Violation, found bool) {
	calls, parent := interchanged(calls, waits), parents(calls, waits)
	for b, a := range violations(calls, parent) {
		return Violation{calls[b].Name, calls[a].Name, calls[b].Came.After(calls[a].Came)}, true
	}
	return v, false
}

// violations yields each call that came too soon, with the earliest that it overtook.
func violations(calls []Call, parent []int) iter.Seq2[int, int] {
	return func(yield func(b, a int) bool) {
		settled := make([]time.Time, len(calls)) // when a call and all that it waits for had been answered
		for b, c := range calls {
			if settled[b] = c.Answered; parent[b] != none && settled[parent[b]].After(c.Answered) {
				settled[b] = settled[parent[b]]
			}
			overtaken := none
			for a := parent[b]; c.placed() && a != none && settled[a].After(c.Came); a = parent[a] {
				if calls[a].Answered.After(c.Came) && binds(calls[a], c) {
					overtaken = a
				}
			}
			if overtaken != none && !yield(b, overtaken) {
				return
			}
		}
	}
}
