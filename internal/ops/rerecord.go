package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/run/record"
	"provenflow/internal/store/suite"
)

// recordAgain is record --from.
func (s *session) recordAgain(ctx context.Context, opts RecordOptions) (int, error) {
	if err := s.checkSet(opts.From); err != nil {
		return ExitRed, err
	}
	old, err := s.loadWhole(opts.From)
	if err != nil {
		return ExitRed, err
	}
	var wanted map[string]bool
	if opts.resend, wanted, err = s.planResend(opts); err != nil {
		return ExitRed, err
	}
	s.Out.Printf("Sending %s of %s again, to the app with its live dependencies.", gate.Count(len(opts.resend.Tests), "request"), old.Name)
	s.Suite.Replacing = old.Name
	summary, err := s.capture(opts)
	s.Suite.Replacing = ""
	if summary.Exited {
		s.Out.Print(s.appOutput()...)
		err = errors.Join(err, fmt.Errorf("the app exited with code %d", summary.ExitCode))
	} else {
		err = errors.Join(err, summary.Unsent)
	}
	if err == nil {
		err = s.replace(ctx, old, summary.Set, wanted, opts)
	}
	if errors.Is(err, errHalfWritten) {
		err = errors.Join(err, s.Suite.UpdateConfig(summary.Set, func(c *suite.Config) { c.Replaces = "" }))
		return ExitRed, fmt.Errorf("%w; the new recording is whole in %s", err, s.Suite.Path(summary.Set))
	}
	if summary.Set != "" {
		err = errors.Join(err, s.Suite.Remove(summary.Set))
	}
	if err != nil {
		s.Out.Printf("NOT REPLACED  %s is as it was: %v", old.Name, err)
		if !opts.CurrentFiles {
			s.noteMigrated(old)
		}
		again := append([]string{"record", "--from", old.Name}, opts.Tests...)
		if opts.AllowErrors {
			again = append(again, "--allow-errors")
		}
		if opts.CurrentFiles {
			again = append(again, "--current-files")
		}
		return s.endRecordingAs(ExitRed, gate.Run{Failures: []string{old.Name + " was not recorded again"}, Again: again})
	}
	return s.endRecording(ExitGood)
}

// planResend chooses the named tests, or all, with those that make their ids and tokens.
func (s *session) planResend(opts RecordOptions) (resend *record.Resend, wanted map[string]bool, err error) {
	set, err := s.Suite.Load(opts.From)
	if err != nil {
		return nil, nil, err
	}
	if len(set.Tests) == 0 {
		return nil, nil, fmt.Errorf("%s has no test to send", set.Name)
	}
	set.RevealAll()
	s.censor.Know(set.Secrets)
	var names []string
	for _, name := range opts.Tests {
		names = append(names, strings.TrimPrefix(name, set.Name+"/"))
	}
	if err := mustHaveTests(set, names...); err != nil {
		return nil, nil, err
	}
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(testsByName(set)))
	}
	wanted = nameSet(names)
	sent := only(set, func(name string) bool { return wanted[name] })
	keepFileWriters(sent)
	sent.keepSourcesOf(usedBy) // live dependencies reply from their own data
	tests := sent.without().Tests
	if i := slices.IndexFunc(tests, func(t *suite.Test) bool { return t.Trigger.Lost != "" }); i >= 0 {
		return nil, nil, fmt.Errorf("%s/%s cannot be sent again (%s): delete it, or name the other tests", set.Name, tests[i].Name, tests[i].Trigger.Lost)
	}
	spec, err := set.FileSpec()
	if opts.CurrentFiles {
		spec.Stored = nil
	}
	return &record.Resend{Set: set, Tests: tests, Files: withContent(spec.Stored), Delay: s.app.Delay, Timeout: s.app.APITimeout, HealthURL: s.app.HealthURL}, wanted, err
}

// replace puts the wanted tests of a new recording in the place of the old ones.
func (s *session) replace(ctx context.Context, old *suite.Set, name string, wanted map[string]bool, opts RecordOptions) error {
	fresh, err := s.finish(name)
	if err != nil {
		return err
	}
	replaces, err := s.pairResent(old, fresh, wanted, opts)
	if err != nil {
		return err
	}
	// Between learning and confirming, the joined set is replayed; with named tests, perhaps first without their logins.
	s.planJudging(old.Name, fresh, 1+min(1, len(opts.Tests)), opts.ConfirmRounds)
	if _, err := s.learnFresh(ctx, fresh, old.Name, replaces); err != nil {
		return err
	}
	draft, err := s.withLogins(ctx, old, fresh, replaces)
	if err != nil {
		return err
	}
	err = s.graft(ctx, old, draft, nil, opts.ConfirmRounds)
	if errors.Is(err, errWouldFail) && len(replaces) < len(old.Tests) {
		return fmt.Errorf("%w; if the tests share state in the app, record all of them again → %s", err, s.Shell.Command(s.args, "record", "--from", old.Name))
	} else if err != nil {
		return err
	}
	for _, t := range draft.Grafted {
		if !wanted[t.Name] {
			s.Out.Printf("ADDED  %s/%s makes the token that the new tests send", old.Name, t.Name)
		}
	}
	s.Out.Printf("REPLACED  %s of %s; review the change → %s", gate.Count(len(replaces), "test"), old.Name, s.Shell.Keploy("diff"))
	return nil
}

// pairResent gives, by a new test's name, the wanted test that it replaces. It refuses a grave change of outcome.
func (s *session) pairResent(old, fresh *suite.Set, wanted map[string]bool, opts RecordOptions) (map[string]*suite.Test, error) {
	pairs, err := opts.resend.Pair(fresh)
	if err != nil {
		return nil, err
	}
	if others := len(fresh.Tests) - len(pairs); others > 0 {
		s.Out.Printf("NOTE  other clients sent the app %s meanwhile, which will not join the set", gate.Count(others, "request"))
	}
	list, _ := s.readList(old.Name) // it was read before the recording
	oldTests, replaces := testsByName(old), map[string]*suite.Test{}
	var broken []string
	for _, pair := range pairs {
		was := oldTests[pair.Was.Name]
		if wanted[was.Name] {
			replaces[pair.Is.Name] = was
		}
		if pair.Text != "" {
			s.Out.Printf("STATUS  %s/%s: %s", old.Name, was.Name, s.censor.Text(pair.Text))
		}
		if pair.Grave && !opts.AllowErrors && !isObsolete(list, was) {
			broken = append(broken, was.Name)
		}
	}
	if len(broken) == 0 {
		return replaces, nil
	}
	remedy := "give the dependencies the data that they had at the first recording"
	if unsent := len(old.Tests) - len(opts.resend.Tests); unsent > 0 {
		remedy += fmt.Sprintf(", and name the earlier tests that write what it reads (%d were not sent),", unsent)
	}
	return nil, fmt.Errorf("%s now got an error, another class of status or another redirect, the first being %s: %s or, if that is intended, add --allow-errors", gate.Count(len(broken), "test"), broken[0], remedy)
}

// withLogins drafts the set with the new tests and, if they fail alone, with those that make their
// tokens: the app checks a signed token itself, and that of the old recording may have expired.
func (s *session) withLogins(ctx context.Context, old, fresh *suite.Set, replaces map[string]*suite.Test) (*suite.Draft, error) {
	th := only(fresh, func(name string) bool { return replaces[name] != nil })
	alone := old.Graft(fresh, th.without().Tests, replaces)
	th.keepSourcesOf(headerWords)
	if len(th.needed) == 0 {
		return alone, nil
	}
	failing, err := s.failing(ctx, alone.Set, "without its logins", s.quarantined(old))
	if !slices.ContainsFunc(alone.Grafted, func(t *suite.Test) bool { return failing[t.Name] }) {
		return alone, err
	}
	return old.Graft(fresh, th.without().Tests, replaces), nil
}
