package testrun

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/host/files"
	"provenflow/internal/model/trigger"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// maxFailures is how many failures the NEXT block lists.
const maxFailures = 20

// setRun is one set's part of a gate run.
type setRun struct {
	*gateRun
	state   ops.SetState
	set     *suite.Set
	loadErr error
	skip    map[string]bool

	result *replay.Result // only if it was played ahead, with --parallel
	output heldOutput

	counts   gate.SetRun
	outcomes []report.Outcome
}

func (g *gateRun) load(state ops.SetState) *setRun {
	r := &setRun{gateRun: g, state: state, counts: gate.SetRun{Name: state.Name}}
	if r.set, r.loadErr = g.Suite.Load(state.Name); r.loadErr != nil {
		return r
	}
	if !g.opts.All { // by the hashes that were loaded, should a file have changed since the snapshot
		r.skip = ops.NameSet(state.Verdicts.Apply(ops.Hashes(r.set)).Quarantined)
	}
	if r.usesRealSecrets() {
		r.set.RevealAll()
	}
	return r
}

func (r *setRun) hasTests() bool { return r.loadErr == nil && len(r.skip) < len(r.set.Tests) }

// usesRealSecrets is true until judging has found out which secrets a stand-in can replace.
func (r *setRun) usesRealSecrets() bool { return !r.set.Config.Judged && len(r.set.Secrets) > 0 }

func (r *setRun) play(ctx context.Context) {
	if err := r.loadErr; err != nil {
		r.counts.Fault = "it cannot be read"
		if errors.As(err, new(*suite.MissingSecrets)) {
			r.counts.Fault = gate.SecretsMissing
		}
		r.fail(report.Outcome{Name: "(set)", Failure: err.Error()}, event.SetUnreadable{Set: r.state.Name, Cause: err.Error()})
		return
	}
	set, tests := r.set, r.set.TestsByName()
	r.emitCaveats()
	ops.SnapshotRecording(set.Name, ops.Hashes(set), set.MocksHash, r.run.Read)
	r.addNotSent(tests)
	if !r.hasTests() {
		r.Emit(event.NothingToRun{Set: set.Name})
		return
	}
	result := r.replay(ctx)
	for _, t := range result.Tests {
		r.addTest(tests[t.Name], t)
	}
	r.addUnowned(result)
	r.emitMoreCalls(result.Tests)
	if !result.Passed() {
		r.NoteOutdated(set)
		if ctx.Err() == nil && (result.Stopped != nil || slices.ContainsFunc(result.Tests, appFailed)) {
			r.ShowOutput()
		}
	}
}

func (r *setRun) replay(ctx context.Context) *replay.Result {
	if r.usesRealSecrets() {
		r.Warn(r.set.Name + " runs with its real secrets, which a clone lacks: only judging shows whether stand-ins do")
	}
	r.PlanReal("the run of "+r.set.Name, 1)
	opts, result := r.StartRound(r.set, "the gate", r.skip), r.result
	if result == nil {
		result = replay.Run(ctx, r.set, opts)
	} else {
		opts.Output.Write(r.output.held.Bytes())
	}
	r.Note(result.Notes)
	extra := event.ExtraReads{Set: r.set.Name}
	for _, t := range slices.Backward(result.Tests) {
		if len(t.Extra) > 0 {
			extra.Reads, extra.Test, extra.Call = extra.Reads+len(t.Extra), t.Name, t.Extra[0].Title
		}
	}
	if extra.Reads > 0 {
		r.Emit(extra)
	}
	r.counts.FormOnly, r.counts.Unproven, r.counts.Unwatched = result.FormOnly, result.Unproven, result.Unwatched && result.Stopped == nil
	if len(result.Unset) > 0 {
		r.Warn(fmt.Sprintf("%s checks values against settings that are not set here: %s", r.set.Name, strings.Join(result.Unset, ", ")))
	}
	if result.UncheckedFiles {
		r.Emit(event.FilesUnchecked{Set: r.set.Name})
	}
	return result
}

// appFailed reports whether the app's own output may explain a test's failure.
func appFailed(t replay.TestResult) bool {
	return t.Error != "" || t.Response != nil && slices.Contains([]trigger.Outcome{trigger.Failed, trigger.Unanswered}, t.Response.Summary().Outcome)
}

// emitCaveats says, before a set runs, where it is not checked or skipped as one would expect.
func (r *setRun) emitCaveats() {
	set := r.set
	r.Warn(set.Warnings...)
	if err := r.state.VerdictsErr; err != nil {
		r.Emit(event.VerdictsUnreadable{Cause: err.Error()})
	}
	if !set.Config.Judged && r.Proven {
		next := r.Command("test", "--judge")
		if ops.Resumable(set.Config) {
			next = r.Command("record", "--resume")
		}
		r.Emit(event.Unjudged{Set: set.Name, Next: next})
	}
	unchecked := 0
	for _, t := range append([]*suite.Test{set.StartupTest()}, set.Tests...) {
		for _, rule := range t.Learned {
			if rule.In != "" && strings.HasSuffix(rule.At, files.SteadyDigestField) {
				unchecked++
			}
		}
	}
	if unchecked > 0 {
		r.Emit(event.WritesUnchecked{Set: set.Name, Writes: unchecked})
	}
	for _, name := range r.state.Applied.Stale {
		r.Emit(event.StaleQuarantine{Set: set.Name, Test: name})
	}
}

// addNotSent adds the tests that have no file, which fail the run, and the quarantined ones.
func (r *setRun) addNotSent(tests map[string]*suite.Test) {
	for _, missing := range r.ReportMissing(r.set) {
		target := missing.Set + "/" + missing.Test
		r.counts.Missing = append(r.counts.Missing, target)
		r.addFailure(report.Outcome{Name: missing.Test, Failure: target + ": its file is missing"}, missing)
	}
	r.counts.Quarantined, r.counts.Endpoints = len(r.skip), map[string]bool{}
	for name, t := range tests {
		endpoint := t.Trigger.Summary().Endpoint
		r.counts.Endpoints[endpoint] = r.counts.Endpoints[endpoint] || !r.skip[name]
	}
	for _, name := range slices.Sorted(maps.Keys(r.skip)) {
		entry := r.state.Verdicts.Entries[name]
		r.outcomes = append(r.outcomes, report.Outcome{Name: name, Endpoint: tests[name].Trigger.Summary().Endpoint, Skipped: entry.String(), Remedy: r.Remedy(entry.Reason).String()})
	}
}

func (r *setRun) addTest(test *suite.Test, t replay.TestResult) {
	outcome := report.Outcome{Name: t.Name, Endpoint: test.Trigger.Summary().Endpoint, Elapsed: t.Elapsed, Answered: t.Answered, Unanswered: len(t.Misses)}
	if entry := r.state.Verdicts.Entries[t.Name]; r.opts.All && t.Ran && entry.AppliesTo(test.Hash) {
		r.Emit(event.RanAnyway{Quarantine: event.Quarantine{Set: r.set.Name, Test: t.Name, Entry: entry}, Passed: t.Passed()})
	}
	switch {
	case !t.Ran:
		r.counts.NotRun++
		outcome.Failure = "not run: the run stopped first"
		r.outcomes = append(r.outcomes, outcome)
	case t.Passed():
		r.counts.Passed++
		r.outcomes = append(r.outcomes, outcome)
	default:
		r.counts.Failed++
		target, failed := r.set.Name+"/"+t.Name, session.Failure(r.set.Name, t)
		if r.explain(t, &failed); t.OnlyResponseWrong() {
			r.counts.Acceptable = append(r.counts.Acceptable, target)
		}
		outcome.Failure, outcome.Evidence, failed.Evidence.Hash = target+": "+summarize(t), failed.Evidence, test.Hash
		r.fail(outcome, failed)
	}
}

// summarize is a test's failure on one line, without values.
func summarize(t replay.TestResult) string {
	if t.Error != "" {
		return t.Error
	}
	f := session.FaultsOf(t)
	calls, mocks := append(f.Unreached, f.Unanswered...), append(f.Missing, f.Unmade...)
	return verdicts.Evidence{Calls: calls[:min(len(calls), 2)], Mocks: mocks[:min(len(mocks), 2)], Diff: f.Diff[:min(len(f.Diff), verdicts.MaxEvidence)]}.String()
}

// addUnowned adds the failures that are no test's.
func (r *setRun) addUnowned(result *replay.Result) {
	name := r.set.Name
	if result.SetFailed() {
		r.counts.Fault = "a call that no test owns went wrong"
		failed := session.Failure(name, result.Unowned())
		r.explain(result.Unowned(), &failed)
		r.fail(report.Outcome{Name: failed.Test, Failure: name + ": " + r.counts.Fault, Unanswered: len(result.Unattributed), Evidence: failed.Evidence}, failed)
	}
	if result.Stopped != nil {
		r.counts.Stopped = result.Stopped.Error()
		if errors.Is(result.Stopped, context.Canceled) {
			r.counts.Stopped = "interrupted"
		}
		r.fail(report.Outcome{Name: "(run)", Failure: name + ": " + r.counts.Stopped}, event.SetStopped{Set: name, Cause: r.counts.Stopped, Left: r.counts.NotRun})
	}
}

func (r *setRun) fail(outcome report.Outcome, why event.Event) {
	r.Emit(why)
	r.addFailure(outcome, why)
}

func (r *setRun) addFailure(outcome report.Outcome, why event.Event) {
	r.outcomes = append(r.outcomes, outcome)
	r.record.Failures[[2]string{r.state.Name, outcome.Name}] = why
	switch listed := len(r.run.Failures); {
	case outcome.Evidence != nil && outcome.Evidence.Repeats:
		for _, number := range outcome.Evidence.Causes {
			r.repeated[number] = true
		}
	case listed < maxFailures:
		r.run.Failures = append(r.run.Failures, outcome.Failure)
	case listed == maxFailures:
		r.run.Failures = append(r.run.Failures, "and more, all listed in "+r.Log.Dir)
	}
}
