// Package judge turns the rounds of a replay into a verdict on each test: kept,
// or quarantined with a reason. It is a pure function of values without any
// recorded data in them, so rounds can be saved and judged again.
//
// A Case is one full round and the confirming rounds so far. A test that fails in any of them is
// quarantined and left out of the next, and rounds go on until the last one is clean.
package judge

import (
	"slices"

	"provenflow/verdicts"
)

// Round is one replay of one set.
type Round struct {
	Tests       []Test          `json:"tests"`             // those that ran, unless in Passed
	Passed      []string        `json:"passed,omitempty"`  // those of which there is no more to say
	Unowned     Faults          `json:"unowned,omitzero"`  // what went wrong outside every test
	Stopped     string          `json:"stopped,omitempty"` // why it could not finish
	Lost        []verdicts.Call `json:"lost,omitempty"`    // capture losses outside every test
	WithoutReal bool            `json:"sparing,omitempty"` // it left out the tests that call a mock.real destination
	Learned     bool            `json:"learned,omitempty"` // it changed a test, which only later rounds can confirm
}

// Test is how one test fared in a round.
type Test struct {
	Name string `json:"name"`
	Faults
	Lost []verdicts.Call `json:"lost,omitempty"` // what its recording lacks; no fault by itself
	// The full round starts the app several times. These say that the test also passed, or failed only in a copy of the project.
	Flipped   bool `json:"flipped,omitempty"`
	Elsewhere bool `json:"elsewhere,omitempty"`
}

// Faults is all that can go wrong. The zero value is a pass.
type Faults struct {
	Unanswered []verdicts.Call `json:"unanswered,omitempty"`
	Unmade     []verdicts.Mock `json:"unmade,omitempty"`
	Missing    []verdicts.Mock `json:"missing,omitempty"`   // named by the mappings, but not there
	Unreached  []verdicts.Call `json:"unreached,omitempty"` // mock.real destinations
	Nearest    []verdicts.Mock `json:"nearest,omitempty"`   // to the unanswered calls
	Diff       []string        `json:"diff,omitempty"`      // paths, in the response or in a call
	Reordered  bool            `json:"reordered,omitempty"` // one of them is an array in another order
}

// Any reports whether anything went wrong.
func (f Faults) Any() bool {
	return len(f.Unanswered)+len(f.Unmade)+len(f.Missing)+len(f.Unreached)+len(f.Diff) > 0
}

// Clean reports whether the round finished with no fault.
func (r Round) Clean() bool {
	return r.Stopped == "" && !r.Unowned.Any() && !slices.ContainsFunc(r.Tests, func(t Test) bool { return t.Any() })
}

func (f Faults) evidence(lost []verdicts.Call) verdicts.Evidence {
	return verdicts.Evidence{
		Calls: firstFew(slices.Concat(f.Unreached, lost, f.Unanswered)),
		Mocks: firstFew(slices.Concat(f.Missing, f.Nearest, f.Unmade)),
		Diff:  firstFew(f.Diff),
	}
}

func firstFew[T comparable](all []T) (few []T) {
	for _, item := range all {
		if len(few) < verdicts.MaxEvidence && !slices.Contains(few, item) {
			few = append(few, item)
		}
	}
	return few
}

// reason names the cause that the others most likely follow from.
func (t Test) reason(passedBefore bool) verdicts.Reason {
	switch {
	case len(t.Missing) > 0:
		return verdicts.MockMissing
	case len(t.Unreached) > 0:
		return verdicts.RealNotReached
	case len(t.Lost) > 0:
		return verdicts.CaptureIncomplete
	case t.Elsewhere:
		return verdicts.MachineDependent
	case t.Reordered:
		return verdicts.UnstableOrder
	case passedBefore || t.Flipped:
		return verdicts.Flipped
	case len(t.Unanswered) > 0 && t.Unanswered[0].Phase == verdicts.BodyMismatch:
		return verdicts.RequestChanged
	case len(t.Unanswered) > 0:
		return verdicts.UnmockedCall
	case len(t.Unmade) > 0:
		return verdicts.UnconsumedMock
	}
	return verdicts.ReplayOnly
}
