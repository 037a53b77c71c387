package gate

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// green returns a state that passes every row of the table of phases.
func green() State {
	return State{
		Sets: []Set{{Name: "s", Tests: 3, Quarantined: 1, Judged: true, Uploaded: true}}, Now: Snapshot{"s/a": "1"}, Saved: true,
		Last: &Run{Finished: true, Sets: []SetRun{{Name: "s", Passed: 2, Quarantined: 1}}, Read: Snapshot{"s/a": "1"}},
	}
}

// rows is the table of phases in its order, with each way to meet a row.
var rows = []struct {
	why   string
	meet  func(*State)
	phase string
}{
	{"no set", func(s *State) { s.Sets = nil }, "uninitialized []"},
	{"record was killed", func(s *State) { s.Last = &Run{Recording: true} }, "verified_red [stoppedShort]"},
	{"judging failed", func(s *State) { s.Last = &Run{Recording: true, Finished: true, Failures: []string{"s: red"}} }, "verified_red []"},
	{"record left nothing to run", func(s *State) { s.Last, s.Sets[0].Quarantined = &Run{Recording: true, Finished: true}, 3 }, "verified_empty []"},
	{"no gate since record", func(s *State) { s.Last, s.Sets[0].Quarantined = &Run{Recording: true, Finished: true}, 1 }, "recorded []"},
	{"a fresh clone", func(s *State) { s.Last = nil }, "recorded []"},
	{"a file changed", func(s *State) { s.Now["s/a"] = "2" }, "recorded [listsChanged]"},
	{"a file came", func(s *State) { s.Now["s/b"] = "1" }, "recorded [listsChanged]"},
	{"a file went", func(s *State) { delete(s.Now, "s/a") }, "recorded [listsChanged]"},
	{"the run was killed", func(s *State) { s.Last.Finished = false }, "verified_red [stoppedShort]"},
	{"the app crashed", func(s *State) { s.Last.Sets[0].Stopped = "exited" }, "verified_red [stoppedShort]"},
	{"a test failed", func(s *State) { s.Last.Sets[0].Failed = 1 }, "verified_red []"},
	{"a call that no test owns", func(s *State) { s.Last.Sets[0].Fault = "a call" }, "verified_red []"},
	{"no test ran", func(s *State) { s.Last.Sets[0].Passed = 0 }, "verified_empty []"},
	{"not CI's command", func(s *State) { s.Last.Partial = "--all" }, "recorded [partialRun]"},
	{"mocks not uploaded", func(s *State) { s.Sets[0].Uploaded = false }, "recorded [mocksNotUploaded]"},
	{"the workflow exists", func(s *State) { s.Wired = true }, "ci_wired []"},
	{"green", func(*State) {}, "verified_green []"},
}

func TestTheFirstRowThatAppliesGivesThePhase(t *testing.T) {
	for i, row := range rows {
		alone, withLater := green(), green()
		row.meet(&alone)
		for _, later := range slices.Backward(rows[i:]) {
			later.meet(&withLater)
		}
		for _, state := range []State{alone, withLater} {
			b := state.Next()
			if got := fmt.Sprint(b.Phase, " ", b.Causes); got != row.phase {
				t.Errorf("%s: got %s, want %s", row.why, got, row.phase)
			}
			if b.Summary == "" || b.Do == "" || b.Green() != (b.Run == "") {
				t.Errorf("%s: no next step in %+v", row.why, b)
			}
			if text := fmt.Sprint(b); b.Phase == Recorded && (b.Run != state.CI() || strings.Count(text, state.CI()) != 1) {
				t.Errorf("%s: CI's command is not given once:\n%s", row.why, text)
			}
		}
	}
}

func TestFailure(t *testing.T) {
	for want, run := range map[string]Run{
		"":                                   {Finished: true, Sets: []SetRun{{Passed: 1}, {Quarantined: 2}}},
		"no test ran":                        {Finished: true, Sets: []SetRun{{Quarantined: 2}}},
		"the run did not reach its end":      {Finished: true, Sets: []SetRun{{Passed: 1, NotRun: 1}}},
		"1 of 3 tests failed; t: it is gone": {Finished: true, Sets: []SetRun{{Passed: 2, Failed: 1}, {Name: "t", Fault: "it is gone"}}},
	} {
		if got := run.Failure(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCaveats(t *testing.T) {
	s := green()
	s.Sets = append(s.Sets, Set{Name: "t", Tests: 2, Stale: 1, Unreadable: true}, Set{Name: "u", Judged: true})
	want := []string{
		"1 quarantined test did not run, and will not in CI",
		"1 quarantined test changed since, and will run",
		"CI runs no test of u",
		"never judged, so a flaky test would fail CI: t",
		"verdicts.yaml is unreadable, so nothing is skipped in t",
	}
	if diff := cmp.Diff(want, s.Next().Caveats); diff != "" {
		t.Error(diff)
	}
	s.Last.Sets[0].Quarantined = 0 // as under --all
	if got := s.Next().Caveats[0]; got != "1 quarantined test will not run in CI" {
		t.Errorf("got %q of a test that ran", got)
	}
}

func TestCommandsCarryTheRunsFlags(t *testing.T) {
	shell, args := Shell{Path: "my app"}, []string{"-c", "go run .", "--delay", "2s", "--api-timeout", "9s"}
	for command, want := range map[string]string{
		"test":   "KEPLOY_PROVEN=1 keploy test -c 'go run .' --delay 2s --api-timeout 9s -p 'my app'",
		"record": "KEPLOY_PROVEN=1 keploy record -c 'go run .' --auto-replay-delay 2s -p 'my app'",
	} {
		if got := shell.Command(args, command); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWordsComeBackFromAShell(t *testing.T) {
	words := []string{"", "plain", "a b", "it's", `"$HOME" \n`, "`id`", "*", "~", "#", "a;b", "é", "two\nlines\\c1", "\x1b[2J'", "\xff", "%s\t"}
	line := Words(words...)
	out, err := exec.Command("sh", "-c", `printf '%s\0' `+line).Output()
	if diff := cmp.Diff(append(words, ""), strings.Split(string(out), "\x00")); err != nil || diff != "" || strings.ContainsAny(line, "\n\t\x1b") {
		t.Errorf("%q: %v\n%s", line, err, diff)
	}
}
