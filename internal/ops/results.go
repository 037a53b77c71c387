package ops

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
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
func (t *tally) annotate(turn *turn, result *replay.Result) {
	set, hashes, outcomes := turn.set, turn.hashes, t.outcomes.ByName()
	for _, test := range set.Tests {
		if o := outcomes[test.Name]; o != nil {
			o.Endpoint = test.Trigger.Summary().Endpoint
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
			o.Answered, o.Unanswered = test.Answered, len(test.Misses)
			if !test.Passed() {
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
