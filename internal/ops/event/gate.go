package event

import (
	"provenflow/gate"
	"provenflow/internal/store/report"
	"provenflow/verdicts"
)

// The events of a gate run. Judging shares some.
type (
	// ConfigInUse is a test config other than the standard one, with the caveat that the run's record gets.
	ConfigInUse struct{ Name, Caveat string }
	// ShardPlanned says how many of the suite's sets a shard runs.
	ShardPlanned struct {
		Shard    gate.Shard
		Sets, Of int
	}
	// Quarantines lists the tests that a gate run skips or, after Judged, those of that set.
	Quarantines struct {
		Tests    []Quarantine
		Remedies []verdicts.Remedy
		Skipped  bool // by this run
	}
	// VerdictsUnreadable is a verdicts.yaml that quarantines nothing until it is mended.
	VerdictsUnreadable struct{ Cause string }
	// StaleQuarantine is a test that runs, since it changed after it was quarantined.
	StaleQuarantine struct{ Set, Test string }
	// Unjudged is a set that the gate runs although it was never judged.
	Unjudged struct{ Set, Next string }
	// NothingToRun is a set of which CI runs no test.
	NothingToRun struct {
		Set    string
		Judged bool // just now
	}
	// WritesUnchecked counts a set's writes to files whose content is not compared.
	WritesUnchecked struct {
		Set    string
		Writes int
	}
	// ExtraReads counts the known database reads that a set's tests made once more, and names the first.
	ExtraReads struct {
		Set, Test, Call string
		Reads           int
	}
	// FilesUnchecked is a set that was recorded before changes to files were, and whose app makes some.
	FilesUnchecked struct{ Set string }
	// CopyOutdated is a stored database whose schema is older than the one on the disk.
	CopyOutdated struct{ Set, File, Next string }
	// RanAnyway is a quarantined test under --all.
	RanAnyway struct {
		Quarantine
		Passed bool
	}
	// TestFailed is a failed test or, if Test is report.OutsideTests, the calls that no test owns.
	TestFailed struct {
		Set, Test     string
		ResponseRight bool // only its calls are wrong
		Evidence      *report.Evidence
		Grouped       bool // the run ends with its causes, which show the statements
	}
	// Causes are the changes behind a run's failures.
	Causes struct{ Causes []report.Cause }
	// MoreCalls is a test that makes more calls than it did, the most of its endpoint.
	MoreCalls struct {
		Set, Test, Endpoint string
		Calls, Recorded     int
	}
	// TestMissing is a test that the mappings name, and that has no file in Dir.
	TestMissing struct{ Set, Test, Dir string }
	// SetIncomplete follows a set's TestMissing events. Next deletes those tests.
	SetIncomplete struct{ Set, Next string }
	// SetUnreadable is a set that could not be loaded.
	SetUnreadable struct{ Set, Cause string }
	// SetStopped is a set whose run ended with tests left.
	SetStopped struct {
		Set, Cause string
		Left       int
	}
	// SetEnded counts a set's tests.
	SetEnded struct{ gate.SetRun }
	// Goal is the percentage of responses that were right, and the one that the test config wants.
	Goal struct{ Reached, Wanted float64 }
	// PageWritten is the HTML report of a run with failures.
	PageWritten struct{ Path string }
	// GateFailed is why the run is red.
	GateFailed struct{ Cause string }
)

// Run is the record of a gate run, gathered from its events. Each report format renders it.
type Run struct {
	*report.Results
	Ended    bool                // false in the record that is written before the first test
	Thin     string              // why test.minKept fails the run, if it does
	Failures map[[2]string]Event // the event behind each failed outcome, by set and name
}

func (ConfigInUse) Severity() Severity        { return Warn }
func (ShardPlanned) Severity() Severity       { return Info }
func (Quarantines) Severity() Severity        { return Warn }
func (VerdictsUnreadable) Severity() Severity { return Failure }
func (StaleQuarantine) Severity() Severity    { return Warn }
func (Unjudged) Severity() Severity           { return Warn }
func (NothingToRun) Severity() Severity       { return Warn }
func (WritesUnchecked) Severity() Severity    { return Warn }
func (ExtraReads) Severity() Severity         { return Info }
func (FilesUnchecked) Severity() Severity     { return Warn }
func (CopyOutdated) Severity() Severity       { return Warn }
func (RanAnyway) Severity() Severity          { return Info }
func (TestFailed) Severity() Severity         { return Failure }
func (Causes) Severity() Severity             { return Failure }
func (MoreCalls) Severity() Severity          { return Warn }
func (TestMissing) Severity() Severity        { return Failure }
func (SetIncomplete) Severity() Severity      { return Failure }
func (SetUnreadable) Severity() Severity      { return Failure }
func (SetStopped) Severity() Severity         { return Failure }
func (SetEnded) Severity() Severity           { return Summary }
func (Goal) Severity() Severity               { return Info }
func (PageWritten) Severity() Severity        { return Info }
func (GateFailed) Severity() Severity         { return Failure }
