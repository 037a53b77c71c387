package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"provenflow/internal/inbound"
	"provenflow/internal/replay"
	"provenflow/internal/report"
	"provenflow/internal/suite"
)

// acceptRounds is how many replays must give an accepted response before it is written.
const acceptRounds = 3

// acceptance is the tests of one set that are to expect the last run's responses.
type acceptance struct {
	set    *suite.Set
	tests  []*suite.Test
	before []suite.Test
}

// Accept makes tests expect the responses of the last gate run. It replays their
// sets to learn what is generated in those, and writes nothing unless all of them pass.
func (p *Project) Accept(ctx context.Context, app App, targets []string) error {
	work, err := p.lastResponses(targets)
	if err != nil {
		return err
	}
	s, err := p.beginAsLast("accept", app)
	if err != nil {
		return err
	}
	defer s.close()
	for _, a := range work {
		if err := s.prove(ctx, a); err != nil {
			return err
		}
	}
	for _, a := range work {
		if err := p.rewrite(a.set, a.tests...); err != nil {
			return err
		}
		for i, t := range a.tests {
			p.Out.Print(append([]string{"ACCEPTED  " + a.set.Name + "/" + t.Name}, p.changes(a.set, &a.before[i], t)...)...)
		}
	}
	return nil
}

func (p *Project) lastResponses(targets []string) (work []*acceptance, err error) {
	if len(targets) == 0 {
		return nil, Usagef("name a test, as in test-set-0/post-orders-1")
	}
	results, err := p.Reports.Results("")
	if err != nil {
		return nil, err
	}
	for _, target := range targets {
		name, test, _, err := p.findTest(target)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(work, func(a *acceptance) bool { return a.set.Name == name })
		if at < 0 {
			set, err := p.loadFinished(name, p.Suite.Load)
			if err != nil {
				return nil, err
			}
			at, work = len(work), append(work, &acceptance{set: set})
		}
		a := work[at]
		t := a.set.Test(test)
		if slices.Contains(a.tests, t) {
			continue
		}
		response, err := p.acceptable(name, t, results.Find(name, test))
		if err != nil {
			return nil, fmt.Errorf("nothing was accepted: %s/%s %w", name, test, err)
		}
		a.tests, a.before = append(a.tests, t), append(a.before, *t)
		if date := t.Response.Header["Date"]; date != nil && response.Header["Date"] != nil {
			response.Header["Date"] = date // it is noise, and would only fill the git diff
		}
		expect(t, a.set.AsLoaded(response))
	}
	for _, a := range work {
		for i, t := range a.tests {
			err = errors.Join(err, p.checkRef(a.set, t, &a.before[i]))
		}
	}
	return work, err
}

func (p *Project) acceptable(set string, t *suite.Test, o *report.Outcome) (none inbound.Response, err error) {
	runGate, again := p.Shell.Keploy("test"), p.Shell.Keploy("record", "--from", set)
	switch {
	case o != nil && o.Skipped != "":
		return none, fmt.Errorf("is quarantined, so the last run has no response for it → %s", p.Shell.Keploy("test", "--all"))
	case o == nil || o.Evidence == nil && o.Failure != "":
		return none, fmt.Errorf("did not run in the last run → %s", runGate)
	case o.Evidence == nil:
		return none, errors.New("passed in the last run")
	case o.Evidence.Hash != t.Hash:
		return none, fmt.Errorf("changed since the last run → %s", runGate)
	case len(o.Evidence.Unanswered) > 0:
		return none, fmt.Errorf("has an unanswered call (%s), so its response is not what the app would really say: patch the mock, or record again → %s", o.Evidence.Unanswered[0].Label, again)
	case o.Evidence.CallsWrong():
		return none, fmt.Errorf("no longer makes its recorded calls, which a new response cannot mend → %s", again)
	case o.Evidence.Response == nil || o.Evidence.Response.Status == 0:
		return none, errors.New("got no response in the last run")
	}
	return o.Evidence.Response.Live(), nil
}

// prove learns the new responses, and holds the app to them as the gate will.
func (s *session) prove(ctx context.Context, a *acceptance) error {
	skip := s.quarantined(a.set)
	for _, t := range a.tests {
		delete(skip, t.Name)
	}
	replay.Relearn(ctx, a.set, s.replayOptions(a.set, "full round", skip), a.tests)
	for round := range acceptRounds {
		opts := s.replayOptions(a.set, fmt.Sprint("confirming round ", round+1), skip)
		opts.NoDrain = true
		result := replay.Run(ctx, a.set, opts)
		if result.Stopped != nil {
			s.Out.Print(s.appOutput()...)
			return fmt.Errorf("nothing was accepted: %s could not be replayed: %w", a.set.Name, result.Stopped)
		}
		for _, outcome := range result.Tests {
			if name := a.set.Name + "/" + outcome.Name; !outcome.Passed() && slices.Contains(a.tests, a.set.Test(outcome.Name)) {
				s.Out.Print(explain(name, outcome)...)
				return fmt.Errorf("nothing was accepted: %s does not repeat the last run's response: if the app changed since, run the gate again; if a field varies, mark it with keploy noise", name)
			}
		}
	}
	return nil
}
