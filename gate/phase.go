package gate

import (
	"slices"
	"strings"
)

// Phase is where the suite stands.
type Phase string

// The phases.
const (
	Uninitialized Phase = "uninitialized"
	Recorded      Phase = "recorded"
	VerifiedRed   Phase = "verified_red"
	VerifiedEmpty Phase = "verified_empty"
	VerifiedGreen Phase = "verified_green"
	CIWired       Phase = "ci_wired"
)

// Cause says why a run is not the verdict that it seems to be.
type Cause string

// The causes.
const (
	ListsChanged     Cause = "listsChanged"
	StoppedShort     Cause = "stoppedShort"
	PartialRun       Cause = "partialRun"
	MocksNotUploaded Cause = "mocksNotUploaded"
)

// State is the suite on disk, and what was last done with it.
type State struct {
	Sets  []Set
	Now   Snapshot
	Last  *Run // nil if nothing was, as in a fresh clone
	Wired bool // the CI workflow exists
	Saved bool // keploy.yml has a command
	Shell Shell

	// These are from keploy.yml.
	Real, Ignore   []string
	IgnoreOrdering bool
	MinKept        float64
}

// Set is one set on disk.
type Set struct {
	Name        string
	Tests       int
	Quarantined int
	Stale       int
	Unreadable  bool // its verdicts.yaml
	Judged      bool
	Resumable   bool // record --resume would judge it
	Uploaded    bool
	// NeedsSecrets says that the app needs real values, which are in no committed file.
	NeedsSecrets bool
	LocalFiles   []string // the app's files that its tests start from, and that are not committed
}

// Next gives the phase by the first row of the table in docs/flow.md that
// applies. The caller gives a green block its Commit and Recipe.
func (s State) Next() Block {
	b := s.decide()
	b.Caveats = s.caveats()
	if !s.Saved && (s.Last == nil || !slices.Contains(s.Last.Args, "-c")) {
		b.Do += `; as keploy.yml has no command, add the one that starts the app: -c "./app"`
	}
	return b
}

func (s State) decide() Block {
	last := s.Last
	switch {
	case len(s.Sets) == 0:
		return Block{Phase: Uninitialized, Summary: "there is no test set yet", Do: "record one: send requests to the app, then press Ctrl+C", Run: s.record()}
	case last == nil:
		return s.recorded("the gate has not run here yet")
	case last.Recording:
		return s.afterRecord()
	}
	changed, sum := last.Read.Changed(s.Now), last.total()
	switch faults := last.faults(); {
	case len(changed) > 0:
		return s.recorded("changed since the last run: "+few(changed), ListsChanged)
	case last.stoppedShort():
		return Block{Phase: VerifiedRed, Causes: []Cause{StoppedShort}, Summary: strings.Join(faults, "; "), Failures: last.Failures,
			Do: "mend any cause shown, then run the gate to its end", Run: s.CI(), Options: s.refresh()}
	case len(faults) == 1 && last.Thin() != "":
		return Block{Phase: VerifiedRed, Summary: faults[0], Run: s.command("test", "--judge"), Options: []Option{{"record more", s.record()}},
			Do: "no test failed, but too many are quarantined: follow their remedies and judge again, delete those that cannot be mended, or lower test.minKept in keploy.yml"}
	case len(faults) > 0:
		return s.red(strings.Join(faults, "; "))
	case sum.Passed == 0 && !last.Shard:
		return s.empty("the last run ran no test")
	case last.Partial != "":
		return s.recorded("the last run passed, but is not the verdict: "+last.Partial, PartialRun)
	}
	if missing := s.sets(func(set Set) bool { return !set.Uploaded }); len(missing) > 0 {
		b := s.recorded("the last run passed, but the registry lacks the mocks of "+few(missing), MocksNotUploaded)
		b.Do, b.Options = "upload the mocks, then run the gate", []Option{{"upload the mocks", s.Shell.Keploy("mock", "upload")}}
		return b
	}
	b := Block{Phase: VerifiedGreen, Summary: Count(sum.Passed, "test") + " passed in " + Count(len(s.Sets), "set"),
		Ask: "commit the suite and add it to CI?", Do: "git add the paths on the commit line, and save the recipe as " + Workflow,
		Options: []Option{{"record more", s.record()}}}
	if s.Wired {
		b.Phase, b.Ask, b.Do = CIWired, "commit the suite?", "git add the paths on the commit line; CI runs them through "+Workflow
	}
	return b
}

func (s State) afterRecord() Block {
	switch {
	case !s.Last.Finished || len(s.Last.Failures) > 0:
		b := Block{Phase: VerifiedRed, Summary: "the recording was not judged, or CI would be red", Failures: s.Last.Failures, Do: "mend the cause, then record again", Run: s.record()}
		if !s.Last.Finished {
			b.Causes = []Cause{StoppedShort}
		}
		if len(s.Last.Again) > 0 {
			b.Summary, b.Run = "the new recording was not taken, and the suite is as it was", s.command(s.Last.Again...)
		} else if len(s.sets(func(set Set) bool { return set.Resumable })) > 0 {
			b.Do, b.Run = "mend any cause shown, then judge what was recorded", s.command("record", "--resume")
		}
		return b
	case len(s.sets(func(set Set) bool { return set.Tests > set.Quarantined })) == 0:
		return s.empty("CI would run no test")
	}
	return s.recorded("the gate has not run since the recording")
}

func (s State) recorded(summary string, causes ...Cause) Block {
	return Block{Phase: Recorded, Causes: causes, Summary: summary, Do: "run the gate, which is the suite's only verdict", Run: s.CI()}
}

// SecretsMissing is the Fault of a set that could not run without real secrets.
const SecretsMissing = "it needs KEPLOY_SECRETS"

func (s State) red(summary string) Block {
	if slices.ContainsFunc(s.Last.Sets, func(set SetRun) bool { return set.Fault == SecretsMissing }) {
		return Block{Phase: VerifiedRed, Summary: summary, Failures: s.Last.Failures, Run: s.CI(),
			Do: "set KEPLOY_SECRETS to what " + s.Shell.Keploy("secrets", "export") + " prints where the set was recorded, then run the gate again"}
	}
	var missing []string
	for _, set := range s.Last.Sets {
		missing = append(missing, set.Missing...)
	}
	if len(missing) > 0 {
		b := Block{Phase: VerifiedRed, Summary: summary, Failures: s.Last.Failures, Run: s.CI(),
			Ask: "were the missing tests deleted on purpose?", Do: "if not, restore their files, which a .gitignore rule may have kept out of git, and run the gate again"}
		b.Options = []Option{{"it was on purpose: delete them from the suite", s.Shell.Keploy(append([]string{"delete"}, missing...)...)}}
		return b
	}
	return Block{Phase: VerifiedRed, Summary: summary, Failures: s.Last.Failures,
		Ask: "is the change in the app intended?", Do: "if not, fix the app and run the gate again", Run: s.CI(),
		Options: append(s.updates(), Option{"a test is flaky: judge again", s.command("test", "--judge")})}
}

// mostNamed is how many tests or files an option names, where a shorter command does as well.
const mostNamed = 10

// updates offers a way to bring each failed set up to date.
func (s State) updates() (options []Option) {
	if s.Last.Acceptable {
		options = append(options, Option{"it is intended: take every change that needs no new reply", s.Shell.Keploy("accept", "--all")})
	}
	options = append(options, s.refresh()...)
	for _, set := range s.Last.Sets {
		if n := len(set.Acceptable); n > 0 && n <= mostNamed && n == set.Failed && set.Fault == "" {
			options = append(options, Option{"it is intended: expect the new responses", s.Shell.Keploy(append([]string{"accept"}, set.Acceptable...)...)})
		} else if set.Failed > 0 || set.Fault != "" {
			options = append(options, Option{"it is intended: start the dependencies, and record " + set.Name + " again", s.command("record", "--from", set.Name)})
		}
	}
	return options
}

// refresh offers that command, if a change needs a new reply or has kept the app from starting.
func (s State) refresh() []Option {
	if !s.Last.Refreshable && !(s.Last.Acceptable && s.Last.stoppedShort()) {
		return nil
	}
	words := []string{"refresh"}
	for _, destination := range s.Last.Live {
		words = append(words, "--live", destination)
	}
	return []Option{{"it is intended: reset the databases, and take the new replies from them", s.command(words...)}}
}

func (s State) empty(summary string) Block {
	return Block{Phase: VerifiedEmpty, Summary: summary, Do: "follow the remedies of the quarantined tests, or record others", Run: s.record(),
		Options: []Option{{"judge again", s.command("test", "--judge")}}}
}

func (s State) sets(is func(Set) bool) (names []string) {
	for _, set := range s.Sets {
		if is(set) {
			names = append(names, set.Name)
		}
	}
	return names
}

// CI is the command that CI runs.
func (s State) CI() string { return s.command("test") }

func (s State) record() string { return s.command("record") }

func (s State) command(words ...string) string {
	if s.Last == nil {
		return s.Shell.Keploy(words...)
	}
	return s.Shell.Command(s.Last.Args, words...)
}
