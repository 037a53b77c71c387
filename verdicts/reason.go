package verdicts

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Reason says why a test is quarantined. One that this version does not know
// applies like any other.
type Reason struct {
	Class string `yaml:"class"`
	Name  string `yaml:"reason"`
}

// The reasons that the judge gives.
var (
	UnmockedCall         = Reason{"keploy", "unmocked_call"}
	UnconsumedMock       = Reason{"keploy", "unconsumed_mock"}
	MockMissing          = Reason{"keploy", "mock_missing"}
	CaptureIncomplete    = Reason{"keploy", "capture_incomplete"}
	SetFailed            = Reason{"keploy", "set_failed"}
	SetCaptureIncomplete = Reason{"keploy", "set_capture_incomplete"}
	RealNotReached       = Reason{"app-infra", "real_not_reached"}
	MachineDependent     = Reason{"app-infra", "machine_dependent"}
	ReplayOnly           = Reason{"flaky", "replay_only"}
	Flipped              = Reason{"flaky", "flipped"}
	RequestChanged       = Reason{"flaky", "request_changed"}
	UnstableOrder        = Reason{"flaky", "unstable_order"}
)

// MaxManual is the most bytes in a reason that a person gives.
const MaxManual = 200

const manualClass = "manual"

// Manual returns the reason for a test that a person quarantines.
func Manual(text string) (Reason, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return Reason{}, errors.New("is required: say why the test should not run")
	case len(text) > MaxManual:
		return Reason{}, fmt.Errorf("has %d bytes, and at most %d fit", len(text), MaxManual)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, breaksLine):
		return Reason{}, errors.New("must be one line of plain text")
	}
	return Reason{manualClass, strings.TrimSpace(text)}, nil
}

func breaksLine(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }

func (r Reason) String() string { return r.Class + "/" + r.Name }

// Remedy is the way out of quarantine: something to do, and then a command.
type Remedy struct {
	For     string // the reason, or the class, that it serves
	Advice  string
	Record  bool   // the command records again; otherwise it judges again
	Command string // for the caller to fill in, since it depends on how the app is run
}

func (r Remedy) String() string {
	return fmt.Sprintf("remedy for %s: %s → %s", r.For, r.Advice, r.Command)
}

var remedies = map[Reason]Remedy{
	UnmockedCall:         {Record: true, Advice: "the app made a call that was not recorded; make it call the same way each time, or list the destination under mock.real (a file, under files.ignore), then record again"},
	UnconsumedMock:       {Record: true, Advice: "a recorded call was never made; start the app from the same state each time, then record again"},
	MockMissing:          {Record: true, Advice: "mappings.yaml names a mock that is not there; restore the set's files from git, or record again"},
	CaptureIncomplete:    {Record: true, Advice: "traffic could not be captured whole; list its destination under mock.real in keploy.yml, then record again"},
	SetFailed:            {Record: true, Advice: "the app made an unrecorded call at start-up or between tests; make that call the same each time, or list its destination under mock.real (a file, under files.ignore), then record again"},
	SetCaptureIncomplete: {Record: true, Advice: "traffic outside any test could not be captured; list its destination under mock.real in keploy.yml, then record again"},
	RealNotReached:       {Advice: "start the mock.real destination, here and in CI, then judge again"},
	MachineDependent:     {Advice: "it passes here but not in a fresh clone, which has another path, home folder, host name, commit and file times; mark the field with keploy noise, then judge again"},
	ReplayOnly:           {Advice: "the response differs although every call was answered; make it repeatable, or mark the field with keploy noise, then judge again"},
	Flipped:              {Advice: "the result changes from run to run; remove the race or the randomness, then judge again"},
	RequestChanged:       {Advice: "a field of a call changes from run to run; mark it with keploy noise (MOCK.PATH), or make it as it was recorded, then judge again"},
	UnstableOrder:        {Record: true, Advice: "a list or the calls change their order, which only a new recording learns; record again"},
}

// Remedy returns what to do about the reason.
func (r Reason) Remedy() Remedy {
	remedy, known := remedies[r]
	if !known {
		return Remedy{For: r.Class, Advice: "once the cause is fixed, judge again"}
	}
	remedy.For = r.String()
	return remedy
}
