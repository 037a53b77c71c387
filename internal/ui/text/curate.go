package text

import (
	"cmp"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/model/plain"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
)

var changes = map[event.Change]struct{ label, why string }{
	event.Added:      {"ADDED", ""},
	event.AddedLogin: {"ADDED", " makes the token that the new tests send"},
	event.Rerecorded: {"REPLACED", ""},
	event.Accepted:   {"ACCEPTED", ""},
	event.Updated:    {"UPDATED", ""},
	event.Deleted:    {"DELETED", ""},
	event.Differs:    {"CHANGED", ""},
	event.Lifted:     {"RUNS AGAIN", ": it passed every round"},
	event.Restored:   {"RUNS AGAIN", ": it is no longer obsolete"},
	event.Pruned:     {"PRUNED", ": the test is gone"},
}

func curating(e event.Event) []Line {
	switch e := e.(type) {
	case event.TestChanged:
		return append(labelled(changes[e.Change].label, "%s/%s%s", e.Set, e.Test, changes[e.Change].why), fields("  ", e.Fields)...)
	case event.CauseAccepted:
		return cause("ACCEPTED", e.Cause)
	case event.CauseLeft:
		why := map[report.Remedy]string{
			report.Accept:  "these tests also have a change that needs a new reply, or the app no longer makes this one: " + gate.Few(e.Tests, 5),
			report.Refresh: "it needs a reply that was never recorded → " + e.Next,
			"":             "no recording would make that pass: fix the app, or record the set again",
		}[e.Remedy]
		return append(cause("NOT ACCEPTED", e.Cause), say("  %s", why)...)
	case event.NoiseAdded:
		return labelled("NOISE", "%s/%s no longer compares %s", e.Set, e.Test, strings.Join(e.Paths, ", "))
	case event.Quarantined:
		return labelled("QUARANTINED", "%s/%s  %s; wrote %s: commit it", e.Set, e.Test, e.Reason, e.Path)
	case event.MarkedObsolete:
		return labelled("OBSOLETE", "%s/%s does not run, and counts among the quarantined; commit %s", e.Set, e.Test, e.Path)
	case event.SetDeleted:
		return labelled("DELETED", "%s", e.Dir)
	case event.Duplicate:
		return labelled(strings.ToUpper(string(e.Fate)), "%s/%s has the shape of %s", e.Set, e.Test, e.Of)
	case event.DuplicateKept:
		return labelled("KEPT", "%s/%s repeats a shape, but %s", e.Set, e.Test, cmp.Or(when(e.NeededBy != e.Test, e.NeededBy+" depends on it"), "it fails"))
	case event.ShapeKnown:
		return labelled("SKIPPED", "%s, status %d: its shape is kept already", e.Endpoint, e.Status)
	case event.Deduplicated:
		return labelled("DEDUP", "%d of %s %s%s", e.Duplicates, gate.Count(e.Tests, "test"), cmp.Or(when(e.Removed, "removed"), "would go"),
			when(e.Next != "", ", with the values that only they check; to remove them → "+e.Next))
	case event.Diff:
		return diff(e)
	case event.MocksCopied:
		return say("%s: %s%s", e.Set, cmp.Or(when(e.Hash != "", e.Hash+" is in "+e.To), "it names no mocks"), when(e.SecretFile != "",
			"; its secrets went to "+e.SecretFile+", so CI needs "+suite.SecretsVariable+". Its tests are as Keploy wrote them: look for secrets there before you commit"))
	case event.MockPatched:
		return labelled("PATCHED", "%s/%s; %s is in %s", e.Set, e.Mock, e.Hash, e.Registry)
	case event.RegistryFileRemoved:
		return say("removed %s", e.Path)
	case event.RegistryPruned:
		return say("Pruned %s from %s.", gate.Count(e.Files, "file"), e.Dir)
	case event.SecretsImported:
		return labelled("IMPORTED", "this machine now opens the secrets of %s", gate.Few(e.Sets, maxShown))
	case event.ConfigWritten:
		return say("Wrote %s. Edit it, then → %s", e.Path, e.Next)
	case event.ConfigValid:
		return say("The test config %s is valid. It checks %s, and every call.", e.Name, e.Checks)
	}
	return nil
}

// diff groups the tests by endpoint.
func diff(e event.Diff) (lines []Line) {
	verbs := map[event.Change]string{event.Added: "added", event.Updated: "changed", event.Deleted: "removed"}
	counts := map[event.Change]int{}
	tests := slices.SortedStableFunc(slices.Values(e.Tests), func(a, b event.TestDiff) int { return cmp.Compare(a.Endpoint, b.Endpoint) })
	for i, t := range tests {
		if i == 0 || t.Endpoint != tests[i-1].Endpoint {
			lines = append(lines, Plain(t.Endpoint)...)
		}
		if t.Endpoint != report.OutsideTests {
			counts[t.Change]++
		}
		lines = append(append(lines, say("  %s  %s", verbs[t.Change], t.Name)...), fields("    ", t.Fields)...)
	}
	for _, file := range e.Settings {
		lines = append(lines, say("%s differs too, and may change what is checked: see git diff", file)...)
	}
	return append(lines, labelled("DIFF", "against %s: %s added, %d changed, %d removed", e.Ref, gate.Count(counts[event.Added], "test"), counts[event.Updated], counts[event.Deleted])...)
}

func fields(indent string, changed []event.Field) (lines []Line) {
	const most = 50
	for _, f := range changed[:min(len(changed), most)] {
		path := plain.Cut(f.Path, report.MaxValue)
		switch before, after := report.Excerpts(f.Before, f.After); {
		case f.Before == "":
			lines = append(lines, say("%s+ %s: %s", indent, path, after)...)
		case f.After == "":
			lines = append(lines, say("%s- %s: %s", indent, path, before)...)
		default:
			lines = append(lines, say("%s~ %s: %s → %s", indent, path, before, after)...)
		}
	}
	if len(changed) > most {
		lines = append(lines, say("%sand %d more fields", indent, len(changed)-most)...)
	}
	return lines
}
