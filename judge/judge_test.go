package judge

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"provenflow/verdicts"
)

var (
	unknown = []verdicts.Call{{Protocol: "HTTP", Call: "GET /flags", Destination: "flags:80", Phase: verdicts.NoMatch}}
	changed = []verdicts.Call{{Protocol: "HTTP", Call: "POST /orders", Phase: verdicts.BodyMismatch}}
	lost    = []verdicts.Call{{Protocol: "TCP", Call: "too long", Phase: verdicts.Recording}}
	mock    = []verdicts.Mock{{Name: "mock-1", Kind: "Http"}}
	field   = []string{"body.total"}

	clean   = Round{Tests: []Test{{Name: "a"}, {Name: "b"}}}
	onlyB   = Round{Tests: []Test{{Name: "b"}}}
	aFails  = Round{Tests: []Test{{Name: "a", Faults: Faults{Diff: field}}, {Name: "b"}}}
	unowned = Round{Tests: clean.Tests, Unowned: Faults{Unanswered: unknown}}
)

func caseOf(full Round, confirm ...Round) Case {
	return Case{Tests: []string{"a", "b"}, Full: full, Confirm: confirm}
}

func TestReasons(t *testing.T) {
	for _, c := range []struct {
		why           string
		test          Test
		full, confirm verdicts.Reason // by the round in which it first fails
	}{
		{"an unknown call", Test{Faults: Faults{Unanswered: unknown}}, verdicts.UnmockedCall, verdicts.Flipped},
		{"an unknown call explains what follows", Test{Faults: Faults{Unanswered: unknown, Unmade: mock, Diff: field}}, verdicts.UnmockedCall, verdicts.Flipped},
		{"a call never made", Test{Faults: Faults{Unmade: mock, Diff: field}}, verdicts.UnconsumedMock, verdicts.Flipped},
		{"only the response", Test{Faults: Faults{Diff: field}}, verdicts.ReplayOnly, verdicts.Flipped},
		{"a call's field", Test{Faults: Faults{Unanswered: changed, Diff: field}}, verdicts.RequestChanged, verdicts.Flipped},
		{"order has its own remedy in any round", Test{Faults: Faults{Unanswered: changed, Diff: field, Reordered: true}}, verdicts.UnstableOrder, verdicts.UnstableOrder},
		{"a missing mock explains its miss", Test{Faults: Faults{Missing: mock, Unanswered: unknown}}, verdicts.MockMissing, verdicts.MockMissing},
		{"a loss explains its miss", Test{Faults: Faults{Unanswered: unknown}, Lost: lost}, verdicts.CaptureIncomplete, verdicts.CaptureIncomplete},
		{"a live destination is down", Test{Faults: Faults{Unreached: unknown, Diff: field}}, verdicts.RealNotReached, verdicts.RealNotReached},
	} {
		c.test.Name = "a"
		round := Round{Tests: []Test{c.test, {Name: "b"}}}
		for _, r := range []struct {
			Case
			reason verdicts.Reason
			rounds verdicts.Rounds
		}{
			{caseOf(round, onlyB), c.full, verdicts.Rounds{Full: verdicts.Failed, Confirm: verdicts.Skipped}},
			{caseOf(clean, clean, round, onlyB), c.confirm, verdicts.Rounds{Full: verdicts.Passed, Confirm: verdicts.Failed}},
		} {
			v := r.Judge()
			if entry := v.Quarantined["a"]; len(v.Quarantined) != 1 || entry.Reason != r.reason || entry.Rounds != r.rounds || entry.Evidence.String() == "" || v.Red {
				t.Errorf("%s: got %+v, want a alone as %s with %v", c.why, v, r.reason, r.rounds)
			}
		}
	}
}

func TestSets(t *testing.T) {
	type outcome struct {
		A, B, NotJudged string
		SetFailed, Red  bool
	}
	for _, c := range []struct {
		why string
		Case
		want outcome
	}{
		{"all is well", caseOf(clean, clean), outcome{}},
		{"a loss alone fails nothing", caseOf(Round{Tests: []Test{{Name: "a", Lost: lost}}, Lost: lost}, clean), outcome{}},
		{"no test owns the call", caseOf(unowned), outcome{A: "set_failed", B: "set_failed", SetFailed: true}},
		{"it explains a crash at start-up", caseOf(Round{Unowned: unowned.Unowned, Stopped: "exited"}), outcome{A: "set_failed", B: "set_failed", SetFailed: true}},
		{"and the set lost data", caseOf(Round{Unowned: unowned.Unowned, Lost: lost}), outcome{A: "set_capture_incomplete", B: "set_capture_incomplete", SetFailed: true}},
		{"no quarantine mends it in a confirming round", caseOf(clean, clean, unowned), outcome{SetFailed: true, Red: true}},
		{"the full round stopped", caseOf(Round{Stopped: "exited"}), outcome{NotJudged: "exited"}},
		{"a confirming round stopped", caseOf(clean, Round{Stopped: "interrupted"}), outcome{NotJudged: "interrupted"}},
		{"b never passed, as a crash kept it from running", caseOf(Round{Tests: aFails.Tests[:1]}, Round{Tests: []Test{{Name: "b", Faults: Faults{Diff: field}}}}), outcome{A: "replay_only", B: "replay_only"}},
	} {
		// A case is judged alike after it has been saved.
		var saved Case
		if data, err := json.Marshal(c.Case); err != nil || json.Unmarshal(data, &saved) != nil {
			t.Fatalf("%s: it cannot be saved: %v", c.why, err)
		}
		for _, v := range []Verdict{c.Judge(), saved.Judge()} {
			got := outcome{v.Quarantined["a"].Reason.Name, v.Quarantined["b"].Reason.Name, v.NotJudged, v.SetFailed != nil, v.Red}
			if got != c.want {
				t.Errorf("%s: got %+v, want %+v", c.why, got, c.want)
			}
		}
	}
}

func TestNeedsRound(t *testing.T) {
	rounds := func(n int, last ...Round) Case {
		return caseOf(clean, append(slices.Repeat([]Round{clean}, n), last...)...)
	}
	for _, c := range []struct {
		why string
		Case
		fixed int
		spent time.Duration
		want  bool
	}{
		{"at least five, however slow", rounds(4), 0, time.Hour, true},
		{"five slow ones are enough", rounds(5), 0, time.Second, false},
		{"quick ones go on", rounds(29), 0, 999 * time.Millisecond, true},
		{"up to thirty", rounds(30), 0, 0, false},
		{"a fixed count, not reached", rounds(39), 40, time.Hour, true},
		{"a fixed count, reached", rounds(1), 1, 0, false},
		{"a new quarantine beats the fixed count", rounds(0, aFails), 1, 0, true},
		{"and the limit", rounds(29, aFails), 0, time.Hour, true},
		{"nothing is left to run", Case{Tests: []string{"a"}, Full: aFails}, 0, 0, false},
		{"CI would be red", rounds(1, unowned), 0, 0, false},
		{"a round stopped", rounds(1, Round{Stopped: "interrupted"}), 0, 0, false},
	} {
		if got := c.NeedsRound(c.fixed, c.spent); got != c.want {
			t.Errorf("%s: got %t", c.why, got)
		}
	}
}

func TestEvidenceIsFewAndDistinct(t *testing.T) {
	got := Faults{Diff: []string{"a", "a", "b", "c", "d", "e", "f"}, Nearest: mock, Unmade: mock}.evidence(lost)
	if diff := cmp.Diff(verdicts.Evidence{Calls: lost, Mocks: mock, Diff: []string{"a", "b", "c", "d", "e"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRoundsWithoutRealFindOnlyFlakes(t *testing.T) {
	failing := func(name string) Test { return Test{Name: name, Faults: Faults{Diff: []string{"body"}}} }
	c := Case{Tests: []string{"live", "dependent", "flaky"}, Full: Round{Passed: []string{"live", "dependent", "flaky"}}}
	c.AddWithoutReal([]Round{
		{Tests: []Test{failing("dependent"), failing("flaky")}, Unowned: failing("").Faults},
		{Tests: []Test{failing("dependent")}, Passed: []string{"flaky"}},
	})
	if v := c.Judge(); len(v.Quarantined) != 1 || v.Quarantined["flaky"].Reason != verdicts.Flipped || v.Red {
		t.Errorf("got %+v", v)
	}
	if !c.NeedsRound(1, time.Hour) {
		t.Error("a round without mock.real was taken for the last")
	}
}

func TestLosses(t *testing.T) {
	got := caseOf(Round{Tests: []Test{{Name: "a", Lost: slices.Concat(lost, lost)}, {Name: "b"}}, Lost: lost}).Losses()
	if diff := cmp.Diff([]Test{{Lost: lost}, {Name: "a", Lost: lost}}, got); diff != "" {
		t.Error(diff)
	}
}
