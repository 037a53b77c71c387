package replay

import (
	"fmt"
	"slices"
	"time"

	"provenflow/internal/match/compare"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/store/suite"
)

// Result is what one round came to.
type Result struct {
	Tests []TestResult // all that were not skipped, in order

	// What no test owns. Any of the first three fails the set.
	Unattributed []Miss          // at start-up, or after the last test
	Unmade       []Call          // start-up calls that never came
	Missing      []suite.MockRef // start-up and background mocks that are not there
	Lost         []Call          // capture losses outside every test

	Stopped error // why the round did not reach its end: *Exit, ctx's error, or another cause
	Live    Live
	Baked   []Baked  // from Learn only
	Mended  []string // from Learn only: the tests that pass, or check more, with real secrets alone
	Notes   tap.Notes
	// UncheckedFiles says that the app changed files, and the set is from before such changes were recorded.
	UncheckedFiles bool
}

// Passed reports whether the round reached its end with nothing wrong.
func (r *Result) Passed() bool {
	return r.Stopped == nil && !r.SetFailed() && !slices.ContainsFunc(r.Tests, func(t TestResult) bool { return !t.Passed() })
}

// SetFailed reports whether something went wrong that no test owns.
func (r *Result) SetFailed() bool { return len(r.Unattributed)+len(r.Unmade)+len(r.Missing) > 0 }

// Unowned is what went wrong outside any test, as if it were a test's.
func (r *Result) Unowned() TestResult {
	return TestResult{Misses: r.Unattributed, Unmade: r.Unmade, Missing: r.Missing}
}

// Exit says that the app ended before the round did.
type Exit struct {
	Code int
	Test string // the latest that was sent; empty if the app ended at start-up
}

func (e *Exit) Error() string {
	if e.Test == "" {
		return fmt.Sprintf("the app exited with code %d before the first test", e.Code)
	}
	return fmt.Sprintf("the app exited with code %d during %s", e.Code, e.Test)
}

// TestResult is what one test came to.
type TestResult struct {
	Name     string
	Ran      bool // false if the round stopped before it
	Live     bool // it uses a mock.real destination
	Elapsed  time.Duration
	Error    string           // why there was no response to compare, without values
	Response *trigger.Trigger // its Reply is the live one if that differs, with the recorded value of each variable
	Diffs    []Diff
	Misses   []Miss
	Unmade   []Call // recorded calls that never came, and for which no miss stands
	Answered int    // calls that came as recorded

	Missing   []suite.MockRef
	Lost      []Call   // what its recording lacks, each Label a cause; alone this fails nothing
	Unreached []string // mock.real destinations that it lists, which the run never reached
}

// ResponseRight reports whether the response was the recorded one.
func (t *TestResult) ResponseRight() bool { return t.Ran && t.Error == "" && len(t.Diffs) == 0 }

// OnlyResponseWrong reports whether another response came, after the recorded calls.
func (t *TestResult) OnlyResponseWrong() bool {
	return t.Response != nil && t.Response.Summary().Outcome != trigger.Unanswered && t.callsRight()
}

func (t *TestResult) callsRight() bool {
	return len(t.Misses)+len(t.Unmade)+len(t.Missing)+len(t.Unreached) == 0
}

// Passed reports whether the response and the calls were the recorded ones.
func (t *TestResult) Passed() bool {
	return t.ResponseRight() && t.callsRight()
}

// Call describes a call. Only Request holds values.
type Call struct {
	Mock        string // its name, if it was recorded
	Protocol    string
	Destination string
	Label       string
	Request     tree.Node
}

// Miss is a call that had no recorded answer.
type Miss struct {
	Call
	Nearest *Call  // the recorded call most like it, if there is any
	Diffs   []Diff // from Nearest; none if it is one more than was recorded
	Changed bool   // it was made in place of Nearest, rather than besides it
	Instead bool   // the same, but perhaps with another key
}

// Diff is a field that differs.
type Diff struct {
	compare.Diff
	Field string // Path without values
}

// Baked is the mocks of one recurring call that moved to the background scope.
type Baked struct {
	Call
	Mocks []string
}
