package recording

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"provenflow/gate"
	"provenflow/internal/ops"
	"provenflow/internal/ops/curate"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/suite"
)

// recordAgain is record --from.
func (s *recorder) recordAgain(ctx context.Context) (int, error) {
	plan, err := curate.PlanReplacement(s.Session, s.opts.ReplaceOptions)
	if err != nil {
		return ops.ExitRed, err
	}
	err = s.resend(plan, func(fresh *suite.Set) error { return plan.Apply(ctx, fresh, s.opts.ConfirmRounds) })
	if errors.Is(err, curate.ErrHalfWritten) {
		return ops.ExitRed, err
	} else if err != nil {
		return s.notReplaced(plan.Old, err)
	}
	return s.end(ops.ExitGood, gate.Run{})
}

// resend records a plan's tests into a new set, which lasts for as long as use takes.
func (s *recorder) resend(plan *curate.Replacement, use func(fresh *suite.Set) error) error {
	s.Emit(event.Resending{Set: plan.Old.Name, Requests: len(plan.Resend.Tests), Mocked: plan.Resend.Mocked != nil})
	s.Suite.Replacing = plan.Old.Name
	summary, err := s.capture(plan.Resend)
	s.Suite.Replacing = ""
	if summary.Exited {
		s.ShowOutput()
		err = errors.Join(err, fmt.Errorf("the app exited with code %d", summary.ExitCode))
	} else {
		err = errors.Join(err, summary.Unsent)
	}
	var fresh *suite.Set
	if err == nil {
		fresh, err = s.finish(summary.Set)
	}
	if err == nil {
		err = use(fresh)
	}
	if errors.Is(err, curate.ErrHalfWritten) {
		err = errors.Join(err, s.Suite.UpdateConfig(summary.Set, func(c *suite.Config) { c.Replaces = "" }))
		return fmt.Errorf("%w; the new recording is whole in %s", err, s.Suite.Path(summary.Set))
	}
	if summary.Set != "" {
		err = errors.Join(err, s.Suite.Remove(summary.Set))
	}
	return err
}

func (s *recorder) notReplaced(old *suite.Set, err error) (int, error) {
	s.Emit(event.NotReplaced{Set: old.Name, Cause: err.Error()})
	again := append([]string{"record", "--from", old.Name}, s.opts.Tests...)
	if s.opts.AllowErrors {
		again = append(again, "--allow-errors")
	}
	if s.opts.CurrentFiles {
		again = append(again, "--current-files")
	} else {
		s.NoteOutdated(old)
	}
	return s.end(ops.ExitRed, gate.Run{Failures: []string{old.Name + " was not recorded again"}, Again: again})
}

// smartTarget is the set that record --smart adds to: the named one, or the last. If there is one,
// the recording itself takes the next number.
func (s *recorder) smartTarget() (*suite.Set, error) {
	if !s.opts.Smart {
		return nil, nil
	}
	name := s.opts.Name
	all, err := s.Suite.SetNames()
	if name == "" && len(all) > 0 {
		name = all[len(all)-1]
	}
	if err != nil || !slices.Contains(all, name) {
		return nil, err
	}
	s.opts.Name = ""
	return s.LoadWhole(name)
}

// keepSmart keeps one test of each shape from a new recording, and moves those into target, if there is one.
func (s *recorder) keepSmart(ctx context.Context, name string, target *suite.Set) (int, error) {
	var smart *curate.Smart
	fresh, err := s.finish(name)
	if err == nil {
		smart, err = curate.NewSmart(ctx, s.Session, fresh, target)
	}
	if err != nil {
		s.notJudged(name, err.Error())
		return s.end(ops.ExitRed, gate.Run{Failures: []string{name + ": " + err.Error()}})
	}
	if target != nil {
		switch err := smart.MergeInto(ctx, target, s.opts.ConfirmRounds); {
		case err == nil:
			if err := s.Suite.Remove(name); err != nil {
				return ops.ExitRed, err
			}
			return s.end(ops.ExitGood, gate.Run{})
		case errors.Is(err, curate.ErrHalfWritten):
			return ops.ExitRed, fmt.Errorf("%w; the new recording is whole in %s", err, s.Suite.Path(name))
		default:
			s.Emit(event.NotReplaced{Set: target.Name, Cause: err.Error(), KeptApart: true})
		}
	}
	if err := smart.Commit(); err != nil {
		return ops.ExitRed, err
	}
	return s.judgeAll(ctx, name)
}
