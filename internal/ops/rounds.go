package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"provenflow/internal/run/replay"
	"provenflow/internal/store/suite"
	"provenflow/judge"
)

// confirm plays confirming rounds after a full one until the judge has enough.
// The listed tests are quarantined already.
func (s *session) confirm(ctx context.Context, set *suite.Set, full *replay.Result, first judge.Round, fixed int, listed map[string]bool) (judge.Case, error) {
	c := judge.Case{Full: first}
	s.debug(set.Name, full)
	for _, t := range set.Tests {
		if !listed[t.Name] {
			c.Tests = append(c.Tests, t.Name)
		}
	}
	s.note(full.Notes)
	skipped := func() map[string]bool {
		skip := nameSet(slices.Collect(maps.Keys(c.Judge().Quarantined)))
		maps.Copy(skip, listed)
		return skip
	}
	if fixed == 0 && full.Live.Any() && c.NeedsRound(0, 0) {
		c.AddSparing(s.sparingRounds(ctx, set, skipped()))
		fixed = len(c.Confirm) + 1
	}
	for began := time.Now(); c.NeedsRound(fixed, time.Since(began)); {
		done := len(c.Confirm)
		opts := s.replayOptions(set, fmt.Sprint("confirming round ", done+1), skipped())
		opts.NoDrain = done > 0 && c.Confirm[done-1].Clean() && !c.Confirm[done-1].Sparing
		result := replay.Run(ctx, set, opts)
		c.Confirm = append(c.Confirm, roundOf(result))
		s.debug(set.Name, result)
	}
	return c, s.report.SaveCase(set.Name, c)
}

// failing replays a set once, and names the tests that fail, with outsideTests for the calls that none owns.
func (s *session) failing(ctx context.Context, set *suite.Set, title string, skip map[string]bool) (map[string]bool, error) {
	result := replay.Run(ctx, set, s.replayOptions(set, title, skip))
	if result.Stopped != nil && (len(result.Tests) == 0 || !result.Tests[0].Ran || ctx.Err() != nil) {
		s.Out.Print(s.appOutput()...)
		return nil, fmt.Errorf("%s could not be replayed: %w", set.Name, result.Stopped)
	}
	s.debug(set.Name, result)
	return failuresOf(result), nil
}

func failuresOf(result *replay.Result) map[string]bool {
	names := map[string]bool{}
	for _, t := range result.Tests {
		if !t.Passed() {
			names[t.Name] = true
		}
	}
	if result.SetFailed() {
		names[outsideTests] = true
	}
	return names
}

func (s *session) debug(set string, result *replay.Result) {
	if s.Debug {
		s.Out.Print(explainAll(set, result)...)
	}
}

// learnAndConfirm plays a set's rounds. A flaky test may pass with real secrets by
// chance, so if they helped no test that is kept, the set is judged again without them.
func (s *session) learnAndConfirm(ctx context.Context, set *suite.Set, rounds int, skip map[string]bool) (*replay.Result, judge.Case, error) {
	s.planJudging(set.Name, set, 0, rounds)
	for standInsOnly := false; ; standInsOnly = true {
		opts := s.replayOptions(set, "full round", skip)
		opts.StandInsOnly = standInsOnly
		full := replay.Learn(ctx, set, opts)
		c, err := s.confirm(ctx, set, full, learnedRound(full), rounds, skip)
		quarantined := c.Judge().Quarantined
		kept := func(test string) bool { _, lost := quarantined[test]; return !lost }
		if err != nil || len(full.Mended) == 0 || slices.ContainsFunc(full.Mended, kept) {
			return full, c, err
		}
		if err := set.SetNeeds(nil); err != nil {
			return full, c, err
		}
	}
}
