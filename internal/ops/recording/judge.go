package recording

import (
	"context"
	"errors"
	"slices"

	"provenflow/gate"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/suite"
	"provenflow/judge"
	"provenflow/verdicts"
)

// judgeAll judges sets that were just recorded. It is red if one has no verdict, or if CI would run no test.
func (s *recorder) judgeAll(ctx context.Context, names ...string) (int, error) {
	var failures []string
	for _, name := range names {
		if err := s.judgeSet(ctx, name); err != nil {
			failures = append(failures, name+": "+err.Error())
		}
	}
	if len(failures) > 0 {
		return s.end(ops.ExitRed, gate.Run{Failures: failures})
	}
	all, err := s.Suite.SetNames()
	if err != nil {
		return ops.ExitRed, err
	}
	if slices.ContainsFunc(slices.Concat(names, all), func(name string) bool {
		set := s.Inspect(name, gate.Snapshot{})
		return set.Tests > set.Quarantined
	}) {
		return s.end(ops.ExitGood, gate.Run{})
	}
	return s.end(ops.ExitRed, gate.Run{})
}

// judgeSet emits all that it finds. Its error says why CI cannot rely on the set yet.
func (s *recorder) judgeSet(ctx context.Context, name string) error {
	set, err := s.finish(name)
	if err == nil {
		err = s.CheckWhole(set)
	}
	if err != nil {
		s.notJudged(name, err.Error())
		return err
	}
	s.Warn(set.Warnings...)
	before, _ := s.Verdicts(name)
	hashesBefore := ops.Hashes(set)
	skip := ops.NameSet(before.Apply(hashesBefore).Quarantined)
	full, c, err := s.learnAndConfirm(ctx, set, skip)
	for _, baked := range full.Baked {
		s.Emit(event.Baked{Set: name, Call: replay.Title(baked.Protocol, baked.Label, baked.Destination), Mocks: len(baked.Mocks)})
	}
	v := c.Judge()
	for _, t := range c.Losses() {
		s.Emit(event.TrafficLost{Set: name, Test: t.Name, Cause: verdicts.Evidence{Calls: t.Lost}.String()})
	}
	if v.NotJudged != "" {
		err = errors.New(v.NotJudged)
	}
	if err == nil {
		_, err = s.Upload(name)
	}
	if err != nil {
		s.notJudged(name, err.Error())
		if ctx.Err() == nil {
			s.ShowOutput()
		}
		return err
	}
	hashes := ops.Hashes(set)
	err = s.WriteVerdict(set, v, before, func(list verdicts.List) {
		for test, hash := range hashes { // learning changed the files
			list.Move(test, hashesBefore[test], hash)
		}
		for test, entry := range v.Quarantined {
			list.Entries[test] = s.Stamp(entry, verdicts.ByRecord, hashes[test])
		}
	})
	switch {
	case err != nil:
		return err
	case v.Red:
		return errors.New("CI would be red: a call outside any test went wrong")
	}
	return s.MarkJudged(name)
}

// learnAndConfirm plays a set's rounds. A flaky test may pass with real secrets by
// chance, so if they helped no test that is kept, the set is judged again without them.
func (s *recorder) learnAndConfirm(ctx context.Context, set *suite.Set, skip map[string]bool) (*replay.Result, judge.Case, error) {
	s.PlanJudging(set.Name, 0, s.opts.ConfirmRounds)
	for standInsOnly := false; ; standInsOnly = true {
		opts := s.StartRound(set, "full round", skip)
		opts.StandInsOnly = standInsOnly
		full := session.FullRound(ctx, set, opts)
		first := session.RoundOf(full)
		if errors.As(full.Stopped, new(*replay.Exit)) { // a crash ends it for good, as the tests after it have learned nothing
			first.Stopped = full.Stopped.Error()
		}
		c, err := s.ConfirmFresh(ctx, set, full, first, s.opts.ConfirmRounds, skip)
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
