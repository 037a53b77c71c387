package curate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
)

// acceptRounds is how many replays must give an accepted response before it is written.
const acceptRounds = 3

// acceptance is the tests of one set that are to expect the last run's responses.
type acceptance struct {
	set    *suite.Set
	tests  []*suite.Test
	before map[string]*suite.Test // a copy of each, by name
}

// Accept makes tests expect the responses of the last gate run. It replays their
// sets to learn what is generated in those, and writes nothing unless all of them pass.
func Accept(ctx context.Context, p *ops.Project, app session.App, targets []string) error {
	work, err := lastResponses(p, targets)
	if err != nil {
		return err
	}
	s, err := session.BeginAsLast(p, "accept", app)
	if err != nil {
		return err
	}
	defer s.Close()
	for _, a := range work {
		if err := prove(ctx, s, a); err != nil {
			return err
		}
	}
	for _, a := range work {
		if err := rewrite(p, a.set, a.tests...); err != nil {
			return err
		}
		emitEdits(p, event.Accepted, a.set, a.tests, a.before)
	}
	return nil
}

func lastResponses(p *ops.Project, targets []string) (work []*acceptance, err error) {
	results, err := p.Reports.Results("")
	if err != nil {
		return nil, err
	}
	sets, tests, err := groupTargets(p, targets)
	if err != nil {
		return nil, err
	}
	for _, name := range sets {
		set, err := p.LoadToEdit(name, p.Suite.Load)
		if err != nil {
			return nil, err
		}
		a, err := expectOutcomes(p, set, tests[name], results.Outcomes(name))
		if err != nil {
			return nil, err
		}
		work = append(work, a)
	}
	return work, nil
}

// expectOutcomes gives the named tests the responses of their outcomes, in memory.
func expectOutcomes(p *ops.Project, set *suite.Set, names []string, outcomes map[string]*report.Outcome) (*acceptance, error) {
	if err := ops.MustHaveTests(set, names...); err != nil {
		return nil, err
	}
	a, tests := &acceptance{set: set, before: map[string]*suite.Test{}}, set.TestsByName()
	for _, name := range names {
		if a.before[name] != nil {
			continue
		}
		t := tests[name]
		if err := checkAcceptable(p, set.Name, t, outcomes[name]); err != nil {
			return nil, fmt.Errorf("nothing was accepted: %s/%s %w", set.Name, name, err)
		}
		a.tests, a.before[name] = append(a.tests, t), new(*t)
		expect(t, set.AsLoaded(t.Trigger.Driver.Accept(t.Trigger, outcomes[name].Evidence.Response.Live())))
	}
	return a, checkRefs(p, set, a.tests, a.before)
}

func checkAcceptable(p *ops.Project, set string, t *suite.Test, o *report.Outcome) error {
	runGate, again := p.Shell.Keploy("test"), p.Shell.Keploy("record", "--from", set)
	switch {
	case o != nil && o.Skipped != "":
		return fmt.Errorf("is quarantined, so the last run has no response for it → %s", p.Shell.Keploy("test", "--all"))
	case o == nil || o.Evidence == nil && o.Failure != "":
		return fmt.Errorf("did not run in the last run → %s", runGate)
	case o.Evidence == nil:
		return errors.New("passed in the last run")
	case o.Evidence.Hash != t.Hash:
		return fmt.Errorf("changed since the last run → %s", runGate)
	case len(o.Evidence.Unanswered) > 0:
		return fmt.Errorf("has an unanswered call (%s), so its response is not what the app would really say: use the command that the run gave for its cause, or record again → %s", o.Evidence.Unanswered[0].Title, again)
	case o.Evidence.CallsWrong():
		return fmt.Errorf("no longer makes its recorded calls, which a new response cannot mend → %s", p.Shell.Keploy("accept", "--all"))
	case o.Evidence.Response == nil || o.Evidence.Response.Status == 0:
		return errors.New("got no response in the last run")
	}
	return nil
}

// prove learns the new responses, and holds the app to them as the gate will.
// It uses mock.real destinations only if the tests fail without them.
func prove(ctx context.Context, s *session.Session, a *acceptance) error {
	if len(s.Settings.Mock.Real) > 0 && tryAcceptance(ctx, s, a, true) == nil {
		return nil
	}
	s.PlanReal("accept in "+a.set.Name, 2)
	return tryAcceptance(ctx, s, a, false)
}

// tryAcceptance explains a failure only if it did not spare mock.real, since one that did is tried again.
func tryAcceptance(ctx context.Context, s *session.Session, a *acceptance, spare bool) error {
	skip := s.Quarantined(a.set)
	for _, t := range a.tests {
		delete(skip, t.Name)
	}
	opts := s.StartRound(a.set, "full round", skip)
	opts.Spare = spare
	replay.Relearn(ctx, a.set, opts, a.tests)
	for round := range acceptRounds {
		opts := s.StartRound(a.set, fmt.Sprint("confirming round ", round+1), skip)
		opts.NoDrain, opts.Spare = true, spare
		result := replay.Run(ctx, a.set, opts)
		if result.Stopped != nil {
			if !spare {
				s.ShowOutput()
			}
			return fmt.Errorf("nothing was accepted: %s could not be replayed: %w", a.set.Name, result.Stopped)
		}
		if spare && slices.ContainsFunc(result.Live.Tests, func(name string) bool { return a.before[name] != nil }) {
			return replay.ErrNeedsLive
		}
		for _, outcome := range result.Tests {
			if a.before[outcome.Name] != nil && !outcome.Passed() {
				if !spare {
					s.Emit(session.Failure(a.set.Name, outcome))
				}
				return fmt.Errorf("nothing was accepted: %s/%s does not repeat the last run's response: if the app changed since, run the gate again; if a field varies, mark it with keploy noise", a.set.Name, outcome.Name)
			}
		}
		if !spare && result.Live.Any() {
			break // one round of real calls is enough
		}
	}
	return nil
}
