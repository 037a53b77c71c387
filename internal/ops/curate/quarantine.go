package curate

import (
	"fmt"
	"slices"

	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// Quarantine keeps a test, named SET/TEST, from running in the gate.
func Quarantine(p *ops.Project, target, text string) (int, error) {
	reason, err := verdicts.Manual(text)
	if err != nil {
		return ops.ExitUsage, ops.Usagef("--reason %v", err)
	}
	set, test, hash, err := p.FindTest(target)
	if err != nil {
		return ops.ExitRed, err
	}
	if err := p.Suite.Init(); err != nil {
		return ops.ExitRed, err
	}
	_, err = p.EditVerdicts(set, func(list verdicts.List) error {
		old := list.Entries[test]
		entry := p.Stamp(verdicts.Entry{Reason: reason, Comments: old.Comments}, verdicts.ByQuarantine, hash)
		entry.Rec = old.Rec // other branches may have the test with those hashes
		if !old.AppliesTo(hash) {
			entry.Rec = append(slices.Clip(old.Rec), hash)
		}
		list.Entries[test] = entry
		return nil
	})
	if err != nil {
		p.Emit(event.NotWritten{Cause: err.Error()})
		return p.Next(ops.ExitRed)
	}
	p.Emit(event.Quarantined{Set: set, Test: test, Reason: reason.String(), Path: p.VerdictsPath(set)})
	return p.Next(ops.ExitGood)
}

// obsoleteReason is the quarantine of a test that no longer says what the app should do.
var obsoleteReason = verdicts.Reason{Class: "manual", Name: "obsolete"}

func isObsolete(list verdicts.List, t *suite.Test) bool {
	entry := list.Entries[t.Name]
	return entry.Reason == obsoleteReason && entry.AppliesTo(t.Hash)
}

// SetObsolete keeps a test from running, as a quarantine does, or lets it run again.
func SetObsolete(p *ops.Project, target string, obsolete bool) error {
	set, test, hash, err := p.FindTest(target)
	if err != nil {
		return err
	}
	if err := p.Suite.Init(); err != nil {
		return err
	}
	var done event.Event = event.MarkedObsolete{Set: set, Test: test, Path: p.VerdictsPath(set)}
	_, err = p.EditVerdicts(set, func(list verdicts.List) error {
		switch old := list.Entries[test]; {
		case obsolete:
			list.Entries[test] = p.Stamp(verdicts.Entry{Reason: obsoleteReason, Comments: old.Comments}, verdicts.ByQuarantine, hash)
		case old.Reason != obsoleteReason:
			return fmt.Errorf("%s/%s is not marked obsolete", set, test)
		default:
			delete(list.Entries, test)
			done = event.TestChanged{Set: set, Test: test, Change: event.Restored}
		}
		return nil
	})
	if err == nil {
		p.Emit(done)
	}
	return err
}
