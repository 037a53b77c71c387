// Package event lists all that an operation can report while it works.
//
// An event is a plain value that holds data, such as a set, a test and a count, and no secret. Package
// ui/text puts it into words. Two field names recur: Cause is the text of an error, and Next is a
// command that mends or continues the work, ready to paste into a shell.
//
// To add an event, declare it here with its severity, and give it a case in ui/text.
package event

import (
	"time"

	"provenflow/gate"
)

// Event is something that happened in an operation.
type Event interface{ Severity() Severity }

// Severity says how an event bears on the outcome.
type Severity int

// The severities.
const (
	Info    Severity = iota
	Summary          // totals, whether good or bad
	Success
	Warn
	Failure
)

// Notice is an event that has no data.
type Notice string

// The notices.
const (
	SlowToListen        Notice = "slow_to_listen"
	NothingToResume     Notice = "nothing_to_resume"
	VerdictsIgnored     Notice = "verdicts_ignored"      // KEPLOY_PROVEN is 0
	SerialForReal       Notice = "serial_for_real"       // --parallel is ignored because of mock.real
	SerialForContainers Notice = "serial_for_containers" // or because the app is in a container
)

// The events of any operation, and of running the app.
type (
	// Warning is a problem that does not stop the work, and about which there is only a message.
	Warning struct{ Message string }
	// Next ends an operation with where the suite stands.
	Next struct{ gate.Block }
	// ServiceChosen names the Compose service that was taken for the app.
	ServiceChosen struct{ Service string }
	// OwnListener is an address that is not mocked, since the app itself listens there.
	OwnListener struct{ Address string }
	// Ignored is calls that belong to no test, and are not compared.
	Ignored struct{ What, Destination string }
	// Unfrozen is a program whose clock could not be set.
	Unfrozen struct{ Cause string }
	// AppOutput is the end of what the app printed, where that may explain a failure.
	AppOutput struct {
		Lines []string
		Log   string // the file that has all of it
	}
	// RoundStarted comes before each replay of a set.
	RoundStarted struct {
		Set, Round string
		At         time.Time
	}
	// Progress comes for each test that a round sends.
	Progress struct {
		Set, Round  string
		Sent, Total int
	}
	// RoundFailures are those of a round that is not the gate. They explain a quarantine.
	RoundFailures struct{ Tests []TestFailed }
	// RealCalls comes before a round that calls mock.real destinations.
	RealCalls struct {
		Work, Round  string
		Destinations []string
		Startup      bool // the app's start-up calls them
		Tests        int  // so do this many tests
		Times        int  // how often Work expects to; 0 for a round beyond that
	}
)

func (Notice) Severity() Severity        { return Info }
func (Warning) Severity() Severity       { return Warn }
func (ServiceChosen) Severity() Severity { return Info }
func (OwnListener) Severity() Severity   { return Info }
func (Ignored) Severity() Severity       { return Info }
func (Unfrozen) Severity() Severity      { return Warn }
func (AppOutput) Severity() Severity     { return Info }
func (RoundStarted) Severity() Severity  { return Info }
func (Progress) Severity() Severity      { return Info }
func (RoundFailures) Severity() Severity { return Info }
func (RealCalls) Severity() Severity     { return Warn }

func (n Next) Severity() Severity {
	if n.Green() {
		return Success
	} else if n.Phase == gate.VerifiedRed || n.Phase == gate.VerifiedEmpty {
		return Failure
	}
	return Info
}
