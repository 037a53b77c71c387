package session

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
	"provenflow/judge"
)

// Confirm plays confirming rounds after a full one, of which first is the judge's view, until the judge
// has enough or there were as many as fixed. The listed tests are quarantined already.
func (s *Session) Confirm(ctx context.Context, set *suite.Set, full *replay.Result, first judge.Round, fixed int, listed map[string]bool) (judge.Case, error) {
	return s.confirm(ctx, set, full, first, fixed, listed, 0)
}

// maxLessons bounds the confirming rounds that may change a set, as each makes the confirming start again.
const maxLessons = 6

// ConfirmFresh is Confirm for a recording that the same app has just made, so what varies is still learned and saved.
func (s *Session) ConfirmFresh(ctx context.Context, set *suite.Set, full *replay.Result, first judge.Round, fixed int, listed map[string]bool) (judge.Case, error) {
	return s.confirm(ctx, set, full, first, fixed, listed, maxLessons)
}

func (s *Session) confirm(ctx context.Context, set *suite.Set, full *replay.Result, first judge.Round, fixed int, listed map[string]bool, lessons int) (judge.Case, error) {
	c := judge.Case{Full: first}
	s.emitFailures(set.Name, full)
	for _, t := range set.Tests {
		if !listed[t.Name] {
			c.Tests = append(c.Tests, t.Name)
		}
	}
	s.Note(full.Notes)
	if full.NotElsewhere != "" {
		s.Warn(set.Name + " could not be replayed in a copy of the project, as CI will meet it, so try the gate in a fresh clone: " + s.Censor.Text(full.NotElsewhere))
	}
	skipped := func() map[string]bool {
		skip := ops.NameSet(slices.Collect(maps.Keys(c.Judge().Quarantined)))
		maps.Copy(skip, listed)
		return skip
	}
	if fixed == 0 && full.Live.Any() && c.NeedsRound(0, 0) {
		c.AddWithoutReal(s.roundsWithoutReal(ctx, set, skipped()))
		fixed = len(c.Confirm) + 1
	}
	for began := time.Now(); c.NeedsRound(fixed, time.Since(began)); {
		done := len(c.Confirm)
		opts := s.StartRound(set, fmt.Sprint("confirming round ", done+1), skipped())
		opts.NoDrain = done > 0 && c.Confirm[done-1].Clean() && !c.Confirm[done-1].WithoutReal && !c.Confirm[done-1].Learned
		var result *replay.Result
		if lessons == 0 || full.Live.Any() { // what it learned would cost a live service another round
			result = replay.Run(ctx, set, opts)
		} else if result = confirmingRound(ctx, set, opts); result.Learned {
			full.Baked = append(full.Baked, result.Baked...)
			lessons--
		}
		c.Confirm = append(c.Confirm, RoundOf(result))
		s.emitFailures(set.Name, result)
	}
	return c, s.Log.SaveCase(set.Name, c)
}

func confirmingRound(ctx context.Context, set *suite.Set, opts replay.Options) *replay.Result {
	result, learning := replay.Confirm(ctx, set, opts)
	if result.Learned {
		learning.Passed = nil // which secrets it needs is settled
		result.Stopped = cmp.Or(result.Stopped, set.SaveLearning(learning))
	}
	return result
}

// Failing replays a set once, and names what fails as FailedNames does.
func (s *Session) Failing(ctx context.Context, set *suite.Set, title string, skip map[string]bool) (map[string]bool, error) {
	result := replay.Run(ctx, set, s.StartRound(set, title, skip))
	if result.Stopped != nil && (len(result.Tests) == 0 || !result.Tests[0].Ran || ctx.Err() != nil) {
		s.ShowOutput()
		return nil, fmt.Errorf("%s could not be replayed: %w", set.Name, result.Stopped)
	}
	s.emitFailures(set.Name, result)
	return FailedNames(result), nil
}

// FailedNames names the tests that did not pass, and report.OutsideTests if a call that none owns went wrong.
func FailedNames(result *replay.Result) map[string]bool {
	names := map[string]bool{}
	for _, t := range result.Tests {
		if !t.Passed() {
			names[t.Name] = true
		}
	}
	if result.SetFailed() {
		names[report.OutsideTests] = true
	}
	return names
}

// Failure is the event for a test that did not pass.
func Failure(set string, t replay.TestResult) event.TestFailed {
	return event.TestFailed{Set: set, Test: t.Name, ResponseRight: t.ResponseRight(), Evidence: t.Evidence()}
}

func (s *Session) emitFailures(set string, result *replay.Result) {
	var failed []event.TestFailed
	for _, t := range result.Tests {
		if t.Ran && !t.Passed() {
			failed = append(failed, Failure(set, t))
		}
	}
	if result.SetFailed() {
		failed = append(failed, Failure(set, result.Unowned()))
	}
	if len(failed) > 0 {
		s.Emit(event.RoundFailures{Tests: failed})
	}
}
