package report

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"text/tabwriter"

	"provenflow/internal/model/plain"
)

const (
	// maxShown is how many differences, or calls, of one test are printed.
	maxShown = 20
	// MaxValue is how much of a value is printed.
	MaxValue = 300
)

// Lines is the view as keploy report prints it.
func (v View) Lines() []string {
	v.Passed = nil
	v = v.Within(Limits{Failures: 100, Items: math.MaxInt, Rows: 100, Body: MaxValue})
	lines := []string{fmt.Sprintf("%s %s", v.Run, v.Verdict), fmt.Sprintf("%v; %v", v.Tests, v.Calls)}
	if v.Partial != "" {
		lines = append(lines, "a partial run: "+v.Partial)
	}
	for _, f := range v.Failures {
		lines = append(lines, "", strings.TrimSpace(fmt.Sprintf("FAILED  %v  %s  %v", f.Name, f.Endpoint, f.Class)))
		lines = append(lines, f.Lines()...)
	}
	for _, q := range v.Quarantined {
		lines = append(lines, "", fmt.Sprintf("QUARANTINED  %v  %s", q.Name, q.Reason))
		if q.Remedy != "" {
			lines = append(lines, "  "+q.Remedy)
		}
	}
	if len(v.Endpoints) > 0 {
		lines = append(lines, endpointTable(v.Endpoints)...)
	}
	if len(v.LeftOut) > 0 {
		lines = append(lines, "", "Left out, but in --json: "+strings.Join(v.LeftOut, "; "))
	}
	return lines
}

// Lines shows each differing field with both values, and each unanswered call beside the nearest recorded one.
func (e *Evidence) Lines() (lines []string) {
	if e.Error != "" {
		lines = append(lines, "  "+e.Error)
	}
	lines = append(lines, diffLines("  ", e.Diffs)...)
	for _, m := range e.Unanswered[:min(len(e.Unanswered), maxShown)] {
		lines = append(lines, "  unanswered call: "+m.Label)
		switch {
		case m.Nearest == nil:
			lines = append(lines, "    nothing like it was recorded: "+plain.Cut(string(m.Request), MaxValue))
		case len(m.Diffs) == 0:
			lines = append(lines, "    one more than was recorded, like "+m.Nearest.Mock)
		default:
			lines = append(append(lines, fmt.Sprintf("    nearest is %s: %s", m.Nearest.Mock, m.Nearest.Label)), diffLines("    ", m.Diffs)...)
		}
	}
	for _, c := range e.Unmade[:min(len(e.Unmade), maxShown)] {
		lines = append(lines, fmt.Sprintf("  recorded call never made: %s: %s", c.Mock, c.Label))
	}
	for _, mock := range e.Missing {
		lines = append(lines, fmt.Sprintf("  %s is missing: the mappings name it, but the mocks lack it", mock))
	}
	for _, destination := range e.Unreached {
		lines = append(lines, fmt.Sprintf("  mock.real destination %s was never reached: start it", destination))
	}
	for _, loss := range e.Lost {
		lines = append(lines, "  lost while recording: "+loss)
	}
	return lines
}

func diffLines(indent string, diffs []Diff) (lines []string) {
	for _, d := range diffs[:min(len(diffs), maxShown)] {
		line := fmt.Sprintf("%s%s: expected %s, got %s", indent, plain.Cut(d.Path, MaxValue), cmp.Or(d.Expected, "(absent)"), cmp.Or(d.Actual, "(absent)"))
		if d.Reordered {
			line += " (the same items in another order)"
		}
		lines = append(lines, line)
	}
	if len(diffs) > maxShown {
		lines = append(lines, fmt.Sprintf("%sand %d more fields", indent, len(diffs)-maxShown))
	}
	return lines
}

func endpointTable(endpoints []Endpoint) []string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\ntests\tfailed\tmedian ms\tmax ms\t  endpoint")
	for _, e := range endpoints {
		fmt.Fprintf(table, "\n%d\t%d\t%.2f\t%.2f\t  %s", e.Count, e.Failed, e.MedianMS, e.MaxMS, plain.Safe(e.Name))
	}
	table.Flush()
	return strings.Split(text.String(), "\n")
}
