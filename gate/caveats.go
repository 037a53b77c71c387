package gate

import (
	"fmt"
	"slices"
)

// mostEndpoints is how many a caveat names.
const mostEndpoints = 20

func (s State) caveats() (caveats []string) {
	if len(s.Sets) == 0 {
		return nil
	}
	if s.Last != nil && s.Last.Checks != "" {
		caveats = append(caveats, s.Last.Checks)
	}
	tests, quarantined, stale := 0, 0, 0
	for _, set := range s.Sets {
		tests, quarantined, stale = tests+set.Tests, quarantined+set.Quarantined, stale+set.Stale
	}
	if quarantined > 0 {
		fate := " will not run in CI"
		if s.Last != nil && s.Last.total().Quarantined == quarantined {
			fate = " did not run, and will not in CI"
		}
		caveats = append(caveats, Count(quarantined, "quarantined test")+fate)
	}
	current := s.Last != nil && s.Last.whole() && len(s.Last.Read.Changed(s.Now)) == 0
	if current && len(s.Last.untested()) > 0 {
		caveats = append(caveats, "no running test covers "+Few(s.Last.untested(), mostEndpoints))
	}
	if current {
		caveats = append(caveats, s.Last.unchecked(len(s.Real) > 0)...)
	}
	if current && s.Last.total().Unproven > 0 {
		caveats = append(caveats, "no database has met "+Count(s.Last.total().Unproven, "accepted call")+": to prove them → "+s.command("refresh"))
	}
	if why := thin(tests-quarantined, tests, s.MinKept); why != "" && !current {
		caveats = append(caveats, "CI will be red: "+why)
	}
	if stale > 0 {
		caveats = append(caveats, Count(stale, "quarantined test")+" changed since, and will run")
	}
	ofSets := func(text string, is func(Set) bool) {
		if names := s.sets(is); len(names) > 0 {
			caveats = append(caveats, text+few(names))
		}
	}
	ofSets("CI runs no test of ", func(set Set) bool { return set.Tests == set.Quarantined })
	ofSets("never judged, so a flaky test would fail CI: ", func(set Set) bool { return !set.Judged })
	ofSets("verdicts.yaml is unreadable, so nothing is skipped in ", func(set Set) bool { return set.Unreadable })
	for _, set := range s.Sets {
		if len(set.LocalFiles) > 0 {
			caveats = append(caveats, fmt.Sprintf("%s starts from copies that are not committed, so a clone may fail without them (see files.include): %s", set.Name, few(set.LocalFiles)))
		}
	}
	if len(s.Real) > 0 {
		caveats = append(caveats, "CI must reach what mock.real lists, and really calls it: "+few(s.Real))
	}
	if len(s.Ignore) > 0 {
		caveats = append(caveats, "mock.ignore leaves calls unchecked: "+few(s.Ignore))
	}
	if s.IgnoreOrdering {
		caveats = append(caveats, "test.ignoreOrdering leaves the order of every list in a response unchecked")
	}
	if names := s.sets(needsSecrets); len(names) > 0 {
		caveats = append(caveats, fmt.Sprintf("the app needs real secrets in %s: give CI the secret KEPLOY_SECRETS, with the value from → %s", few(names), s.Shell.Keploy("secrets", "export")))
	}
	return caveats
}

// unchecked says what the run could not hold the app to.
func (r *Run) unchecked(live bool) (caveats []string) {
	if count := r.total().FormOnly; count > 0 {
		caveats = append(caveats, "only the form is checked of "+Count(count, "secret or derived value")+", whose key or input is in neither the test nor the app's settings")
	}
	var unwatched []string
	for _, set := range r.Sets {
		if set.Unwatched {
			unwatched = append(unwatched, set.Name)
		}
	}
	why := "has no baseline: record it again"
	if live {
		why = "may call what mock.real lists"
	}
	if unwatched = slices.Compact(slices.Sorted(slices.Values(unwatched))); len(unwatched) > 0 {
		caveats = append(caveats, "no time is skipped after the last test, so background work is unchecked, where a set "+why+": "+few(unwatched))
	}
	return caveats
}

func needsSecrets(set Set) bool { return set.NeedsSecrets }

// NeedsSecrets reports whether CI must be given KEPLOY_SECRETS.
func (s State) NeedsSecrets() bool { return slices.ContainsFunc(s.Sets, needsSecrets) }
