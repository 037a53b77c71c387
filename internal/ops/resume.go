package ops

import (
	"context"
	"errors"

	"provenflow/internal/match/secret"
	"provenflow/internal/store/suite"
)

// resume judges the sets that a record left unjudged.
func (s *session) resume(ctx context.Context, opts RecordOptions) (int, error) {
	all, err := s.Suite.SetNames()
	var names []string
	for _, name := range all {
		waiting, setErr := s.awaitsJudging(name)
		err = errors.Join(err, setErr)
		if waiting {
			names = append(names, name)
		}
	}
	if err != nil {
		return ExitRed, err
	}
	if len(names) == 0 {
		s.Out.Print("No recording is waiting to be judged.")
		return s.next(ExitRed)
	}
	if err := s.beginRecording(); err != nil {
		return ExitRed, err
	}
	s.masked = func() secret.Account { return s.Suite.Masked(names) } // once they are finished
	return s.judgeRecorded(ctx, names, opts.ConfirmRounds)
}

// awaitsJudging first takes in what a crash left of a set, and removes one that has no test or repeats another.
func (p *Project) awaitsJudging(set string) (bool, error) {
	if err := p.Suite.CatchUp(set); err != nil {
		return false, err
	}
	config, err := p.Suite.Config(set)
	if hashes, testsErr := p.Suite.TestHashes(set); config.Recording && testsErr == nil && len(hashes) == 0 {
		p.Out.Printf("%s was cut short before its first request, so it is removed", set)
		return false, p.Suite.Remove(set)
	}
	if resumable(config) && suite.CheckSetName(config.Replaces) == nil && config.Replaces != set {
		// A kill while the other set was being written leaves this one as the only whole copy.
		if old, err := p.Suite.LoadHidden(config.Replaces); err == nil && len(old.Tests) > 0 && len(old.Absent) == 0 {
			p.Out.Printf("%s was left by a record --from that was cut short, so it is removed; to record %s again → %s", set, old.Name, p.Shell.Keploy("record", "--from", old.Name))
			return false, p.Suite.Remove(set)
		}
	}
	return resumable(config), err
}

func resumable(config suite.Config) bool { return !config.Judged && !config.Started.IsZero() }
