package event

import "provenflow/internal/store/report"

// Change is what became of a test.
type Change string

// The changes.
const (
	Added      Change = "added"
	AddedLogin Change = "added_login" // as it makes the token that other new tests send
	Rerecorded Change = "replaced"
	Accepted   Change = "accepted"
	Updated    Change = "updated"
	Differs    Change = "differs" // its response, which is not written
	Deleted    Change = "deleted"
	Lifted     Change = "lifted"   // its quarantine, as it passes
	Pruned     Change = "pruned"   // its quarantine, as the test is gone
	Restored   Change = "restored" // it is no longer obsolete
)

// Field is a value that differs between two versions of a test. It is empty on a side that lacks it.
type Field struct{ Path, Before, After string }

// TestDiff is a test that was Added, Updated or Deleted since a commit.
type TestDiff struct {
	Name     string // SET/TEST, or SET for its start-up calls
	Endpoint string // report.OutsideTests for those
	Change   Change
	Fields   []Field
}

// The events of changing a suite.
type (
	// TestChanged is a change to one test, or to its quarantine.
	TestChanged struct {
		Set, Test string
		Change    Change
		Fields    []Field // if it was Accepted or Updated
	}
	// CauseAccepted is a change that these tests now expect.
	CauseAccepted struct{ report.Cause }
	// CauseLeft is one that accept could not take in these tests.
	CauseLeft struct{ report.Cause }
	// NoiseAdded lists the fields that a test no longer compares.
	NoiseAdded struct {
		Set, Test string
		Paths     []string
	}
	// Quarantined is a test that a person quarantined, in the file at Path.
	Quarantined struct{ Set, Test, Reason, Path string }
	// MarkedObsolete is the same for a test that no longer says what the app should do.
	MarkedObsolete struct{ Set, Test, Path string }
	// SetDeleted is a set whose folder was removed.
	SetDeleted struct{ Dir string }
	// Duplicate is a test with the shape of another, which Of names as SET/TEST.
	Duplicate struct {
		Set, Test, Of string
		Fate          Fate
	}
	// DuplicateKept is one that stays since another test needs it or, if NeededBy is the test itself, since it fails.
	DuplicateKept struct{ Set, Test, NeededBy string }
	// ShapeKnown is a new request that record --smart leaves out.
	ShapeKnown struct {
		Endpoint string
		Status   int
	}
	// Deduplicated ends dedup.
	Deduplicated struct {
		Duplicates, Tests int
		Removed           bool
		Next              string // removes them
	}
	// Diff is how the suite differs from a commit.
	Diff struct {
		Ref      string
		Tests    []TestDiff
		Settings []string // the files that differ too
	}
	// MocksCopied is an upload or a download. Hash is empty for a set with no mocks.
	MocksCopied struct {
		Set, Hash, To string
		SecretFile    string // where the upload of a set that Keploy recorded put its secrets
	}
	// MockPatched is a mock that was replaced and uploaded.
	MockPatched struct{ Set, Mock, Hash, Registry string }
	// RegistryFileRemoved is a file of mocks that no set named.
	RegistryFileRemoved struct{ Path string }
	// RegistryPruned counts those.
	RegistryPruned struct {
		Dir   string
		Files int
	}
	// SecretsImported names the sets that an imported key opens.
	SecretsImported struct{ Sets []string }
	// ConfigWritten is a new test config.
	ConfigWritten struct{ Path, Next string }
	// ConfigValid is a test config that compiles, with what it checks of a response.
	ConfigValid struct{ Name, Checks string }
)

// Fate is what becomes of a Duplicate.
type Fate string

// The fates.
const (
	Listed  Fate = "duplicate"
	Removed Fate = "removed"
	Skipped Fate = "skipped" // it was never part of the suite
)

func (CauseAccepted) Severity() Severity       { return Success }
func (CauseLeft) Severity() Severity           { return Failure }
func (NoiseAdded) Severity() Severity          { return Info }
func (Quarantined) Severity() Severity         { return Warn }
func (MarkedObsolete) Severity() Severity      { return Warn }
func (SetDeleted) Severity() Severity          { return Info }
func (Duplicate) Severity() Severity           { return Info }
func (DuplicateKept) Severity() Severity       { return Info }
func (ShapeKnown) Severity() Severity          { return Info }
func (Deduplicated) Severity() Severity        { return Info }
func (Diff) Severity() Severity                { return Info }
func (MocksCopied) Severity() Severity         { return Info }
func (MockPatched) Severity() Severity         { return Info }
func (RegistryFileRemoved) Severity() Severity { return Info }
func (RegistryPruned) Severity() Severity      { return Info }
func (SecretsImported) Severity() Severity     { return Success }
func (ConfigWritten) Severity() Severity       { return Info }
func (ConfigValid) Severity() Severity         { return Success }

func (e TestChanged) Severity() Severity {
	if e.Change == Lifted || e.Change == Restored {
		return Success
	}
	return Info
}
