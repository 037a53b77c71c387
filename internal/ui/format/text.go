package format

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"provenflow/internal/model/plain"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/report"
	"provenflow/internal/ui/text"
)

// Text is a run as keploy report prints it.
func Text(results *report.Results) []text.Line {
	v := NewView(results).Grouped()
	v.Passed = nil
	v = v.Within(Limits{Failures: 100, Items: math.MaxInt, Rows: 100, Body: report.MaxValue})
	lines := text.Plain(v.Run+" "+v.Verdict, fmt.Sprintf("%v; %v", v.Tests, v.Calls))
	add := func(texts ...string) { lines = append(lines, text.Plain(texts...)...) }
	if v.Partial != "" {
		add("a partial run: " + v.Partial)
	}
	for _, f := range v.Failures {
		head := text.Line{Label: "FAILED", Rest: strings.TrimRight(fmt.Sprintf("  %v  %s  %v", f.Name, f.Endpoint, f.Class), " "), Severity: event.Failure}
		lines = append(append(lines, text.Line{}, head), text.Evidence(&f.Evidence)...)
	}
	if len(v.Causes) > 0 {
		lines = append(append(lines, text.Line{}), text.Causes(v.Causes)...)
	}
	for _, q := range v.Quarantined {
		lines = append(lines, text.Line{}, text.Line{Label: "QUARANTINED", Rest: fmt.Sprintf("  %v  %s", q.Name, q.Reason), Severity: event.Warn})
		if q.Remedy != "" {
			add("  " + q.Remedy)
		}
	}
	if len(v.Endpoints) > 0 {
		add(endpointTable(v.Endpoints)...)
	}
	if len(v.LeftOut) > 0 {
		add("", "Left out, but in --json: "+strings.Join(v.LeftOut, "; "))
	}
	add("", "As a page: "+filepath.Join(results.Dir, pageFile))
	return lines
}

func endpointTable(endpoints []Endpoint) []string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\ntests\tfailed\tmedian ms\tmax ms\t  endpoint")
	for _, e := range endpoints {
		fmt.Fprintf(table, "\n%d\t%d\t%.2f\t%.2f\t  %s", e.Count, e.Failed, e.MedianMS, e.MaxMS, plain.Safe(e.Name))
	}
	table.Flush()
	return strings.Split(out.String(), "\n")
}
