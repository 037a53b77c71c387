package testrun

import (
	"context"
	"errors"
	"maps"
	"slices"

	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/run/replay"
	"provenflow/judge"
	"provenflow/verdicts"
)

// judgeAgain is test --judge. It lifts quarantines, but only suggests new ones, as a new failure may be a regression.
func judgeAgain(ctx context.Context, s *session.Session, sets []string) (int, error) {
	code := ops.ExitGood
	for _, name := range sets {
		if ctx.Err() != nil || !judgeSet(ctx, s, name) {
			code = ops.ExitRed
		}
	}
	return s.Next(code)
}

func judgeSet(ctx context.Context, s *session.Session, name string) (good bool) {
	set, err := s.Suite.Load(name)
	if err == nil {
		err = s.CheckWhole(set)
	}
	if err != nil {
		s.Emit(event.NotJudged{Set: name, Cause: err.Error()})
		return false
	}
	before, err := s.Verdicts(name)
	if err != nil {
		s.Emit(event.VerdictsUnreadable{Cause: err.Error()})
	}
	s.Warn(set.Warnings...)
	s.PlanReal("judging "+name, 2)
	full := replay.Run(ctx, set, s.StartRound(set, "full round", nil))
	c, err := s.Confirm(ctx, set, full, session.RoundOf(full), 0, nil)
	v := c.Judge()
	if v.NotJudged != "" {
		err = errors.New(v.NotJudged)
	}
	if err != nil {
		s.Emit(event.NotJudged{Set: name, Cause: err.Error(), Next: s.Command("test", "--judge")})
		s.ShowOutput()
		return false
	}
	hashes := ops.Hashes(set)
	var lifted []event.TestChanged
	good = s.WriteVerdict(set, v, before, func(list verdicts.List) { lifted = lift(list, name, hashes, v) }) == nil
	for i := 0; good && i < len(lifted); i++ {
		s.Emit(lifted[i])
	}
	if v.SetFailed != nil {
		return false // no single test is to blame
	}
	for _, test := range slices.Sorted(maps.Keys(v.Quarantined)) {
		if entry := v.Quarantined[test]; !before.Entries[test].AppliesTo(hashes[test]) {
			good = false
			s.Emit(event.QuarantineSuggested{Quarantine: event.Quarantine{Set: name, Test: test, Entry: entry},
				Next: s.Shell.Keploy("quarantine", name+"/"+test, "--reason", entry.Reason.String())})
		}
	}
	if good && !set.Config.Judged && !set.Config.Recording {
		return s.MarkJudged(name) == nil
	}
	return good
}

// lift drops the entries of the tests that are gone or have passed.
func lift(list verdicts.List, set string, hashes map[string]string, v judge.Verdict) (lifted []event.TestChanged) {
	for _, test := range list.Names() {
		change := event.Lifted
		if _, fails := v.Quarantined[test]; hashes[test] == "" {
			change = event.Pruned
		} else if fails || v.Red {
			continue
		}
		delete(list.Entries, test)
		lifted = append(lifted, event.TestChanged{Set: set, Test: test, Change: change})
	}
	return lifted
}
