package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/verdicts"
)

// Judged is the JUDGED line of a set in which list quarantines the named tests,
// after change was made to the file at path.
func Judged(set string, replayable int, list verdicts.List, quarantined []string, change verdicts.Change, path string) string {
	ending := map[verdicts.Change]string{
		verdicts.NotNeeded: "it needs no " + verdicts.FileName,
		verdicts.Unchanged: path + " unchanged",
		verdicts.Written:   "wrote " + path + ": commit it",
		verdicts.Removed:   "removed " + path + ", as it needs no " + verdicts.FileName,
	}[change]
	return fmt.Sprintf("JUDGED  %s: %d replayable, %d quarantined%s; %s", set, replayable, len(quarantined), tally(list, quarantined), ending)
}

func tally(list verdicts.List, names []string) string {
	counts := map[string]int{}
	for _, name := range names {
		counts[list.Entries[name].Reason.String()]++
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[reason], " ", reason))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// Losses gives a RECORDING LOST line for each test of the full round that lacks some traffic.
func (c Case) Losses(set string) []string {
	var lines []string
	for _, t := range append([]Test{{Lost: c.Full.Lost}}, c.Full.Tests...) {
		if len(t.Lost) > 0 {
			where := set + "/" + t.Name
			if t.Name == "" {
				where = set + " (outside any test)"
			}
			lines = append(lines, fmt.Sprintf("RECORDING LOST  %s: %s", where, verdicts.Evidence{Calls: firstFew(t.Lost)}))
		}
	}
	return lines
}

// SetFailedLine explains v.SetFailed.
func (v Verdict) SetFailedLine(set string) string {
	outcome := "none of its tests can pass"
	if v.Red {
		outcome = "CI would be red, whatever is quarantined"
	}
	return fmt.Sprintf("SET FAILED  %s: outside any test, %s; %s", set, cmp.Or(v.SetFailed.String(), "a call went wrong"), outcome)
}
