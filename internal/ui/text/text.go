// Package text puts events into words, as the lines that docs/flow.md describes.
//
// The terminal, the answers of MCP tools and JUnit's failure details all show these lines. The files
// follow those of ops/event, with one case for each event.
package text

import (
	"fmt"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/ops/event"
	"provenflow/verdicts"
)

// Line is one line of output. Rest may hold any bytes from an app or a file, so a renderer must escape it.
type Line struct {
	Label    string // its start, which a terminal colours by Severity
	Rest     string
	Severity event.Severity
}

func (l Line) String() string { return l.Label + l.Rest }

// Plain returns a line with no label for each string.
func Plain(texts ...string) (lines []Line) {
	for _, text := range texts {
		lines = append(lines, Line{Rest: text})
	}
	return lines
}

func say(format string, args ...any) []Line { return Plain(fmt.Sprintf(format, args...)) }

func labelled(label, format string, args ...any) []Line {
	return []Line{{Label: label, Rest: "  " + fmt.Sprintf(format, args...)}}
}

// Verbosity says which of the frequent events are shown.
type Verbosity struct {
	Requests bool // each request, as it is recorded
	Debug    bool // that too, each round, and the failures behind a quarantine
}

// Lines returns an event's lines, or none if it is not shown.
func (v Verbosity) Lines(e event.Event) (lines []Line) {
	switch e := e.(type) {
	case event.Progress: // only a terminal can show it
	case event.TestRecorded:
		if v.Requests || v.Debug {
			lines = say("  %s  %s  %d", e.Test, e.Request, e.Status)
		}
	case event.RoundStarted:
		if v.Debug {
			lines = say("debug: %s %s: %s", e.At.Format("15:04:05.000"), e.Set, e.Round)
		}
	case event.RoundFailures:
		for i := 0; v.Debug && i < len(e.Tests); i++ {
			for _, line := range gateRun(e.Tests[i]) {
				lines = append(lines, Line{Rest: "debug: " + line.String()})
			}
		}
	case event.Next:
		lines = append(Plain(""), Block(e.Block)...)
	default:
		lines = slices.Concat(general(e), recording(e), judging(e), gateRun(e), curating(e))
		for i := range lines {
			lines[i].Severity = e.Severity()
		}
	}
	return lines
}

var notices = map[event.Notice][]Line{
	event.SlowToListen:        say("The app has not listened on a TCP port yet. Ctrl+C gives up."),
	event.NothingToResume:     say("No recording is waiting to be judged."),
	event.VerdictsIgnored:     say("KEPLOY_PROVEN=0: %s is ignored, so every test runs, and the run is never verified_green", verdicts.FileName),
	event.SerialForReal:       labelled("NOTE", "the sets run one at a time, as they would share what mock.real lists"),
	event.SerialForContainers: labelled("NOTE", "the sets run one at a time, as their containers would share names"),
}

func general(e event.Event) (lines []Line) {
	switch e := e.(type) {
	case event.Notice:
		return notices[e]
	case event.Warning:
		return labelled("WARNING", "%s", e.Message)
	case event.ServiceChosen:
		return say("The app is the service %s; --container-name names another.", e.Service)
	case event.OwnListener:
		return labelled("LIVE", "%s is the app's own listener, so it is not mocked", e.Address)
	case event.Ignored:
		return labelled("IGNORED", "%s%s: never compared, and a replay sends none of it out", e.What, when(e.Destination != "" && !strings.Contains(e.What, e.Destination), " at "+e.Destination))
	case event.Unfrozen:
		return labelled("UNFROZEN", "%s", e.Cause)
	case event.AppOutput:
		lines = say("  the app's last output (all of it is in %s):", e.Log)
		for _, line := range e.Lines {
			lines = append(lines, Line{Rest: "  | " + line})
		}
	case event.RealCalls:
		return realCalls(e)
	}
	return lines
}

func realCalls(e event.RealCalls) []Line {
	var senders []string
	if e.Startup {
		senders = append(senders, "the app's start-up")
	}
	if e.Tests > 0 {
		senders = append(senders, gate.Count(e.Tests, "test"))
	}
	where, sends := strings.Join(e.Destinations, ", "), e.Work+" sends the calls of "+strings.Join(senders, " and ")
	switch e.Times {
	case 0:
		return labelled("REAL", "%s: %s once more (%s)", where, sends, e.Round)
	case 1:
		return labelled("REAL", "%s stays live (mock.real): %s 1 time, on the real clock", where, sends)
	}
	return labelled("REAL", "%s stays live (mock.real): %s up to %d times, on the real clock, and says so before any more", where, sends, e.Times)
}

// when returns text if it applies.
func when(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}
