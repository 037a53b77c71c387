package event

import "provenflow/verdicts"

// The events of recording.
type (
	// RealConfigured warns, before a recording, that judging will call the mock.real destinations.
	RealConfigured struct{ Destinations []string }
	// Listening says that the app takes the requests that are to be recorded.
	Listening struct{ Port int }
	// TestRecorded is a request that became a test.
	TestRecorded struct {
		Test, Request string // Request has no values
		Status        int
	}
	// Recorded is a whole recording, before it is judged.
	Recorded struct {
		Dir   string
		Tests int
	}
	// NothingRecorded is a recording that ended with no test.
	NothingRecorded struct{ Cause, Advice string }
	// TrafficLost is traffic that could not be captured whole. Test, or Set too, is empty if it belongs to none.
	TrafficLost struct{ Set, Test, Cause string }
	// Masked names the fields that were masked, that secrets.public exempts, and that look personal but were not masked.
	Masked struct{ Masked, Public, Personal []string }
	// FilesStored lists the app's files that go into git with a set.
	FilesStored struct {
		Files []File
		Index string // the file that lists them all
	}
	// FileNotCommitted is a file of the app that the tests start from, and that a clone will lack.
	FileNotCommitted struct{ File, Cause string }
	// JudgingOff is a recording that the user asked, with Option, not to judge.
	JudgingOff struct{ Option, Next string }
	// LeftoverRemoved is a set that a killed recording left. From is the set that it was to replace, if any.
	LeftoverRemoved struct{ Set, From, Next string }
	// Resending starts record --from.
	Resending struct {
		Set      string
		Requests int
		Mocked   bool // all but its databases
	}
	// Resetting comes before record.reset runs.
	Resetting struct{ Command string }
	// Refreshed says how a new recording differs from the old one.
	Refreshed struct {
		Set                                                string
		Unchanged, Responses                               int // the tests whose responses are the same, and the others
		Changed, Added, Dropped, OtherValues, OtherReplies []Statement
		Proven                                             int // accepted calls that a database has now seen
		More                                               []MoreCalls
	}
	// Written is a set that has taken in a refresh.
	Written struct{ Set, Next string }
	// NotRefreshed is a set that a refresh left as it was.
	NotRefreshed struct{ Set, Cause string }
	// WhollyReplaced says why a new recording is not taken in change by change.
	WhollyReplaced struct{ Set, Cause string }
	// OtherRequests counts those that other clients sent during record --from.
	OtherRequests struct{ Requests int }
	// StatusChanged is a test that got another status or redirect when it was sent again.
	StatusChanged struct{ Set, Test, Change string }
	// Replaced ends a record --from that succeeded.
	Replaced struct {
		Set, Next string
		Tests     int
	}
	// NotReplaced is a set that did not take in a new recording.
	NotReplaced struct {
		Set, Cause string
		KeptApart  bool // the recording stays as a set of its own
	}
)

// Statement is a call, however many tests make it. SQL is empty for another protocol.
type Statement struct{ Title, SQL string }

// File is a file of the app.
type File struct {
	Name  string
	Bytes int
}

// The events of judging.
type (
	// Baked is a recurring call whose mocks moved to the background scope.
	Baked struct {
		Set, Call string
		Mocks     int
	}
	// SetFailed is a call outside any test that went wrong.
	SetFailed struct {
		Set      string
		Evidence verdicts.Evidence
		Red      bool   // CI would be red whatever is quarantined
		Next     string // only if the call writes a file, which files.ignore can then list
	}
	// Judged is the verdict on a set, and what became of its verdicts.yaml at Path.
	Judged struct {
		Set, Path   string
		Replayable  int
		Quarantined []Quarantine
		Change      verdicts.Change
	}
	// NotJudged is a set on which there is no verdict.
	NotJudged struct {
		Set, Cause, Next string
		Resumable        bool // it is a new recording, which Next judges
	}
	// NotWritten is a verdict that could not be saved. Path is empty if Cause names the file.
	NotWritten struct{ Path, Cause string }
	// QuarantineSuggested is a test that fails test --judge, and is not quarantined.
	QuarantineSuggested struct {
		Quarantine
		Next string
	}
)

// Quarantine is a test with its entry in verdicts.yaml.
type Quarantine struct {
	Set, Test string
	Entry     verdicts.Entry
}

func (RealConfigured) Severity() Severity      { return Warn }
func (Listening) Severity() Severity           { return Info }
func (TestRecorded) Severity() Severity        { return Info }
func (Recorded) Severity() Severity            { return Success }
func (NothingRecorded) Severity() Severity     { return Failure }
func (TrafficLost) Severity() Severity         { return Warn }
func (Masked) Severity() Severity              { return Info }
func (FilesStored) Severity() Severity         { return Info }
func (FileNotCommitted) Severity() Severity    { return Failure }
func (JudgingOff) Severity() Severity          { return Info }
func (LeftoverRemoved) Severity() Severity     { return Warn }
func (Resending) Severity() Severity           { return Info }
func (Resetting) Severity() Severity           { return Info }
func (Refreshed) Severity() Severity           { return Summary }
func (Written) Severity() Severity             { return Success }
func (NotRefreshed) Severity() Severity        { return Failure }
func (WhollyReplaced) Severity() Severity      { return Info }
func (OtherRequests) Severity() Severity       { return Warn }
func (StatusChanged) Severity() Severity       { return Warn }
func (Replaced) Severity() Severity            { return Info }
func (NotReplaced) Severity() Severity         { return Failure }
func (Baked) Severity() Severity               { return Info }
func (SetFailed) Severity() Severity           { return Failure }
func (Judged) Severity() Severity              { return Success }
func (NotJudged) Severity() Severity           { return Failure }
func (NotWritten) Severity() Severity          { return Failure }
func (QuarantineSuggested) Severity() Severity { return Warn }
