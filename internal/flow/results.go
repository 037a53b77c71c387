package flow

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/replay"
	"provenflow/internal/report"
	"provenflow/internal/suite"
	"provenflow/urlshape"
)

// saveResults is called before a gate run too, so that an older run never stands for one that was killed.
func (s *session) saveResults(run *gate.Run, sets []report.Set) error {
	results := &report.Results{Started: s.report.Started, Failure: run.Failure(), Partial: run.Partial, Checks: run.Checks, Sets: sets}
	if err := s.report.SaveResults(results); err != nil {
		return err
	}
	view := results.View()
	if summary := os.Getenv("GITHUB_STEP_SUMMARY"); summary != "" && sets != nil {
		if err := report.AppendSummary(summary, view); err != nil {
			s.warn("cannot write GITHUB_STEP_SUMMARY: " + err.Error())
		}
	}
	err := s.report.SavePage(view)
	compared := func(set report.Set) bool {
		return slices.ContainsFunc(set.Tests, func(t report.Outcome) bool { return t.Evidence != nil })
	}
	if err == nil && slices.ContainsFunc(sets, compared) {
		s.Out.Print("The failures, side by side: " + filepath.Join(s.report.Dir, report.PageFile))
	}
	return err
}

// annotate adds to a set's outcomes what a report tells of each test. result is nil if none ran.
func (t *tally) annotate(set *suite.Set, result *replay.Result) {
	outcomes := make(map[string]*report.Outcome, len(t.outcomes.Tests))
	for i := range t.outcomes.Tests {
		outcomes[t.outcomes.Tests[i].Name] = &t.outcomes.Tests[i]
	}
	hashes := hashesOf(set)
	for _, test := range set.Tests {
		if o := outcomes[test.Name]; o != nil {
			o.Endpoint = endpointOf(test)
			if _, listed := t.plan.list.Entries[test.Name]; listed && o.Skipped != "" {
				o.Remedy = strings.TrimSpace(strings.Join(t.remedies(t.plan.list, []string{test.Name}), " "))
			}
		}
	}
	if result == nil {
		return
	}
	for _, test := range result.Tests {
		if o := outcomes[test.Name]; o != nil && test.Ran {
			if o.Answered, o.Unanswered = test.Answered, len(test.Misses); !test.Passed() {
				o.Evidence = reportEvidence(test, hashes[test.Name])
			}
		}
	}
	if o := outcomes[outsideTests]; o != nil {
		o.Unanswered = len(result.Unattributed)
		o.Evidence = unownedEvidence(result)
	}
}

// outsideTests names the outcome of the calls that no test owns.
const outsideTests = "(outside any test)"

func endpointOf(test *suite.Test) string {
	target, err := url.Parse(test.Request.URL)
	if err != nil {
		return test.Request.Method + " {}"
	}
	return test.Request.Method + " " + urlshape.URL(target.EscapedPath())
}

func unownedEvidence(result *replay.Result) *report.Evidence {
	return reportEvidence(replay.TestResult{Misses: result.Unattributed, Unmade: result.Unmade, Missing: result.Missing}, "")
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
		e.Response = report.NewResponse(*t.Response)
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
	return report.Call{Mock: c.Mock, Label: describe(c), Request: report.Value(cut(c.Request.String(), maxRequest))}
}

func reportDiffs(diffs []replay.Diff) (kept []report.Diff) {
	for _, d := range diffs {
		want, got := aroundDifference(d.Want, d.Got)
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
