package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"provenflow/gate"
	"provenflow/internal/host/files"
	"provenflow/internal/store/settings"
	"provenflow/internal/store/suite"
	"provenflow/judge"
	"provenflow/verdicts"
)

// judgeRecorded is auto-replay, for sets that were recorded but not judged.
func (s *session) judgeRecorded(ctx context.Context, names []string, rounds int) (int, error) {
	var failures []string
	for _, name := range names {
		if err := s.judgeSet(ctx, name, rounds); err != nil {
			failures = append(failures, name+": "+err.Error())
		}
	}
	if len(failures) > 0 {
		return s.endRecording(ExitRed, failures...)
	}
	all, err := s.Suite.SetNames()
	if err != nil {
		return ExitRed, err
	}
	if slices.ContainsFunc(slices.Concat(names, all), func(name string) bool {
		set, _ := s.survey(name, gate.Snapshot{})
		return set.Tests > set.Quarantined
	}) {
		return s.endRecording(ExitGood)
	}
	return s.endRecording(ExitRed)
}

// judgeSet prints all that it finds. Its error says why CI cannot rely on the set yet.
func (s *session) judgeSet(ctx context.Context, name string, rounds int) error {
	set, err := s.finish(name)
	if err == nil {
		err = s.checkWhole(set)
	}
	if err != nil {
		s.notJudged(name, err.Error())
		return err
	}
	s.warn(set.Warnings...)
	before, _ := s.readList(name)
	hashesBefore := hashesOf(set)
	skip := nameSet(before.Apply(hashesBefore).Quarantined)
	full, c, err := s.learnAndConfirm(ctx, set, rounds, skip)
	for _, baked := range full.Baked {
		s.Out.Printf("BAKED  %s: %s moved to the background scope, where it is answered any number of times, or never (%s)", name, describe(baked.Call), gate.Count(len(baked.Mocks), "mock"))
	}
	v := c.Judge()
	s.Out.Print(c.Losses(name)...)
	if v.NotJudged != "" {
		err = errors.New(v.NotJudged)
	}
	if err == nil {
		_, err = s.upload(name)
	}
	if err != nil {
		s.notJudged(name, err.Error())
		if ctx.Err() == nil {
			s.Out.Print(s.appOutput()...)
		}
		return err
	}
	hashes := hashesOf(set)
	err = s.writeVerdict(set, v, before, func(list verdicts.List) {
		for test, hash := range hashes {
			list.Move(test, hashesBefore[test], hash)
		}
		for test, entry := range v.Quarantined {
			list.Entries[test] = s.stamp(entry, verdicts.ByRecord, hashes[test])
		}
	})
	switch {
	case err != nil:
		return err
	case v.Red:
		return errors.New("CI would be red: a call outside any test went wrong")
	}
	return s.markJudged(name)
}

func (s *session) markJudged(set string) error {
	err := s.Suite.UpdateConfig(set, func(c *suite.Config) { c.Judged = true })
	if err != nil {
		s.Out.Printf("NOT WRITTEN  %v", err)
	}
	return err
}

// writeVerdict edits a set's list, if it is still as it was before judging, and prints the outcome.
func (s *session) writeVerdict(set *suite.Set, v judge.Verdict, before verdicts.List, edit func(verdicts.List)) error {
	if v.SetFailed != nil {
		s.Out.Print(v.SetFailedLine(set.Name))
		if slices.ContainsFunc(v.SetFailed.Calls, func(c verdicts.Call) bool { return files.IsEffect(c.Protocol) }) {
			s.Out.Printf("  if the app writes that file differently at each start, list it under files.ignore in %s, then → %s", settings.FileName, s.Shell.Command(s.args, "test", "--judge"))
		}
		s.Out.Print(s.appOutput()...)
	}
	var after verdicts.List
	change, err := s.updateList(set.Name, func(list verdicts.List) (verdicts.List, error) {
		if !list.Equal(before) {
			return list, errors.New("it changed while the set was judged")
		}
		edit(list)
		after = list
		return list, nil
	})
	if err != nil {
		s.Out.Printf("NOT WRITTEN  %s: %v", s.listPath(set.Name), err)
		return fmt.Errorf("%s was not written", verdicts.FileName)
	}
	quarantined := after.Apply(hashesOf(set)).Quarantined
	replayable := slices.DeleteFunc(slices.Clone(set.Tests), func(t *suite.Test) bool {
		_, fails := v.Quarantined[t.Name]
		return fails || after.Entries[t.Name].AppliesTo(t.Hash)
	})
	s.Out.Print(judge.Judged(set.Name, len(replayable), after, quarantined, change, s.listPath(set.Name)))
	for _, name := range quarantined {
		s.Out.Printf("  QUARANTINED  %s/%s  %s", set.Name, name, after.Entries[name])
	}
	s.Out.Print(s.remedies(after, quarantined)...)
	if len(quarantined) == len(set.Tests) {
		s.Out.Printf("NOTE  CI runs none of %s: every test is quarantined", set.Name)
	}
	return nil
}
