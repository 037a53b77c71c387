package session

import (
	"context"
	"errors"
	"slices"

	"provenflow/internal/model/plain"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
	"provenflow/internal/wire/protocols"
	"provenflow/judge"
	"provenflow/verdicts"
)

// RoundOf gives a round's result in the judge's terms, which hold no recorded or live value.
func RoundOf(result *replay.Result) judge.Round {
	round := judge.Round{Lost: lossesOf(result.Lost), Learned: result.Learned}
	if errors.Is(result.Stopped, context.Canceled) {
		round.Stopped = "interrupted"
		return round
	}
	round.Unowned = FaultsOf(result.Unowned())
	exit, crashed := errors.AsType[*replay.Exit](result.Stopped)
	for _, t := range result.Tests {
		if crashed && t.Name == exit.Test {
			t.Ran, t.Error = true, exit.Error()
		}
		if !t.Ran {
			continue
		}
		test := judge.Test{Name: t.Name, Faults: FaultsOf(t), Lost: lossesOf(t.Lost), Flipped: t.Flipped, Elsewhere: t.Elsewhere}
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

// FaultsOf is the same for one test.
func FaultsOf(t replay.TestResult) (f judge.Faults) {
	diffs := t.Diffs
	for _, m := range t.Misses {
		phase := verdicts.NoMatch
		if m.Changed {
			phase, diffs = verdicts.BodyMismatch, slices.Concat(m.Diffs, diffs)
		}
		f.Unanswered = append(f.Unanswered, callOf(m.Call, phase))
		if m.Nearest != nil {
			f.Nearest = append(f.Nearest, verdicts.Mock{Name: m.Nearest.Mock, Kind: m.Nearest.Protocol})
		}
	}
	for _, d := range diffs {
		f.Diff, f.Reordered = append(f.Diff, d.Field), f.Reordered || d.Reordered
	}
	if t.Error != "" {
		f.Diff = append(f.Diff, "response")
	}
	for _, c := range t.Unmade {
		f.Unmade = append(f.Unmade, verdicts.Mock{Name: c.Mock, Kind: c.Protocol})
	}
	for _, m := range t.Missing {
		f.Missing = append(f.Missing, verdicts.Mock{Name: m.Name, Kind: m.Kind})
	}
	for _, destination := range t.Unreached {
		f.Unreached = append(f.Unreached, verdicts.Call{Protocol: "TCP", Call: "connect", Destination: destination, Phase: verdicts.NoMatch})
	}
	return f
}

func lossesOf(calls []report.Call) (evidence []verdicts.Call) {
	for _, c := range calls {
		evidence = append(evidence, callOf(c, verdicts.Recording))
	}
	return evidence
}

func callOf(c report.Call, phase verdicts.Phase) verdicts.Call {
	const maxLabel = 200 // so that a long statement does not fill verdicts.yaml
	return verdicts.Call{Protocol: protocols.All.Title(c.Protocol), Call: plain.Cut(c.Label, maxLabel), Destination: c.Destination, Phase: phase}
}
