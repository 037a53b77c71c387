package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"provenflow/gate"
	"provenflow/internal/model/trigger"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
)

// tally gathers what one set's run comes to.
type tally struct {
	*session
	plan     plan
	run      *gate.Run
	counts   gate.SetRun
	outcomes report.Set
}

func (t *tally) play(ctx context.Context, turn *turn, all bool) {
	set, hashes := turn.set, turn.hashes
	t.announce(set)
	t.addAbsent(set)
	snapshotRecording(set.Name, hashes, set.MocksHash, t.run.Read)
	t.counts.Quarantined = len(turn.skip)
	for _, name := range slices.Sorted(maps.Keys(turn.skip)) {
		t.outcomes.Tests = append(t.outcomes.Tests, report.Outcome{Name: name, Skipped: t.plan.list.Entries[name].String()})
	}
	if !turn.hasTests() {
		t.Out.Printf("NOTE  CI runs none of %s", set.Name)
		t.annotate(turn, nil)
		return
	}
	if turn.usesRealSecrets() {
		t.warn(set.Name + " runs with its real secrets, which a clone lacks: only judging shows whether stand-ins do")
	}
	t.planLive("the run of "+set.Name, 1)
	opts, result := t.replayOptions(set, "the gate", turn.skip), turn.result
	if result == nil {
		result = replay.Run(ctx, set, opts)
	} else {
		opts.Output.Write(turn.output.held.Bytes())
	}
	t.note(result.Notes)
	if result.UncheckedFiles {
		t.Out.Printf("NOTE  the app changes files, which %s was recorded without: it ran on copies, but what it wrote is not checked until you record it again", set.Name)
	}
	for _, test := range result.Tests {
		t.add(test, all && t.plan.list.Entries[test.Name].AppliesTo(hashes[test.Name]))
	}
	t.addUnowned(result)
	if !result.Passed() {
		t.noteMigrated(set)
	}
	t.annotate(turn, result)
	if !result.Passed() && ctx.Err() == nil && (result.Stopped != nil || slices.ContainsFunc(result.Tests, brokeDown)) {
		t.Out.Print(t.appOutput()...)
	}
}

// brokeDown reports whether the app's own output may explain a test's failure.
func brokeDown(t replay.TestResult) bool {
	return t.Error != "" || t.Response != nil && slices.Contains([]trigger.Outcome{trigger.Failed, trigger.Unanswered}, t.Response.Summary().Outcome)
}

func (t *tally) announce(set *suite.Set) {
	t.warn(set.Warnings...)
	if t.plan.listErr != nil {
		t.unreadable(t.plan.listErr)
	}
	if !set.Config.Judged && t.Proven {
		command := []string{"test", "--judge"}
		if resumable(set.Config) {
			command = []string{"record", "--resume"}
		}
		t.Out.Printf("UNLISTED  %s was never judged, so all its tests run and count, unless you quarantine them; to judge it → %s", set.Name, t.Shell.Command(t.args, command...))
	}
	if n := onlyMade(set); n > 0 {
		t.Out.Printf("NOTE  %s does not check the content of %s, as that is binary and differs in every run", set.Name, gate.Count(n, "write"))
	}
	for _, name := range t.plan.applied.Stale {
		t.Out.Printf("STALE  %s/%s changed since it was quarantined, so it runs", set.Name, name)
	}
}

func (t *tally) add(test replay.TestResult, quarantined bool) {
	name, outcome := t.plan.name+"/"+test.Name, report.Outcome{Name: test.Name, Elapsed: test.Elapsed}
	if quarantined && test.Ran {
		fate := "failed"
		if test.Passed() {
			fate = "passed"
		}
		t.Out.Printf("RAN ANYWAY  %s is quarantined (%s), and %s", name, t.plan.list.Entries[test.Name].Reason, fate)
	}
	switch {
	case !test.Ran:
		t.counts.NotRun++
		outcome.Failure = "not run: the run stopped first"
		t.outcomes.Tests = append(t.outcomes.Tests, outcome)
	case test.Passed():
		t.counts.Passed++
		t.outcomes.Tests = append(t.outcomes.Tests, outcome)
	default:
		t.counts.Failed++
		if test.OnlyResponseWrong() {
			t.counts.Acceptable = append(t.counts.Acceptable, name)
		}
		t.fail(outcome, name+": "+summarise(test), explain(name, test))
	}
}

func (t *tally) addUnowned(result *replay.Result) {
	name := t.plan.name
	if result.SetFailed() {
		t.counts.Fault = "a call that no test owns went wrong"
		t.fail(report.Outcome{Name: outsideTests}, name+": "+t.counts.Fault, explainUnowned(name, result))
	}
	if result.Stopped == nil {
		return
	}
	t.counts.Stopped = result.Stopped.Error()
	if errors.Is(result.Stopped, context.Canceled) {
		t.counts.Stopped = "interrupted"
	}
	line := fmt.Sprintf("NOT RUN  %s: %s (%s left)", name, t.counts.Stopped, gate.Count(t.counts.NotRun, "test"))
	t.fail(report.Outcome{Name: "(run)"}, name+": "+t.counts.Stopped, []string{line})
}

// maxFailures is how many failures the NEXT block lists.
const maxFailures = 20

func (t *tally) fail(outcome report.Outcome, summary string, details []string) {
	t.Out.Print(details...)
	outcome.Failure, outcome.Details = summary, details
	t.outcomes.Tests = append(t.outcomes.Tests, outcome)
	switch listed := len(t.run.Failures); {
	case listed < maxFailures:
		t.run.Failures = append(t.run.Failures, summary)
	case listed == maxFailures:
		t.run.Failures = append(t.run.Failures, "and more, all listed in "+t.report.Dir)
	}
}
