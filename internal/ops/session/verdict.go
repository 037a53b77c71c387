package session

import (
	"errors"
	"fmt"
	"slices"

	"provenflow/internal/host/files"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/suite"
	"provenflow/judge"
	"provenflow/verdicts"
)

// WriteVerdict edits a set's verdicts.yaml, if that is still as it was before judging, and emits the outcome.
func (s *Session) WriteVerdict(set *suite.Set, v judge.Verdict, before verdicts.List, edit func(verdicts.List)) error {
	if v.SetFailed != nil {
		failed := event.SetFailed{Set: set.Name, Evidence: *v.SetFailed, Red: v.Red}
		if slices.ContainsFunc(v.SetFailed.Calls, func(c verdicts.Call) bool { return files.IsEffect(c.Protocol) }) {
			failed.Next = s.Command("test", "--judge")
		}
		s.Emit(failed)
		s.ShowOutput()
	}
	var after verdicts.List
	change, err := s.EditVerdicts(set.Name, func(list verdicts.List) error {
		if !list.Equal(before) {
			return errors.New("it changed while the set was judged")
		}
		edit(list)
		after = list
		return nil
	})
	if err != nil {
		s.Emit(event.NotWritten{Path: s.VerdictsPath(set.Name), Cause: err.Error()})
		return fmt.Errorf("%s was not written", verdicts.FileName)
	}
	var listed event.Quarantines
	s.AddQuarantines(&listed, set.Name, after, after.Apply(ops.Hashes(set)).Quarantined...)
	replayable := slices.DeleteFunc(slices.Clone(set.Tests), func(t *suite.Test) bool {
		_, fails := v.Quarantined[t.Name]
		return fails || after.Entries[t.Name].AppliesTo(t.Hash)
	})
	s.Emit(event.Judged{Set: set.Name, Path: s.VerdictsPath(set.Name), Replayable: len(replayable), Quarantined: listed.Tests, Change: change})
	if len(listed.Tests) > 0 {
		s.Emit(listed)
	}
	if len(listed.Tests) == len(set.Tests) {
		s.Emit(event.NothingToRun{Set: set.Name, Judged: true})
	}
	return nil
}

// AddQuarantines adds tests of a set to an event, with each remedy that it does not have yet.
func (s *Session) AddQuarantines(to *event.Quarantines, set string, list verdicts.List, tests ...string) {
	for _, test := range tests {
		to.Tests = append(to.Tests, event.Quarantine{Set: set, Test: test, Entry: list.Entries[test]})
		if remedy := s.Remedy(list.Entries[test].Reason); !slices.Contains(to.Remedies, remedy) {
			to.Remedies = append(to.Remedies, remedy)
		}
	}
}

// Remedy is the way out of a quarantine, with the command for this session's app.
func (s *Session) Remedy(reason verdicts.Reason) verdicts.Remedy {
	remedy := reason.Remedy()
	if remedy.Command = s.Command("test", "--judge"); remedy.Record {
		remedy.Command = s.Command("record")
	}
	return remedy
}

// MarkJudged notes in a set's config that it has a verdict.
func (s *Session) MarkJudged(set string) error {
	err := s.Suite.UpdateConfig(set, func(c *suite.Config) { c.Judged = true })
	if err != nil {
		s.Emit(event.NotWritten{Cause: err.Error()})
	}
	return err
}
