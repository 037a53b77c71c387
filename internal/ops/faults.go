package ops

import (
	"context"
	"errors"
	"slices"

	"provenflow/internal/model/plain"
	"provenflow/internal/run/replay"
	"provenflow/internal/wire/protocols"
	"provenflow/judge"
	"provenflow/verdicts"
)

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
	round := judge.Round{Lost: lossesOf(result.Lost)}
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
		if !t.Ran {
			continue
		}
		test := judge.Test{Name: t.Name, Faults: faultsOf(t), Lost: lossesOf(t.Lost)}
		if test.Any() || len(test.Lost) > 0 {
			round.Tests = append(round.Tests, test)
		} else {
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
		f.Unanswered = append(f.Unanswered, callOf(m.Call, phase))
		if m.Nearest != nil {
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

func lossesOf(calls []replay.Call) (evidence []verdicts.Call) {
	for _, c := range calls {
		evidence = append(evidence, callOf(c, verdicts.Recording))
	}
	return evidence
}

// maxLabel keeps a long statement from filling verdicts.yaml.
const maxLabel = 200

func callOf(c replay.Call, phase verdicts.Phase) verdicts.Call {
	return verdicts.Call{Protocol: protocols.All.Title(c.Protocol), Call: plain.Cut(c.Label, maxLabel), Destination: c.Destination, Phase: phase}
}

func mockOf(c replay.Call) verdicts.Mock { return verdicts.Mock{Name: c.Mock, Kind: c.Protocol} }
