// Package testrun is keploy test and keploy merge.
//
// The gate replays each set once, and gathers the outcomes into two records: a gate.Run, which gives
// the exit code and the phase, and an event.Run, which the report formats render. Both are saved before
// the first test too, so that an older run never stands for one that was killed.
package testrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/match/testconfig"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/store/report"
	"provenflow/internal/store/settings"
)

// Options say what the gate runs.
type Options struct {
	session.App
	Sets     []string // none for all
	All      bool     // quarantined tests too
	Judge    bool
	Config   string     // a test config's name; empty for the standard one
	Shard    gate.Shard // zero for the whole suite
	Parallel int        // how many sets may run at once
}

func (opts Options) check(proven bool) error {
	switch {
	case opts.Judge && !proven:
		return ops.Usagef("--judge needs KEPLOY_PROVEN=1")
	case opts.Parallel < 0 || opts.Parallel > 1 && opts.Judge:
		return ops.Usagef("--parallel takes a number from 1, and does not go with --judge")
	case opts.Shard.Count > 0 && (opts.Judge || len(opts.Sets) > 0):
		return ops.Usagef("--shard chooses the sets of a gate run, so it does not go with -t or --judge")
	}
	return nil
}

// gateRun is a run of the gate that is under way.
type gateRun struct {
	*session.Session
	opts   Options
	run    *gate.Run
	record event.Run

	causeAt  map[[2]string]int // each one's index in the record
	repeated map[int]bool      // by number, the causes that stand for tests whose evidence is not shown
}

// Test runs the gate or, with Judge, judges again.
func Test(ctx context.Context, p *ops.Project, opts Options) (int, error) {
	chosen, all, err := p.ChooseSets(opts.Sets...)
	if err != nil {
		return ops.ExitRed, err
	}
	if len(all) == 0 {
		return end(p, p.ErrNoSet().Error())
	}
	if err := opts.check(p.Proven); err != nil {
		return ops.ExitUsage, err
	}
	run := &gate.Run{Shard: opts.Shard.Count > 0, Read: gate.Snapshot{}}
	name := strings.TrimSuffix(opts.Config, ".json")
	var config *testconfig.Config
	if opts.Config != "" {
		if config, err = p.TestConfig(name, run.Read); err != nil {
			return ops.ExitRed, err
		}
	}
	s, err := session.Begin(p, "test", opts.App)
	if err != nil {
		return ops.ExitRed, err
	}
	defer s.Close()
	if config != nil && name != testconfig.Standard {
		s.TestConfig, s.Args = config, append(s.Args, "--test-config", name)
		run.Config, run.Checks = name, fmt.Sprintf("the test config %s is in use: of each response it checks only %s", name, config)
		s.Emit(event.ConfigInUse{Name: name, Caveat: run.Checks})
	}
	if opts.Judge {
		return judgeAgain(ctx, s, chosen)
	}
	s.GateOnly, run.MinKept = true, float64(p.Settings.Test.MinKept)
	run.Args, run.Partial = s.Args, opts.partial(p.Proven, len(chosen), len(all))
	g := &gateRun{s, opts, run, event.Run{Results: s.Log.NewResults(), Failures: map[[2]string]event.Event{}}, map[[2]string]int{}, map[int]bool{}}
	return g.play(ctx, g.plan(chosen, all))
}

// partial says why a run is not CI's command over every set, if it is not.
func (opts Options) partial(proven bool, chosen, all int) string {
	switch {
	case !proven:
		return "KEPLOY_PROVEN was 0"
	case opts.All:
		return "--all is not what CI runs"
	case opts.Shard.Count > 0:
		return fmt.Sprintf("it was shard %s, and keploy merge gives the verdict of all", opts.Shard)
	case chosen < all:
		return fmt.Sprintf("it ran %d of %d sets", chosen, all)
	}
	return ""
}

// plan returns the sets to run. It takes the snapshot before any is loaded, so that an edit during the run shows.
func (g *gateRun) plan(chosen, all []string) (sets []ops.SetState) {
	if g.Settings.Hash != "" {
		g.run.Read[settings.FileName] = g.Settings.Hash
	}
	for _, name := range all {
		sets = append(sets, g.Inspect(name, g.run.Read))
	}
	if g.run.Shard {
		chosen = shareOf(g.opts.Shard, sets)
		g.Emit(event.ShardPlanned{Shard: g.opts.Shard, Sets: len(chosen), Of: len(all)})
	}
	isChosen := ops.NameSet(chosen)
	return slices.DeleteFunc(sets, func(set ops.SetState) bool { return !isChosen[set.Name] })
}

func (g *gateRun) play(ctx context.Context, sets []ops.SetState) (int, error) {
	if err := errors.Join(g.saveRun(), g.saveResults()); err != nil {
		return ops.ExitRed, fmt.Errorf("cannot write the run's record: %w", err)
	}
	if !g.Proven {
		g.Emit(event.VerdictsIgnored)
		for i := range sets {
			sets[i] = ops.SetState{Set: sets[i].Set}
		}
	}
	skipped := event.Quarantines{Skipped: true}
	for _, set := range sets {
		g.AddQuarantines(&skipped, set.Name, set.Verdicts, set.Applied.Quarantined...)
	}
	if !g.opts.All && len(skipped.Tests) > 0 {
		g.Emit(skipped)
	}
	for set := range g.loadAll(ctx, sets) {
		set.play(ctx)
		g.Emit(event.SetEnded{SetRun: set.counts})
		g.run.Sets, g.record.Sets = append(g.run.Sets, set.counts), append(g.record.Sets, report.Set{Name: set.state.Name, Tests: set.outcomes})
	}
	g.endCauses()
	g.emitGoal()
	g.run.Finished, g.record.Ended = ctx.Err() == nil, true
	g.record.Thin = g.run.Thin()
	if err := g.saveResults(); err != nil {
		return ops.ExitRed, fmt.Errorf("cannot write the report: %w", err)
	}
	if err := g.saveRun(); err != nil {
		return ops.ExitRed, fmt.Errorf("cannot write the run's record: %w", err)
	}
	return end(g.Project, g.run.Failure())
}

// saveRun keeps the run as the latest and, for a shard, as what merge reads.
func (g *gateRun) saveRun() error {
	err := g.Reports.SetLast(g.run)
	if g.run.Shard {
		shard := gate.ShardRun{Shard: g.opts.Shard, Run: *g.run}
		shard.Partial = Options{All: g.opts.All}.partial(g.Proven, 0, 0) // for a reason besides being a shard
		err = errors.Join(err, g.Log.SaveShard(shard))
	}
	return err
}

func (g *gateRun) saveResults() error {
	g.record.Failure, g.record.Partial, g.record.Checks = g.run.Failure(), g.run.Partial, g.run.Checks
	if err := g.Log.SaveResults(g.record.Results); err != nil {
		return err
	}
	return g.WriteReports(g.Project, g.record)
}

// emitGoal only informs: one failing test fails the gate, whatever the goal.
func (g *gateRun) emitGoal() {
	if g.TestConfig == nil || g.TestConfig.Goals.PassAssertPct == nil {
		return
	}
	var met, all float64
	for _, set := range g.record.Sets {
		for _, o := range set.Tests {
			if o.Endpoint == "" || o.Skipped != "" {
				continue
			}
			all++
			if o.Failure == "" || o.Evidence != nil && o.Evidence.Error == "" && len(o.Evidence.Diffs) == 0 {
				met++
			}
		}
	}
	g.Emit(event.Goal{Reached: 100 * met / max(all, 1), Wanted: *g.TestConfig.Goals.PassAssertPct})
}

// end gives the verdict of a run that failed for that cause, or passed if it is empty.
func end(p *ops.Project, cause string) (int, error) {
	if cause != "" {
		p.Emit(event.GateFailed{Cause: cause})
		return p.Next(ops.ExitRed)
	}
	return p.Next(ops.ExitGood)
}
