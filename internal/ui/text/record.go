package text

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/model/plain"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/report"
	"provenflow/internal/store/settings"
	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

func recording(e event.Event) []Line {
	switch e := e.(type) {
	case event.RealConfigured:
		return labelled("NOTE", "mock.real lists %s, so judging will repeat the calls to it, writes too, and says first how often", strings.Join(e.Destinations, ", "))
	case event.Listening:
		return say("Recording: the app is listening on port %d. Send it requests, then press Ctrl+C.", e.Port)
	case event.Recorded:
		return say("Recorded %s in %s", gate.Count(e.Tests, "test"), e.Dir)
	case event.NothingRecorded:
		return say("Nothing was recorded: %s; %s", e.Cause, e.Advice)
	case event.TrafficLost:
		where := e.Set + when(e.Test != "", "/"+e.Test) + when(e.Test == "", " (outside any test)")
		return labelled("RECORDING LOST", "%s%s", when(e.Set != "", where+": "), e.Cause)
	case event.Masked:
		return labelled("MASKED", "%s%s%s", cmp.Or(gate.Few(e.Masked, maxShown), "nothing"),
			when(len(e.Public) > 0, "; left as secrets.public says: "+gate.Few(e.Public, maxShown)),
			when(len(e.Personal) > 0, "; not masked, and may be personal: "+gate.Few(e.Personal, maxShown)+" (to mask one, list it under secrets.fields in "+settings.FileName+" and record again)"))
	case event.FilesStored:
		return filesStored(e)
	case event.FileNotCommitted:
		return labelled("NOT COMMITTED", "a clone will lack the recording's %s: %s", e.File, e.Cause)
	case event.JudgingOff:
		return say("Judging is off (%s), so nothing is learned or quarantined. To judge the set → %s", e.Option, e.Next)
	case event.LeftoverRemoved:
		if e.From == "" {
			return say("%s was cut short before its first request, so it is removed", e.Set)
		}
		return say("%s was left by a record --from that was cut short, so it is removed; to record %s again → %s", e.Set, e.From, e.Next)
	case event.Resending:
		return say("Sending %s of %s again, to the app with its live %s.", gate.Count(e.Requests, "request"), e.Set, cmp.Or(when(e.Mocked, "databases"), "dependencies"))
	case event.Resetting:
		return say("Resetting the databases: %s", e.Command)
	case event.Refreshed:
		return refreshed(e)
	case event.Written:
		return labelled("WROTE", "the changes to %s; review them → %s", e.Set, e.Next)
	case event.NotRefreshed:
		return labelled("NOT REFRESHED", "%s is as it was: %s", e.Set, e.Cause)
	case event.WhollyReplaced:
		return labelled("NOTE", "the tests of %s are written anew, as %s", e.Set, e.Cause)
	case event.OtherRequests:
		return labelled("NOTE", "other clients sent the app %s meanwhile, which will not join the set", gate.Count(e.Requests, "request"))
	case event.StatusChanged:
		return labelled("STATUS", "%s/%s: %s", e.Set, e.Test, e.Change)
	case event.Replaced:
		return labelled("REPLACED", "%s of %s; review the change → %s", gate.Count(e.Tests, "test"), e.Set, e.Next)
	case event.NotReplaced:
		return labelled("NOT REPLACED", "%s is as it was%s: %s", e.Set, when(e.KeptApart, ", and the recording stays a set of its own"), e.Cause)
	}
	return nil
}

func refreshed(e event.Refreshed) (lines []Line) {
	counts := []string{gate.Count(e.Unchanged, "response") + " unchanged" + when(e.Responses > 0, fmt.Sprint(", ", e.Responses, " changed"))}
	for _, kind := range []struct {
		fate  string
		calls []event.Statement
	}{{"changed", e.Changed}, {"added", e.Added}, {"dropped", e.Dropped}, {"with other values", e.OtherValues}, {"with another reply", e.OtherReplies}} {
		if len(kind.calls) > 0 {
			isSQL := !slices.ContainsFunc(kind.calls, func(s event.Statement) bool { return s.SQL == "" })
			counts = append(counts, gate.Count(len(kind.calls), cmp.Or(when(isSQL, "statement"), "call"))+" "+kind.fate)
		}
		for _, s := range kind.calls[:min(len(kind.calls), maxShown)] {
			lines = append(lines, say("  %s: %s", kind.fate, cmp.Or(plain.Cut(s.SQL, 4*report.MaxValue), s.Title))...)
		}
	}
	if e.Proven > 0 {
		counts = append(counts, gate.Count(e.Proven, "accepted call")+" proven")
	}
	for _, more := range e.More[:min(len(e.More), maxShown)] {
		lines = append(lines, gateRun(more)...)
	}
	return append(labelled("COMPARED", "%s: %s", e.Set, strings.Join(counts, "; ")), lines...)
}

func filesStored(e event.FilesStored) (lines []Line) {
	total := 0
	for i, file := range e.Files {
		if total += file.Bytes; i < maxShown {
			lines = append(lines, say("  %s  %s", file.Name, size(file.Bytes))...)
		}
	}
	if len(e.Files) > maxShown {
		lines = append(lines, say("  and %d more, listed in %s", len(e.Files)-maxShown, e.Index)...)
	}
	return append(labelled("FILES", "the tests start from %s of the app, kept as before the recording. The masked copies go into git (%s; the limit is %s):",
		gate.Count(len(e.Files), "file"), size(total), size(suite.MaxCommittedFiles)), lines...)
}

func size(bytes int) string {
	switch {
	case bytes >= 10<<20:
		return fmt.Sprint(bytes>>20, " MiB")
	case bytes >= 10<<10:
		return fmt.Sprint(bytes>>10, " KiB")
	}
	return gate.Count(bytes, "byte")
}

func judging(e event.Event) (lines []Line) {
	switch e := e.(type) {
	case event.Baked:
		return labelled("BAKED", "%s: %s moved to the background scope, where it is answered any number of times, or never (%s)", e.Set, e.Call, gate.Count(e.Mocks, "mock"))
	case event.SetFailed:
		outcome := cmp.Or(when(e.Red, "CI would be red, whatever is quarantined"), "none of its tests can pass")
		lines = labelled("SET FAILED", "%s: outside any test, %s; %s", e.Set, cmp.Or(e.Evidence.String(), "a call went wrong"), outcome)
		if e.Next != "" {
			lines = append(lines, say("  if the app writes that file differently at each start, list it under files.ignore in %s, then → %s", settings.FileName, e.Next)...)
		}
	case event.Judged:
		return judged(e)
	case event.NotJudged:
		lead := cmp.Or(when(e.Resumable, "; the recording is kept, and judged by → "), "; mend that, then → ")
		return labelled("NOT JUDGED", "%s: %s%s", e.Set, e.Cause, when(e.Next != "", lead+e.Next))
	case event.NotWritten:
		return labelled("NOT WRITTEN", "%s%s", when(e.Path != "", e.Path+": "), e.Cause)
	case event.QuarantineSuggested:
		return labelled("QUARANTINE?", "%s/%s  %s; if that is no regression → %s", e.Set, e.Test, e.Entry, e.Next)
	}
	return lines
}

func judged(e event.Judged) []Line {
	counts := map[string]int{}
	for _, q := range e.Quarantined {
		counts[q.Entry.Reason.String()]++
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		reasons = append(reasons, fmt.Sprint(counts[reason], " ", reason))
	}
	ending := map[verdicts.Change]string{
		verdicts.NotNeeded: "it needs no " + verdicts.FileName,
		verdicts.Unchanged: e.Path + " unchanged",
		verdicts.Written:   "wrote " + e.Path + ": commit it",
		verdicts.Removed:   "removed " + e.Path + ", as it needs no " + verdicts.FileName,
	}[e.Change]
	return labelled("JUDGED", "%s: %d replayable, %d quarantined%s; %s", e.Set, e.Replayable, len(e.Quarantined), when(len(reasons) > 0, " ("+strings.Join(reasons, ", ")+")"), ending)
}
