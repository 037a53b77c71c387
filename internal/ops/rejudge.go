package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"provenflow/internal/run/replay"
	"provenflow/judge"
	"provenflow/verdicts"
)

// judgeAgain is test --judge. It lifts quarantines, and only suggests new ones.
func (s *session) judgeAgain(ctx context.Context, name string) (good bool) {
	set, err := s.Suite.Load(name)
	if err == nil {
		err = s.checkWhole(set)
	}
	if err != nil {
		s.Out.Printf("NOT JUDGED  %s: %v", name, err)
		return false
	}
	before, err := s.readList(name)
	if err != nil {
		s.unreadable(err)
	}
	s.warn(set.Warnings...)
	s.planLive("judging "+name, 2)
	full := replay.Run(ctx, set, s.replayOptions(set, "full round", nil))
	c, err := s.confirm(ctx, set, full, roundOf(full), 0, nil)
	v := c.Judge()
	if v.NotJudged != "" {
		err = errors.New(v.NotJudged)
	}
	if err != nil {
		s.Out.Printf("NOT JUDGED  %s: %v; mend that, then → %s", name, err, s.Shell.Command(s.args, "test", "--judge"))
		s.Out.Print(s.appOutput()...)
		return false
	}
	hashes := hashesOf(set)
	var lines []string
	err = s.writeVerdict(set, v, before, func(list verdicts.List) { lines = lift(list, name, hashes, v) })
	if err == nil {
		s.Out.Print(lines...)
	}
	if v.SetFailed != nil {
		return false // no single test is to blame
	}
	good = err == nil
	for _, test := range slices.Sorted(maps.Keys(v.Quarantined)) {
		if entry := v.Quarantined[test]; !before.Entries[test].AppliesTo(hashes[test]) {
			good = false
			s.Out.Printf("QUARANTINE?  %s/%s  %s; if that is no regression → %s", name, test, entry, s.Shell.Keploy("quarantine", name+"/"+test, "--reason", entry.Reason.String()))
		}
	}
	if good && !set.Config.Judged && !set.Config.Recording {
		return s.markJudged(name) == nil
	}
	return good
}

// lift drops the entries of the tests that are gone or have passed, with a line for each.
func lift(list verdicts.List, set string, hashes map[string]string, v judge.Verdict) (lines []string) {
	for _, test := range list.Names() {
		switch _, fails := v.Quarantined[test]; {
		case hashes[test] == "":
			lines = append(lines, fmt.Sprintf("PRUNED  %s/%s: the test is gone", set, test))
			delete(list.Entries, test)
		case !fails && !v.Red:
			lines = append(lines, fmt.Sprintf("RUNS AGAIN  %s/%s: it passed every round", set, test))
			delete(list.Entries, test)
		}
	}
	return lines
}
