package flow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"provenflow/internal/console"
	"provenflow/internal/replay"
	"provenflow/internal/suite"
	"provenflow/judge"
	"provenflow/verdicts"
)

// confirm plays confirming rounds after a full one until the judge has enough.
// The listed tests are quarantined already.
func (s *session) confirm(ctx context.Context, set *suite.Set, full *replay.Result, first judge.Round, fixed int, listed map[string]bool) (judge.Case, error) {
	c := judge.Case{Full: first}
	if s.Debug {
		s.Out.Print(explainAll(set.Name, full)...)
	}
	for _, t := range set.Tests {
		if !listed[t.Name] {
			c.Tests = append(c.Tests, t.Name)
		}
	}
	s.note(full.Notes, full.Real)
	for began := time.Now(); c.NeedsRound(fixed, time.Since(began)); {
		skip := map[string]bool{}
		maps.Copy(skip, listed)
		for name := range c.Judge().Quarantined {
			skip[name] = true
		}
		done := len(c.Confirm)
		opts := s.replayOptions(set, fmt.Sprint("confirming round ", done+1), skip)
		opts.NoDrain = done > 0 && c.Confirm[done-1].Clean()
		result := replay.Run(ctx, set, opts)
		if c.Confirm = append(c.Confirm, roundOf(result)); s.Debug {
			s.Out.Print(explainAll(set.Name, result)...)
		}
	}
	return c, s.report.SaveCase(set.Name, c)
}

// learnedRound is roundOf for a round that learns. A crash ends it for good, as the tests after it have learned nothing.
func learnedRound(result *replay.Result) judge.Round {
	round := roundOf(result)
	if errors.As(result.Stopped, new(*replay.Exit)) {
		round.Stopped = result.Stopped.Error()
	}
	return round
}

// roundOf takes the values out of a result.
func roundOf(result *replay.Result) judge.Round {
	round := judge.Round{Lost: callsOf(result.Lost, verdicts.Recording)}
	if errors.Is(result.Stopped, context.Canceled) {
		round.Stopped = "interrupted"
		return round
	}
	round.Unowned = faultsOf(result.Unowned())
	exit, crashed := errors.AsType[*replay.Exit](result.Stopped)
	for _, t := range result.Tests {
		if crashed && t.Name == exit.Test {
			t.Ran, t.Error = true, exit.Error()
		}
		if test := (judge.Test{Name: t.Name, Faults: faultsOf(t), Lost: callsOf(t.Lost, verdicts.Recording)}); t.Ran && (test.Any() || len(test.Lost) > 0) {
			round.Tests = append(round.Tests, test)
		} else if t.Ran {
			round.Passed = append(round.Passed, t.Name)
		}
	}
	// A test that brings the app down has failed, and the next round goes without it.
	if result.Stopped != nil && (!crashed || exit.Test == "") {
		round.Stopped = result.Stopped.Error()
	}
	return round
}

func faultsOf(t replay.TestResult) (f judge.Faults) {
	diffs := t.Diffs
	for _, m := range t.Misses {
		phase := verdicts.NoMatch
		if m.Changed {
			phase, diffs = verdicts.BodyMismatch, slices.Concat(m.Diffs, diffs)
		}
		if f.Unanswered = append(f.Unanswered, callOf(m.Call, phase)); m.Nearest != nil {
			f.Nearest = append(f.Nearest, mockOf(*m.Nearest))
		}
	}
	for _, d := range diffs {
		f.Diff, f.Reordered = append(f.Diff, d.Field), f.Reordered || d.Reordered
	}
	if t.Error != "" {
		f.Diff = append(f.Diff, "response")
	}
	for _, c := range t.Unmade {
		f.Unmade = append(f.Unmade, mockOf(c))
	}
	for _, m := range t.Missing {
		f.Missing = append(f.Missing, verdicts.Mock{Name: m.Name, Kind: m.Kind})
	}
	for _, destination := range t.Unreached {
		f.Unreached = append(f.Unreached, verdicts.Call{Protocol: "TCP", Call: "connect", Destination: destination, Phase: verdicts.NoMatch})
	}
	return f
}

func callsOf(calls []replay.Call, phase verdicts.Phase) (evidence []verdicts.Call) {
	for _, c := range calls {
		evidence = append(evidence, callOf(c, phase))
	}
	return evidence
}

// maxLabel keeps a long statement from filling verdicts.yaml.
const maxLabel = 200

func callOf(c replay.Call, phase verdicts.Phase) verdicts.Call {
	return verdicts.Call{Protocol: protocolName(c), Call: console.Cut(c.Label, maxLabel), Destination: c.Destination, Phase: phase}
}

// protocolName is how evidence spells a mock's kind.
func protocolName(c replay.Call) string {
	if c.Protocol == "Http" {
		return "HTTP"
	}
	return c.Protocol
}

func mockOf(c replay.Call) verdicts.Mock { return verdicts.Mock{Name: c.Mock, Kind: c.Protocol} }

// failing replays a set once, and names the tests that fail, in order.
func (s *session) failing(ctx context.Context, set *suite.Set, title string, skip map[string]bool) (names []string, err error) {
	result := replay.Run(ctx, set, s.replayOptions(set, title, skip))
	for _, t := range result.Tests {
		if !t.Passed() {
			names = append(names, t.Name)
		}
	}
	if result.SetFailed() {
		names = append(names, outsideTests)
	}
	if result.Stopped != nil && (len(result.Tests) == 0 || !result.Tests[0].Ran || ctx.Err() != nil) {
		s.Out.Print(s.appOutput()...)
		return nil, fmt.Errorf("%s could not be replayed: %w", set.Name, result.Stopped)
	}
	return names, nil
}
