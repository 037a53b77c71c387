package recording

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"provenflow/gate"
	"provenflow/internal/host/machine"
	"provenflow/internal/model/dest"
	"provenflow/internal/ops"
	"provenflow/internal/ops/curate"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/run/record"
	"provenflow/internal/run/replay"
	"provenflow/internal/sandbox/container"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// RefreshOptions say which sets to send again, and what may happen then.
type RefreshOptions struct {
	session.App
	Sets                       []string // none for all
	Live                       dest.Real
	Accept, Check, AllowRemote bool
}

// Refresh resets the databases and sends each set's tests again, with only the databases live. It writes what has changed.
func Refresh(ctx context.Context, p *ops.Project, opts RefreshOptions) (int, error) {
	sets, err := p.NeedSets(opts.Sets...)
	if err = errors.Join(err, opts.check(p)); err != nil {
		return ops.ExitRed, err
	}
	begun, err := session.BeginAsLast(p, "refresh", opts.App)
	if err != nil {
		return ops.ExitRed, err
	}
	defer begun.Close()
	unlock, err := p.LockRecording()
	if err != nil {
		return ops.ExitRed, err
	}
	defer unlock()
	s := &refresher{&recorder{Session: begun, opts: Options{Until: ctx, AppOutput: io.Discard, NoJudging: true}, passing: true}, opts}
	for i := 0; i < len(sets) && !opts.AllowRemote; i++ {
		if err := s.refuseRemote(ctx, sets[i]); err != nil {
			return ops.ExitRed, err
		}
	}
	code := ops.ExitGood
	for _, name := range sets {
		if err := s.refresh(ctx, name); errors.Is(err, curate.ErrHalfWritten) || ctx.Err() != nil {
			return ops.ExitRed, err
		} else if err != nil {
			p.Emit(event.NotRefreshed{Set: name, Cause: err.Error()})
			code = ops.ExitRed
		}
	}
	return code, nil
}

func (opts RefreshOptions) check(p *ops.Project) error {
	for _, destination := range opts.Live {
		if dest.Canonical(destination) == "" {
			return ops.Usagef("--live %q is not host:port or unix:/PATH", destination)
		}
	}
	switch {
	case opts.Check && opts.Accept:
		return ops.Usagef("--check writes nothing, so it does not go with --accept")
	case strings.TrimSpace(p.Settings.Record.Reset) == "":
		return fmt.Errorf("refresh sends every test to the live databases, which must first hold what they did at the recording: in %s, write the command that resets and seeds them as record: {reset: ./reset-db.sh}", p.Settings.Path)
	}
	return nil
}

type refresher struct {
	*recorder
	how RefreshOptions
}

// refuseRemote also replays the set, which shows where the app's settings lead now. The reset may well read the same ones.
func (s *refresher) refuseRemote(ctx context.Context, name string) error {
	set, err := s.LoadWhole(name)
	if err != nil {
		return err
	}
	databases := record.Databases(set)
	if err := s.checkLocal(ctx, databases); err != nil {
		return err
	}
	opts := s.StartRound(set, "finding its databases", nil)
	opts.NoDrain, opts.Spare = true, true
	result := replay.Run(ctx, set, opts)
	for _, t := range append(result.Tests, result.Unowned()) {
		for _, m := range t.Misses {
			if isDatabase(m.Protocol, m.Destination) && !slices.Contains(databases, m.Destination) {
				databases = append(databases, m.Destination)
			}
		}
	}
	return errors.Join(ctx.Err(), s.checkLocal(ctx, databases))
}

// isDatabase also goes by the port, as a MySQL server would have had to speak first.
func isDatabase(protocol, destination string) bool {
	p := protocols.All(protocol)
	return p != nil && p.Stores || strings.HasSuffix(destination, ":3306")
}

func (s *refresher) checkLocal(ctx context.Context, databases []string) error {
	for _, database := range databases {
		if !machine.Has(ctx, database, container.Starts(s.App.Command)) {
			return fmt.Errorf("the database at %s is neither on this machine nor in its containers, so nothing was reset or sent: if its data may be lost, add --allow-remote", database)
		}
	}
	return nil
}

func (s *refresher) refresh(ctx context.Context, name string) error {
	plan, err := curate.PlanReplacement(s.Session, curate.ReplaceOptions{From: name})
	if err != nil {
		return err
	}
	plan.Resend.Mocked = record.NewMocked(plan.Resend.Set, s.how.Live)
	s.Emit(event.Resetting{Command: s.Censor.Text(s.Settings.Record.Reset)})
	s.Log.Section(name + ": record.reset")
	reset := s.Env.Command(ctx, "sh", "-c", s.Settings.Record.Reset)
	reset.Stdout, reset.Stderr, reset.WaitDelay = s.Log, s.Log, time.Second // it may leave a server running
	if err := reset.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		s.ShowOutput()
		return fmt.Errorf("record.reset failed (%w), so no test was sent", err)
	}
	s.Log.Section(name + ": with its databases")
	err = s.resend(plan, func(fresh *suite.Set) error {
		if err := s.checkAnswered(plan); err != nil {
			return err
		}
		return s.takeIn(ctx, plan, fresh)
	})
	return cmp.Or(s.checkAnswered(plan), err) // the app may have stopped for want of an answer
}

func (s *refresher) checkAnswered(plan *curate.Replacement) error {
	calls := plan.Resend.Mocked.Unanswered()
	if len(calls) == 0 {
		return nil
	}
	c, next := calls[0], s.Command("record", "--from", plan.Old.Name)
	if !s.how.Live.Has(c.Destination) {
		next = s.again("--live", c.Destination)
	}
	return fmt.Errorf("%s has no recorded answer, and was not sent: to send it → %s", replay.Title(c.Protocol, s.Censor.Text(protocols.All.Label(&c)), c.Destination), next)
}

func (s *refresher) takeIn(ctx context.Context, plan *curate.Replacement, fresh *suite.Set) error {
	accept := s.again("--accept")
	rebased, err := plan.Rebase(ctx, fresh)
	if err == nil {
		s.Emit(rebased.Summary)
		switch changed := rebased.Summary.Responses; {
		case changed > 0 && !s.how.Accept:
			rebased.ShowResponses(event.Differs)
			return fmt.Errorf("%s changed; if that is intended → %s", gate.Count(changed, "response"), accept)
		case !s.how.Accept && rebased.OtherEffect() != "":
			return fmt.Errorf("%s; if that is intended → %s", rebased.OtherEffect(), accept)
		case s.how.Check:
			return nil
		}
		if err = rebased.Write(ctx, fresh); err == nil && rebased.Changes() {
			rebased.ShowResponses(event.Accepted)
			s.Emit(event.Written{Set: plan.Old.Name, Next: s.Shell.Keploy("diff")})
		}
	}
	switch {
	case !errors.Is(err, curate.ErrApart):
		return err
	case !s.how.Accept:
		return fmt.Errorf("%w; to put the new one in its place, with all its responses → %s", err, accept)
	}
	s.Emit(event.WhollyReplaced{Set: plan.Old.Name, Cause: err.Error()})
	return plan.ReplaceWhole(ctx, fresh)
}

// again is this command with more flags.
func (s *refresher) again(flags ...string) string {
	words := append([]string{"refresh"}, flags...)
	if len(s.how.Sets) > 0 {
		words = append(words, "-t", strings.Join(s.how.Sets, ","))
	}
	for _, destination := range s.how.Live {
		words = append(words, "--live", destination)
	}
	if s.how.AllowRemote {
		words = append(words, "--allow-remote")
	}
	return s.Command(words...)
}
