package ops

import (
	"slices"
	"strings"

	"provenflow/internal/host/files"
	"provenflow/internal/model/plain"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
)

func unownedEvidence(result *replay.Result) *report.Evidence {
	return reportEvidence(result.Unowned(), "")
}

func reportEvidence(t replay.TestResult, hash string) *report.Evidence {
	e := &report.Evidence{Class: classOf(t), Hash: hash, Error: t.Error, Diffs: reportDiffs(t.Diffs), Unreached: t.Unreached}
	for _, m := range t.Misses {
		miss := report.Miss{Call: reportCall(m.Call), Diffs: reportDiffs(m.Diffs)}
		if m.Nearest != nil {
			miss.Nearest = new(reportCall(*m.Nearest))
		}
		e.Unanswered = append(e.Unanswered, miss)
	}
	for _, c := range t.Unmade {
		e.Unmade = append(e.Unmade, reportCall(c))
	}
	for _, m := range t.Missing {
		e.Missing = append(e.Missing, m.Name)
	}
	for _, c := range t.Lost {
		e.Lost = append(e.Lost, describe(c))
	}
	if t.Response != nil {
		e.Response = report.NewResponse(t.Response.Reply)
	}
	return e
}

// classOf goes by the first miss: later ones, such as a rollback, follow from it.
func classOf(t replay.TestResult) report.Class {
	switch {
	case len(t.Misses) > 0 && !t.Misses[0].Instead:
		return report.NewCall
	case len(t.Misses) > 0:
		return report.MockDrift
	case t.Error != "":
		return report.NoResponse
	case len(t.Unmade)+len(t.Missing)+len(t.Unreached) > 0:
		return report.MockDrift
	case slices.ContainsFunc(t.Diffs, changesShape):
		return report.ShapeDrift
	}
	return report.ValueDrift
}

// changesShape is false for a list that only grew or shrank.
func changesShape(d replay.Diff) bool {
	return d.Want.Kind != d.Got.Kind && (d.Want.Exists() && d.Got.Exists() || !strings.HasSuffix(d.Path, "]"))
}

// maxRequest is how much of a call a report keeps.
const maxRequest = 16 << 10

func reportCall(c replay.Call) report.Call {
	if files.IsEffect(c.Protocol) { // a label leaves out the numbers in a file's name
		c.Label = files.Describe(c.Request)
	}
	return report.Call{Mock: c.Mock, Label: describe(c), Request: report.Value(plain.Cut(c.Request.String(), maxRequest))}
}

func reportDiffs(diffs []replay.Diff) (kept []report.Diff) {
	for _, d := range diffs {
		want, got := aroundDifference(d.Want.String(), d.Got.String())
		diff := report.Diff{Path: d.Path, Reordered: d.Reordered}
		if d.Want.Exists() {
			diff.Expected = report.Value(want)
		}
		if d.Got.Exists() {
			diff.Actual = report.Value(got)
		}
		kept = append(kept, diff)
	}
	return kept
}
