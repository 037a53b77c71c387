package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"provenflow/gate"
	"provenflow/internal/store/report"
	"provenflow/internal/store/settings"
	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// TestOptions say what the gate runs.
type TestOptions struct {
	App
	Sets     []string // none for all
	All      bool     // quarantined tests too
	Judge    bool
	Config   string     // a test config's name; empty for the standard one
	Shard    gate.Shard // zero for the whole suite
	Parallel int        // how many sets may run at once
}

func (opts TestOptions) check(proven bool) error {
	switch {
	case opts.Judge && !proven:
		return Usagef("--judge needs KEPLOY_PROVEN=1")
	case opts.Parallel < 0 || opts.Parallel > 1 && opts.Judge:
		return Usagef("--parallel takes a number from 1, and does not go with --judge")
	case opts.Shard.Count > 0 && (opts.Judge || len(opts.Sets) > 0):
		return Usagef("--shard chooses the sets of a gate run, so it does not go with -t or --judge")
	}
	return nil
}

// Test is the gate or, with Judge, judges again.
func (p *Project) Test(ctx context.Context, opts TestOptions) (int, error) {
	chosen, all, err := p.chooseSets(opts.Sets)
	if err != nil {
		return ExitRed, err
	}
	if len(all) == 0 {
		p.Out.Printf("VERDICT  failed: %v", p.errNoSet())
		return p.next(ExitRed)
	}
	if err := opts.check(p.Proven); err != nil {
		return ExitUsage, err
	}
	config, err := p.chooseConfig(opts.Config)
	if err != nil {
		return ExitRed, err
	}
	s, err := p.begin("test", opts.App)
	if err != nil {
		return ExitRed, err
	}
	defer s.close()
	s.checking = config
	if config.name != "" {
		s.args = append(s.args, "--test-config", config.name)
		s.Out.Print("CONFIG  " + config.caveat())
	}
	if !opts.Judge {
		return s.gate(ctx, opts, chosen, all)
	}
	code := ExitGood
	for _, name := range chosen {
		if ctx.Err() != nil || !s.judgeAgain(ctx, name) {
			code = ExitRed
		}
	}
	return p.next(code)
}

func (s *session) gate(ctx context.Context, opts TestOptions, chosen, all []string) (int, error) {
	run := &gate.Run{Args: s.args, Partial: s.partial(opts, chosen, all), Shard: opts.Shard.Count > 0, Read: gate.Snapshot{}}
	s.declareConfig(run)
	plans := s.planRun(run, opts.Shard, chosen, all)
	if err := errors.Join(s.saveRun(run, opts), s.saveResults(run, nil)); err != nil {
		return ExitRed, fmt.Errorf("cannot write the run's record: %w", err)
	}
	if !s.Proven {
		s.Out.Printf("KEPLOY_PROVEN=0: %s is ignored, so every test runs, and the run is never verified_green", verdicts.FileName)
		for i := range plans {
			plans[i] = plan{name: plans[i].name}
		}
	}
	if !opts.All {
		s.listQuarantined(plans)
	}
	var outcomes []report.Set
	for turn := range s.turns(ctx, plans, opts) {
		outcomes = append(outcomes, s.runSet(ctx, turn, opts.All, run))
	}
	s.printGoal(outcomes)
	if err := s.report.SaveJUnit(outcomes); err != nil {
		return ExitRed, fmt.Errorf("cannot write the report: %w", err)
	}
	run.Finished = ctx.Err() == nil
	if err := s.saveResults(run, outcomes); err != nil {
		return ExitRed, fmt.Errorf("cannot write the report: %w", err)
	}
	if err := s.saveRun(run, opts); err != nil {
		return ExitRed, fmt.Errorf("cannot write the run's record: %w", err)
	}
	return s.verdict(run)
}

// planRun returns the sets to run. It takes the snapshot before anything is read, so that an edit during the run shows.
func (s *session) planRun(run *gate.Run, shard gate.Shard, chosen, all []string) (plans []plan) {
	if s.Settings.Hash != "" {
		run.Read[settings.FileName] = s.Settings.Hash
	}
	for _, name := range all {
		_, plan := s.survey(name, run.Read)
		plans = append(plans, plan)
	}
	if run.Shard {
		chosen = shareOf(shard, plans)
		s.Out.Printf("Shard %s has %d of %s", shard, len(chosen), gate.Count(len(all), "set"))
	}
	isChosen := nameSet(chosen)
	return slices.DeleteFunc(plans, func(p plan) bool { return !isChosen[p.name] })
}

func (s *session) partial(opts TestOptions, chosen, all []string) string {
	switch {
	case !s.Proven:
		return "KEPLOY_PROVEN was 0"
	case opts.All:
		return "--all is not what CI runs"
	case opts.Shard.Count > 0:
		return fmt.Sprintf("it was shard %s, and keploy merge gives the verdict of all", opts.Shard)
	case len(chosen) < len(all):
		return fmt.Sprintf("it ran %d of %d sets", len(chosen), len(all))
	}
	return ""
}

func (s *session) listQuarantined(plans []plan) {
	var lines, remedies []string
	for _, plan := range plans {
		for _, name := range plan.applied.Quarantined {
			lines = append(lines, fmt.Sprintf("  %s/%s  %s", plan.name, name, plan.list.Entries[name]))
		}
		for _, remedy := range s.remedies(plan.list, plan.applied.Quarantined) {
			if !slices.Contains(remedies, remedy) {
				remedies = append(remedies, remedy)
			}
		}
	}
	if len(lines) > 0 {
		s.Out.Printf("QUARANTINED, not run (%d)", len(lines))
		s.Out.Print(append(lines, remedies...)...)
	}
}

// runSet runs one set and adds it to the run.
func (s *session) runSet(ctx context.Context, turn *turn, all bool, run *gate.Run) report.Set {
	t := tally{session: s, plan: turn.plan, run: run, counts: gate.SetRun{Name: turn.name}, outcomes: report.Set{Name: turn.name}}
	if err := turn.err; err != nil {
		t.counts.Fault = "it cannot be read"
		if errors.As(err, new(*suite.MissingSecrets)) {
			t.counts.Fault = gate.SecretsMissing
		}
		t.fail(report.Outcome{Name: "(set)"}, err.Error(), []string{fmt.Sprintf("NOT RUN  %s: %v", turn.name, err)})
	} else {
		t.play(ctx, turn, all)
	}
	s.Out.Print(t.counts.Line())
	run.Sets = append(run.Sets, t.counts)
	return t.outcomes
}

// verdict ends a gate run.
func (p *Project) verdict(run *gate.Run) (int, error) {
	if why := run.Failure(); why != "" {
		p.Out.Print("VERDICT  failed: " + why)
		return p.next(ExitRed)
	}
	return p.next(ExitGood)
}
