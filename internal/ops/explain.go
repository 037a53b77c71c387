package ops

import (
	"fmt"
	"strings"

	"provenflow/internal/model/plain"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
	"provenflow/internal/wire/protocols"
	"provenflow/verdicts"
)

const maxValue = report.MaxValue

// explain shows why a test failed: each differing field with both values, and
// each unanswered call beside the nearest recorded one.
func explain(name string, t replay.TestResult) []string {
	lines := []string{"FAILED  " + name}
	if t.ResponseRight() {
		lines[0] = "HELD  " + name + ": the response is right, but its calls are not"
	}
	return append(lines, reportEvidence(t, "").Lines()...)
}

func explainUnowned(set string, result *replay.Result) []string {
	return append([]string{"UNATTRIBUTED  " + set + ": at start-up, or after the last test"},
		unownedEvidence(result).Lines()...)
}

// explainAll is for --debug, which shows the failures behind a quarantine.
func explainAll(set string, result *replay.Result) (lines []string) {
	for _, t := range result.Tests {
		if t.Ran && !t.Passed() {
			lines = append(lines, explain(set+"/"+t.Name, t)...)
		}
	}
	if result.SetFailed() {
		lines = append(lines, explainUnowned(set, result)...)
	}
	for i := range lines {
		lines[i] = "debug: " + lines[i]
	}
	return lines
}

// aroundDifference writes two values, and of long ones the part where they first differ.
func aroundDifference(a, b string) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if skip := same - maxValue/3; skip > 0 && max(len(a), len(b)) > maxValue {
		a, b = "…"+a[skip:], "…"+b[skip:]
	}
	return plain.Cut(a, maxValue), plain.Cut(b, maxValue)
}

func describe(c replay.Call) string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s to %s", protocols.All.Title(c.Protocol), plain.Cut(c.Label, maxValue), c.Destination), " to ")
}

// summarise is a test's failure on one line, without values.
func summarise(t replay.TestResult) string {
	if t.Error != "" {
		return t.Error
	}
	f := faultsOf(t)
	calls, mocks := append(f.Unreached, f.Unanswered...), append(f.Missing, f.Unmade...)
	return verdicts.Evidence{Calls: calls[:min(len(calls), 2)], Mocks: mocks[:min(len(mocks), 2)], Diff: f.Diff[:min(len(f.Diff), verdicts.MaxEvidence)]}.String()
}
