package main_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"provenflow/internal/testenv/mutation"
	"provenflow/internal/testenv/oracle"
)

func init() {
	define("differs PART FILE OLD NEW", func(ts *testscript.TestScript, _ bool, args []string) {
		if *onlyFlag == "" {
			stateOf(ts).hunt.wantDifference(ts, args[0], args[1], args[2], args[3])
		}
	})
}

// differences returns how the mutant departs from the unchanged app, both live.
// Two runs do not show all that varies, such as the minute on a page. So while a difference stands,
// the mutant and the unchanged app take turns, twice each.
func (h *hunt) differences(ts *testscript.TestScript, m mutation.Mutant) []oracle.Difference {
	for len(h.unchanged) < 2 {
		h.runUnchanged(ts)
	}
	var changed []oracle.Run
	for turn := 1; ; turn++ {
		if turn%2 == 1 {
			changed = append(changed, h.runMutant(ts, m))
		} else {
			h.runUnchanged(ts)
		}
		if differences := oracle.Steady(h.unchanged, changed); len(differences) == 0 || turn == 4 {
			return differences
		}
	}
}

func (h *hunt) runMutant(ts *testscript.TestScript, m mutation.Mutant) oracle.Run {
	if !h.compiles(ts, m) {
		ts.Fatalf("the app does not compile with this change:\n%s", m.Diff())
	}
	defer change(ts, h.live, m)()
	run, _ := h.runLive(ts)
	return run
}

func (h *hunt) runUnchanged(ts *testscript.TestScript) {
	if !h.compiles(ts, noChange) {
		ts.Fatalf("the unchanged app does not compile")
	}
	run, err := h.runLive(ts)
	if err != nil {
		ts.Fatalf("the unchanged app fails its session: %v", err)
	}
	h.unchanged = append(h.unchanged, run)
}

// wantDifference shows that the oracle can fail: it must see a known change, in parts whose names start with part, and nowhere else.
func (h *hunt) wantDifference(ts *testscript.TestScript, part, file, old, new string) {
	source := ts.ReadFile(filepath.Join(h.live, file))
	if n := strings.Count(source, old); n != 1 {
		ts.Fatalf("%s holds %q %d times, want once", file, old, n)
	}
	differences := h.differences(ts, mutation.Mutant{File: file, Line: 1, Old: source, New: strings.Replace(source, old, new, 1)})
	if len(differences) == 0 || slices.ContainsFunc(differences, func(d oracle.Difference) bool { return !strings.HasPrefix(d.Part, part) }) {
		ts.Fatalf("want differences in %q alone, got %d:\n%s", part, len(differences), describe(differences))
	}
	report(ts, "has an oracle that sees a planted change in %v\n", differences[0])
}

func describe(differences []oracle.Difference) string {
	const most = 5
	var text strings.Builder
	for _, d := range differences[:min(len(differences), most)] {
		fmt.Fprintf(&text, "  %v\n", d)
	}
	if len(differences) > most {
		fmt.Fprintf(&text, "  and %d more\n", len(differences)-most)
	}
	return text.String()
}
