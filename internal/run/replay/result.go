package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"provenflow/internal/model/trigger"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
)

// Result is what one round came to.
type Result struct {
	Tests []TestResult // all that were not skipped, in order

	// What no test owns. Any of the first three fails the set.
	Unattributed []report.Miss   // at start-up, or after the last test
	Unmade       []report.Call   // start-up calls that never came
	Missing      []suite.MockRef // start-up and background mocks that are not there
	Lost         []report.Call   // capture losses outside every test
	Changes      []report.Change // from Run only: what is behind those

	Stopped error // why the round did not reach its end: *Exit, ctx's error, or another cause
	Live    Live
	Baked   []Baked  // from Learn only
	Mended  []string // from Learn only: the tests that pass, or check more, with real secrets alone
	Notes   tap.Notes
	// NotElsewhere, from Learn only, is why the round elsewhere counts for nothing.
	NotElsewhere string
	// Learned, from Confirm only, says that a test has changed. Those whose failure that may explain are left out.
	Learned bool
	// FormOnly counts the derived values and credentials whose keys or inputs were not at hand, and Unset names the settings among those.
	FormOnly int
	Unset    []string
	// Unproven counts the mocks that no dependency has seen.
	Unproven int
	// Unwatched says that no time was skipped after the last test.
	Unwatched bool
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
	return TestResult{Name: report.OutsideTests, Misses: r.Unattributed, Unmade: r.Unmade, Missing: r.Missing, Changes: r.Changes}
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
	Name           string
	Ran            bool // false if the round stopped before it
	Live           bool // it uses a mock.real destination
	Elapsed        time.Duration
	Error          string           // why there was no response to compare, without values
	Response       *trigger.Trigger // its Reply is the live one if that differs, with the recorded value of each variable
	Diffs          []report.Diff
	Misses         []report.Miss
	Unmade         []report.Call   // recorded calls that never came, and for which no miss stands
	Answered       int             // calls that came as recorded
	Extra          []report.Call   // known database reads that it made once more, which fail nothing
	Changes        []report.Change // from Run only: why it failed
	Made, Recorded int             // calls

	// From Learn only: it has passed too, or fails only as CI would meet the app.
	Flipped, Elsewhere bool

	Missing   []suite.MockRef
	Lost      []report.Call // what its recording lacks, each Label a cause; alone this fails nothing
	Unreached []string      // mock.real destinations that it lists, which the run never reached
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

// Evidence is why a test failed, from a result that Run or Learn returned.
func (t *TestResult) Evidence() *report.Evidence {
	e := &report.Evidence{Class: t.class(), Error: t.Error, Diffs: t.Diffs, Unanswered: t.Misses, Unmade: t.Unmade, Unreached: t.Unreached}
	for _, m := range t.Missing {
		e.Missing = append(e.Missing, m.Name)
	}
	for _, c := range t.Lost {
		e.Lost = append(e.Lost, Title(c.Protocol, c.Label, c.Destination))
	}
	if t.Response != nil {
		e.Response = report.NewResponse(t.Response.Reply)
	}
	return e
}

// class goes by the first miss: later ones, such as a rollback, follow from it.
func (t *TestResult) class() report.Class {
	changesShape := func(d report.Diff) bool { // false for a list that only grew or shrank
		return d.Want.Kind != d.Got.Kind && (d.Want.Exists() && d.Got.Exists() || !strings.HasSuffix(d.Path, "]"))
	}
	switch {
	case len(t.Misses) > 0 && !t.Misses[0].Instead:
		return report.NewCall
	case len(t.Misses) == 0 && t.Error != "":
		return report.NoResponse
	case !t.callsRight():
		return report.MockDrift
	case slices.ContainsFunc(t.Diffs, changesShape):
		return report.ShapeDrift
	}
	return report.ValueDrift
}

// Baked is the mocks of one recurring call that moved to the background scope.
type Baked struct {
	report.Call
	Mocks []string
}
