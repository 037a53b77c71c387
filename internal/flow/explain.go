package flow

import (
	"fmt"
	"strings"

	"provenflow/internal/replay"
	"provenflow/internal/tree"
	"provenflow/verdicts"
)

const (
	// maxShown is how many differences, or calls, of one test are printed.
	maxShown = 20
	// maxValue is how much of a value is printed.
	maxValue = 300
)

// explain shows why a test failed: each differing field with both values, and
// each unanswered call beside the nearest recorded one.
func explain(name string, t replay.TestResult) []string {
	lines := []string{"FAILED  " + name}
	if t.ResponseRight() {
		lines[0] = "HELD  " + name + ": the response is right, but its calls are not"
	}
	if t.Error != "" {
		lines = append(lines, "  "+t.Error)
	}
	return append(append(lines, explainDiffs("  ", t.Diffs)...), explainCalls(t)...)
}

func explainUnowned(set string, result *replay.Result) []string {
	return append([]string{"UNATTRIBUTED  " + set + ": at start-up, or after the last test"},
		explainCalls(replay.TestResult{Misses: result.Unattributed, Unmade: result.Unmade, Missing: result.Missing})...)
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

func explainCalls(t replay.TestResult) (lines []string) {
	for _, m := range t.Misses[:min(len(t.Misses), maxShown)] {
		lines = append(lines, "  unanswered call: "+describe(m.Call))
		switch {
		case m.Nearest == nil:
			lines = append(lines, "    nothing like it was recorded: "+cut(m.Request.String(), maxValue))
		case len(m.Diffs) == 0:
			lines = append(lines, "    one more than was recorded, like "+m.Nearest.Mock)
		default:
			lines = append(lines, fmt.Sprintf("    nearest is %s: %s", m.Nearest.Mock, describe(*m.Nearest)))
			lines = append(lines, explainDiffs("    ", m.Diffs)...)
		}
	}
	for _, c := range t.Unmade[:min(len(t.Unmade), maxShown)] {
		lines = append(lines, fmt.Sprintf("  recorded call never made: %s: %s", c.Mock, describe(c)))
	}
	for _, m := range t.Missing {
		lines = append(lines, fmt.Sprintf("  %s is missing: the mappings name it, but the mocks lack it", m.Name))
	}
	for _, destination := range t.Unreached {
		lines = append(lines, fmt.Sprintf("  mock.real destination %s was never reached: start it", destination))
	}
	for _, c := range t.Lost {
		lines = append(lines, "  lost while recording: "+describe(c))
	}
	return lines
}

func explainDiffs(indent string, diffs []replay.Diff) (lines []string) {
	for _, d := range diffs[:min(len(diffs), maxShown)] {
		want, got := aroundDifference(d.Want, d.Got)
		note := ""
		if d.Reordered {
			note = " (the same items in another order)"
		}
		lines = append(lines, fmt.Sprintf("%s%s: expected %s, got %s%s", indent, cut(d.Path, maxValue), want, got, note))
	}
	if len(diffs) > maxShown {
		lines = append(lines, fmt.Sprintf("%sand %d more fields", indent, len(diffs)-maxShown))
	}
	return lines
}

// aroundDifference writes two values, and of long ones the part where they first differ.
func aroundDifference(want, got tree.Node) (string, string) {
	a, b := want.String(), got.String()
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if skip := same - maxValue/3; skip > 0 && max(len(a), len(b)) > maxValue {
		a, b = "…"+a[skip:], "…"+b[skip:]
	}
	return cut(a, maxValue), cut(b, maxValue)
}

func cut(text string, length int) string {
	if len(text) > length {
		text = text[:length] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

func describe(c replay.Call) string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s to %s", protocolName(c), cut(c.Label, maxValue), c.Destination), " to ")
}

// summarise is a test's failure on one line, without values.
func summarise(t replay.TestResult) string {
	if t.Error != "" {
		return t.Error
	}
	f := faultsOf(t)
	first := func(n int) int { return min(n, 2) }
	calls, mocks := append(f.Unreached, f.Unanswered...), append(f.Missing, f.Unmade...)
	return verdicts.Evidence{Calls: calls[:first(len(calls))], Mocks: mocks[:first(len(mocks))], Diff: f.Diff[:min(len(f.Diff), verdicts.MaxEvidence)]}.String()
}
