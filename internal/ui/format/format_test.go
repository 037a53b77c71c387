package format

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"provenflow/gate"
	"provenflow/internal/host/env"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/report"
	"provenflow/internal/ui/text"
)

// manyResults has tests on as many endpoints, of which the first few fail in many long fields.
func manyResults(tests, failing int) *report.Results {
	set := report.Set{Name: "test-set-0"}
	for i := range tests {
		o := report.Outcome{Name: fmt.Sprint("get-", i), Endpoint: fmt.Sprint("GET /", i), Elapsed: time.Millisecond, Answered: 2}
		if i < failing {
			o.Failure, o.Evidence = "differs", &report.Evidence{Class: report.ValueDrift}
			for range 30 {
				o.Evidence.Diffs = append(o.Evidence.Diffs, report.Diff{Path: "body.x", Expected: "1", Actual: report.Value(strings.Repeat("'", report.MaxValue))})
			}
		}
		set.Tests = append(set.Tests, o)
	}
	return &report.Results{Sets: []report.Set{set}}
}

func TestSummaryFitsGitHubAndSaysWhatItLeftOut(t *testing.T) {
	path, view := filepath.Join(t.TempDir(), "summary"), NewView(manyResults(300, 200))
	if err := appendSummary(path, view); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	if len(data) > maxSummary || !strings.Contains(string(data), "190 more failures") {
		t.Errorf("%d bytes, ending %s", len(data), data[max(0, len(data)-900):])
	}
	if len(view.Failures) != 200 || len(view.Failures[0].Diffs) != 30 {
		t.Error("the view itself was cut")
	}
}

func TestOnlyAllCallsAre100Percent(t *testing.T) {
	if got := (CallCounts{Answered: 9999, Unanswered: 1}).String(); !strings.Contains(got, "99%") {
		t.Error(got)
	}
}

// BenchmarkWriteAll is what the formats add to a gate of 5,000 tests.
func BenchmarkWriteAll(b *testing.B) {
	p, run := &ops.Project{Options: ops.Options{Env: env.Env{Dir: b.TempDir()}}}, event.Run{Results: manyResults(5000, 0), Ended: true}
	for b.Loop() {
		if err := WriteAll(p, run); err != nil {
			b.Fatal(err)
		}
	}
}

func TestBlockAndJSONHoldTheSame(t *testing.T) {
	b := gate.Block{Phase: gate.Recorded, Causes: []gate.Cause{gate.PartialRun}, Summary: "S", Caveats: []string{"C"}, Ask: "A", Do: "D", Run: "R", Commit: []string{"a b", "c"}, Options: []gate.Option{{What: "W", Command: "X"}}}
	want := "=== KEPLOY NEXT ===\nphase:    recorded\ncauses:\n  - partialRun\nsummary:  S\ncaveats:\n  - C\nask:      A\ndo:       D\nrun:      R\ncommit:   'a b' c\noptions:\n  - W → X\n==================="
	var lines []string
	for _, line := range text.Block(b) {
		lines = append(lines, line.String())
	}
	if diff := cmp.Diff(want, strings.Join(lines, "\n")); diff != "" {
		t.Error(diff)
	}
	var got map[string]any
	if data, err := StatusJSON(b); err != nil || json.Unmarshal(data, &got) != nil {
		t.Fatalf("%s: %v", data, err)
	}
	object := map[string]any{"phase": "recorded", "causes": []any{"partialRun"}, "summary": "S", "caveats": []any{"C"}, "failures": []any{},
		"ask": "A", "do": "D", "run": "R", "commit": []any{"a b", "c"}, "options": []any{"W → X"}}
	if diff := cmp.Diff(object, got); diff != "" {
		t.Error(diff)
	}
}
