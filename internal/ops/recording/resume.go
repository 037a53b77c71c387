package recording

import (
	"context"
	"errors"

	"provenflow/internal/match/secret"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/suite"
)

// resume judges the sets that a record left unjudged.
func (s *recorder) resume(ctx context.Context) (int, error) {
	all, err := s.Suite.SetNames()
	var names []string
	for _, name := range all {
		waiting, setErr := awaitsJudging(s.Project, name)
		err = errors.Join(err, setErr)
		if waiting {
			names = append(names, name)
		}
	}
	if err != nil {
		return ops.ExitRed, err
	}
	if len(names) == 0 {
		s.Emit(event.NothingToResume)
		return s.Next(ops.ExitRed)
	}
	if err := s.begin(); err != nil {
		return ops.ExitRed, err
	}
	s.masked = func() secret.Account { return s.Masking.Masked(s.Suite, names) } // once they are finished
	return s.judgeAll(ctx, names...)
}

// awaitsJudging first takes in what a crash left of a set, and removes one that has no test or repeats another.
func awaitsJudging(p *ops.Project, set string) (bool, error) {
	if err := p.Masking.CatchUp(p.Suite, set); err != nil {
		return false, err
	}
	config, err := p.Suite.Config(set)
	if hashes, testsErr := p.Suite.TestHashes(set); config.Recording && testsErr == nil && len(hashes) == 0 {
		p.Emit(event.LeftoverRemoved{Set: set})
		return false, p.Suite.Remove(set)
	}
	if ops.Resumable(config) && suite.CheckSetName(config.Replaces) == nil && config.Replaces != set {
		// A kill while the other set was being written leaves this one as the only whole copy.
		if old, err := p.Suite.LoadHidden(config.Replaces); err == nil && len(old.Tests) > 0 && len(old.Absent) == 0 {
			p.Emit(event.LeftoverRemoved{Set: set, From: old.Name, Next: p.Shell.Keploy("record", "--from", old.Name)})
			return false, p.Suite.Remove(set)
		}
	}
	return ops.Resumable(config), err
}
