package curate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/host/files"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/run/record"
	"provenflow/internal/store/suite"
)

// ReplaceOptions say which tests record --from sends again.
type ReplaceOptions struct {
	From         string   // the set
	Tests        []string // none for all
	CurrentFiles bool     // start from the disk, and not from the set's stored files
	AllowErrors  bool     // a request may now get another class of status, or another redirect
}

// Replacement is tests of a set that are to be recorded again.
type Replacement struct {
	Old    *suite.Set
	Resend *record.Resend // the wanted tests, and those that make their ids and tokens

	s      *session.Session
	opts   ReplaceOptions
	wanted map[string]bool
}

// PlanReplacement chooses what to send.
func PlanReplacement(s *session.Session, opts ReplaceOptions) (*Replacement, error) {
	if _, err := s.NeedSets(opts.From); err != nil {
		return nil, err
	}
	old, err := s.LoadWhole(opts.From)
	if err != nil {
		return nil, err
	}
	set, err := s.Suite.Load(opts.From) // a second copy, as live dependencies need the real secrets
	if err != nil {
		return nil, err
	}
	if len(set.Tests) == 0 {
		return nil, fmt.Errorf("%s has no test to send", set.Name)
	}
	set.RevealAll()
	s.Censor.Know(set.Secrets)
	var names []string
	for _, name := range opts.Tests {
		names = append(names, strings.TrimPrefix(name, set.Name+"/"))
	}
	if err := ops.MustHaveTests(set, names...); err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(set.TestsByName()))
	}
	wanted := ops.NameSet(names)
	sent := only(set, func(name string) bool { return wanted[name] })
	sent.keepFileWriters()
	sent.keepSourcesOf(usedBy) // live dependencies reply from their own data
	tests := sent.draft().Tests
	if i := slices.IndexFunc(tests, func(t *suite.Test) bool { return t.Trigger.Lost != "" }); i >= 0 {
		return nil, fmt.Errorf("%s/%s cannot be sent again (%s): delete it, or name the other tests", set.Name, tests[i].Name, tests[i].Trigger.Lost)
	}
	spec, err := set.FileSpec(s.Env.Dir, s.Env.Get("HOME"))
	if opts.CurrentFiles {
		spec.Stored = nil
	}
	resend := &record.Resend{Set: set, Tests: tests, Files: withContent(s.Project, spec.Stored), Delay: s.App.Delay, Timeout: s.App.APITimeout, HealthURL: s.App.HealthURL}
	return &Replacement{old, resend, s, opts, wanted}, err
}

// withContent takes a file that was only listed from the disk, if it is there, as a new recording may read it.
func withContent(p *ops.Project, stored []files.Entry) []files.Entry {
	stored = slices.Clone(stored)
	for i, e := range stored {
		if e.Kind == files.Listed && p.Exists(e.Name) {
			stored[i].Kind = files.OnDisk
		}
	}
	return stored
}

// Apply puts the wanted tests of the new recording in the place of the old ones.
// Where it can, it takes only what has changed.
func (r *Replacement) Apply(ctx context.Context, fresh *suite.Set, rounds int) error {
	replaces, err := r.pair(fresh)
	if err != nil {
		return err
	}
	if len(replaces) == len(r.Old.Tests) && !slices.Equal(committedNames(r.Old), committedNames(fresh)) {
		r.s.Emit(event.WhollyReplaced{Set: r.Old.Name, Cause: "the new recording commits other files of the app"})
		return r.replace(ctx, fresh, replaces, rounds)
	}
	rebased, err := r.Rebase(ctx, fresh)
	if err == nil {
		err = rebased.Write(ctx, fresh)
	}
	if errors.Is(err, ErrApart) && ctx.Err() == nil {
		r.s.Emit(event.WhollyReplaced{Set: r.Old.Name, Cause: err.Error()})
		return r.replace(ctx, fresh, replaces, rounds)
	} else if err == nil {
		r.s.Emit(rebased.Summary)
		r.s.Emit(event.Replaced{Set: r.Old.Name, Tests: len(replaces), Next: r.s.Shell.Keploy("diff")})
	}
	return err
}

// committedNames change with files.include, and only tests that are written anew bring their files.
func committedNames(set *suite.Set) (names []string) {
	for _, file := range set.CommittedFiles() {
		names = append(names, file.Name)
	}
	slices.Sort(names)
	return names
}

// ReplaceWhole is Apply for a recording that cannot be compared with the old one.
func (r *Replacement) ReplaceWhole(ctx context.Context, fresh *suite.Set) error {
	replaces, err := r.pair(fresh)
	if err != nil {
		return err
	}
	return r.replace(ctx, fresh, replaces, 0)
}

func (r *Replacement) replace(ctx context.Context, fresh *suite.Set, replaces map[string]*suite.Test, rounds int) error {
	s, old := r.s, r.Old
	// Between learning and confirming, the joined set is replayed; with named tests, perhaps first without their logins.
	s.PlanJudging(old.Name, 1+min(1, len(r.opts.Tests)), rounds)
	if _, err := learnFresh(ctx, s, fresh, old.Name, replaces); err != nil {
		return err
	}
	draft, err := withLogins(ctx, s, old, fresh, replaces)
	if err != nil {
		return err
	}
	err = commitDraft(ctx, s, old, draft, nil, rounds)
	if errors.Is(err, errWouldFail) && len(replaces) < len(old.Tests) {
		return fmt.Errorf("%w; if the tests share state in the app, record all of them again → %s", err, s.Command("record", "--from", old.Name))
	} else if err != nil {
		return err
	}
	for _, t := range draft.Added {
		if !r.wanted[t.Name] {
			s.Emit(event.TestChanged{Set: old.Name, Test: t.Name, Change: event.AddedLogin})
		}
	}
	s.Emit(event.Replaced{Set: old.Name, Tests: len(replaces), Next: s.Shell.Keploy("diff")})
	return nil
}

// pair gives, by a new test's name, the wanted test that it replaces. It refuses a grave change of outcome.
func (r *Replacement) pair(fresh *suite.Set) (map[string]*suite.Test, error) {
	s, old := r.s, r.Old
	pairs, err := r.Resend.Pair(fresh)
	if err != nil {
		return nil, err
	}
	if others := len(fresh.Tests) - len(pairs); others > 0 {
		s.Emit(event.OtherRequests{Requests: others})
	}
	list, _ := s.Verdicts(old.Name) // it was read before the recording
	oldTests, replaces := old.TestsByName(), map[string]*suite.Test{}
	var broken []string
	for _, pair := range pairs {
		was := oldTests[pair.Was.Name]
		if r.wanted[was.Name] {
			replaces[pair.Is.Name] = was
		}
		if pair.Text != "" {
			s.Emit(event.StatusChanged{Set: old.Name, Test: was.Name, Change: s.Censor.Text(pair.Text)})
		}
		if pair.OtherOutcome && !r.opts.AllowErrors && !isObsolete(list, was) {
			broken = append(broken, was.Name)
		}
	}
	if len(broken) == 0 {
		return replaces, nil
	}
	allow := "add --allow-errors"
	if r.Resend.Mocked != nil {
		allow = "call every service again → " + s.Command("record", "--from", old.Name, "--allow-errors")
	}
	remedy := "give the dependencies the data that they had at the first recording"
	if unsent := len(old.Tests) - len(r.Resend.Tests); unsent > 0 {
		remedy += fmt.Sprintf(", and name the earlier tests that write what it reads (%d were not sent),", unsent)
	}
	return nil, fmt.Errorf("%s now got an error, another class of status or another redirect, the first being %s: %s or, if that is intended, %s", gate.Count(len(broken), "test"), broken[0], remedy, allow)
}

// withLogins drafts the set with the new tests and, if they fail alone, with those that make their
// tokens: the app checks a signed token itself, and that of the old recording may have expired.
func withLogins(ctx context.Context, s *session.Session, old, fresh *suite.Set, replaces map[string]*suite.Test) (*suite.Draft, error) {
	sub := only(fresh, func(name string) bool { return replaces[name] != nil })
	alone := old.Merge(fresh, sub.draft().Tests, replaces)
	sub.keepSourcesOf(headerWords)
	if len(sub.needed) == 0 {
		return alone, nil
	}
	failing, err := s.Failing(ctx, alone.Set, "without its logins", s.Quarantined(old))
	if !slices.ContainsFunc(alone.Added, func(t *suite.Test) bool { return failing[t.Name] }) {
		return alone, err
	}
	return old.Merge(fresh, sub.draft().Tests, replaces), nil
}
