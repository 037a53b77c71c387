package text

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"provenflow/gate"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/plain"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
)

// maxShown is how many items of one list are printed, such as a test's differences.
const maxShown = 20

func gateRun(e event.Event) []Line {
	switch e := e.(type) {
	case event.ConfigInUse:
		return labelled("CONFIG", "%s", e.Caveat)
	case event.ShardPlanned:
		return say("Shard %s has %d of %s", e.Shard, e.Sets, gate.Count(e.Of, "set"))
	case event.Quarantines:
		return quarantines(e)
	case event.VerdictsUnreadable:
		return labelled("UNREADABLE", "%s; no test of the set is skipped until it is mended", e.Cause)
	case event.StaleQuarantine:
		return labelled("STALE", "%s/%s changed since it was quarantined, so it runs", e.Set, e.Test)
	case event.Unjudged:
		return labelled("UNLISTED", "%s was never judged, so all its tests run and count, unless you quarantine them; to judge it → %s", e.Set, e.Next)
	case event.NothingToRun:
		return labelled("NOTE", "CI runs none of %s%s", e.Set, when(e.Judged, ": every test is quarantined"))
	case event.WritesUnchecked:
		return labelled("NOTE", "%s does not check the content of %s, as that is binary and differs in every run", e.Set, gate.Count(e.Writes, "write"))
	case event.ExtraReads:
		return labelled("NOTE", "%s: the app repeated %s beyond the recording, which fails nothing; the first is in %s: %s", e.Set, gate.Count(e.Reads, "known read"), e.Test, e.Call)
	case event.FilesUnchecked:
		return labelled("NOTE", "the app changes files, which %s was recorded without: it ran on copies, but what it wrote is not checked until you record it again", e.Set)
	case event.CopyOutdated:
		return labelled("NOTE", "%s starts from its copy of %s, whose schema is older than the one on the disk. Have the command run the migrations, or start from the disk's → %s", e.Set, e.File, e.Next)
	case event.RanAnyway:
		return labelled("RAN ANYWAY", "%s/%s is quarantined (%s), and %s", e.Set, e.Test, e.Entry.Reason, cmp.Or(when(e.Passed, "passed"), "failed"))
	case event.TestFailed:
		head := labelled("FAILED", "%s/%s", e.Set, e.Test)
		if e.Test == report.OutsideTests {
			head = labelled("UNATTRIBUTED", "%s: at start-up, or after the last test", e.Set)
		} else if e.ResponseRight {
			head = labelled("HELD", "%s/%s: the response is right, but its calls are not", e.Set, e.Test)
		}
		if e.Grouped && e.Evidence.Repeats {
			return append(head, say("  as above: cause %s", numbers(e.Evidence.Causes))...)
		}
		return append(head, evidence(e.Evidence, e.Grouped)...)
	case event.Causes:
		return Causes(e.Causes)
	case event.MoreCalls:
		return labelled("NOTE", "%s makes more calls than it did: %d in place of %d in %s/%s", e.Endpoint, e.Calls, e.Recorded, e.Set, e.Test)
	case event.TestMissing:
		return labelled("MISSING", "%s/%s: %s names it, but it has no file in %s", e.Set, e.Test, suite.MappingsFile, e.Dir)
	case event.SetIncomplete:
		return say("  remedy: if a .gitignore rule kept a file out of git, add it with git add -f where it was recorded; if you deleted it on purpose → %s", e.Next)
	case event.SetUnreadable:
		return labelled("NOT RUN", "%s: %s", e.Set, e.Cause)
	case event.SetStopped:
		return labelled("NOT RUN", "%s: %s (%s left)", e.Set, e.Cause, gate.Count(e.Left, "test"))
	case event.SetEnded:
		return labelled("SET", "%s: %d ran, %d passed, %d failed, %d quarantined not run", e.Name, e.Passed+e.Failed, e.Passed, e.Failed, e.Quarantined)
	case event.Goal:
		return labelled("GOAL", "passAssertPct %v, wanted at least %v: %s", math.Floor(e.Reached*10)/10, e.Wanted, cmp.Or(when(e.Reached < e.Wanted, "MISS"), "PASS"))
	case event.PageWritten:
		return say("The failures, side by side: %s", e.Path)
	case event.GateFailed:
		return labelled("VERDICT", "failed: %s", e.Cause)
	}
	return nil
}

func numbers(causes []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(causes), "[]"), " ", ", ")
}

// Causes shows each change once, with the command that takes it.
func Causes(causes []report.Cause) (lines []Line) {
	for _, c := range causes[:min(len(causes), maxShown)] {
		lines = append(lines, cause("CAUSE", c)...)
		if c.Next != "" {
			lines = append(lines, say("  if that is intended → %s", c.Next)...)
		}
	}
	if len(causes) > maxShown {
		lines = append(lines, say("and %d more causes", len(causes)-maxShown)...)
	}
	return lines
}

func cause(label string, c report.Cause) []Line {
	lines := labelled(label, "%s%d: %s, %s", when(label != "CAUSE", "cause "), c.Number, c.What, c.Reach())
	if c.SQL != "" {
		lines = append(lines, say("  %s", c.SQL)...)
	}
	return lines
}

func quarantines(e event.Quarantines) (lines []Line) {
	if e.Skipped {
		lines = []Line{{Label: "QUARANTINED,", Rest: fmt.Sprintf(" not run (%d)", len(e.Tests))}}
	}
	// Each cause is told once, with the tests that share it under it.
	var causes []string
	sharing := map[string][]event.Quarantine{}
	for _, q := range e.Tests {
		cause := q.Entry.Cause()
		if sharing[cause] == nil {
			causes = append(causes, cause)
		}
		sharing[cause] = append(sharing[cause], q)
	}
	for _, cause := range causes {
		for i, q := range sharing[cause] {
			why := q.Entry.String()
			if i > 0 && why != q.Entry.Reason.String() {
				why = q.Entry.Reason.String() + ": the same cause"
			}
			lines = append(lines, labelled(when(!e.Skipped, "  QUARANTINED"), "%s/%s  %s", q.Set, q.Test, why)...)
		}
	}
	for _, remedy := range e.Remedies {
		lines = append(lines, say("  %s", remedy)...)
	}
	return lines
}

// Evidence shows each differing field with both values, and each unanswered call beside the nearest recorded one.
func Evidence(e *report.Evidence) []Line { return evidence(e, false) }

// evidence leaves an edited statement to its cause, if that is shown too.
func evidence(e *report.Evidence, grouped bool) (lines []Line) {
	add := func(format string, args ...any) { lines = append(lines, say(format, args...)...) }
	addDiffs := func(indent string, diffs []report.Diff) {
		for _, d := range diffs[:min(len(diffs), maxShown)] {
			if d.Marked != "" {
				add("%ssql: %s", indent, cmp.Or(when(grouped, "another statement; see cause "+numbers(e.Causes)), d.Marked))
				continue
			}
			add("%s%s: expected %s, got %s%s", indent, plain.Cut(d.Path, report.MaxValue), cmp.Or(d.Expected, "(absent)"), cmp.Or(d.Actual, "(absent)"), when(d.Reordered && d.Path != learned.Order, " (the same items in another order)"))
		}
		if len(diffs) > maxShown {
			add("%sand %d more fields", indent, len(diffs)-maxShown)
		}
	}
	if e.Error != "" {
		add("  %s", e.Error)
	}
	addDiffs("  ", e.Diffs)
	for _, m := range e.Unanswered[:min(len(e.Unanswered), maxShown)] {
		if m.Mock != "" { // it has matched, but is out of order or fails a check
			add("  wrong call: %s: %s", m.Mock, m.Title)
			addDiffs("    ", m.Diffs)
			continue
		}
		add("  unanswered call: %s", m.Title)
		switch {
		case m.Nearest == nil:
			add("    nothing like it was recorded: %s", plain.Cut(m.Request, report.MaxValue))
		case len(m.Diffs) == 0:
			add("    one more than was recorded, like %s", m.Nearest.Mock)
		default:
			add("    nearest is %s: %s", m.Nearest.Mock, m.Nearest.Title)
			addDiffs("    ", m.Diffs)
		}
	}
	for _, c := range e.Unmade[:min(len(e.Unmade), maxShown)] {
		add("  recorded call never made: %s: %s", c.Mock, c.Title)
	}
	for _, mock := range e.Missing {
		add("  %s is missing: the mappings name it, but the mocks lack it", mock)
	}
	for _, destination := range e.Unreached {
		add("  mock.real destination %s was never reached: start it", destination)
	}
	for _, loss := range e.Lost {
		add("  lost while recording: %s", loss)
	}
	return lines
}
