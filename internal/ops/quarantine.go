package ops

import (
	"fmt"
	"slices"

	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// Quarantine keeps a test, named SET/TEST, from running in the gate.
func (p *Project) Quarantine(target, text string) (int, error) {
	reason, err := verdicts.Manual(text)
	if err != nil {
		return ExitUsage, Usagef("--reason %v", err)
	}
	set, test, hash, err := p.findTest(target)
	if err != nil {
		return ExitRed, err
	}
	if err := p.Suite.Init(); err != nil {
		return ExitRed, err
	}
	_, err = p.updateList(set, func(list verdicts.List) (verdicts.List, error) {
		old := list.Entries[test]
		entry := p.stamp(verdicts.Entry{Reason: reason, Comments: old.Comments}, verdicts.ByQuarantine, hash)
		entry.Rec = old.Rec
		if !old.AppliesTo(hash) {
			entry.Rec = append(slices.Clip(old.Rec), hash)
		}
		list.Entries[test] = entry
		return list, nil
	})
	if err != nil {
		p.Out.Printf("NOT WRITTEN  %v", err)
		return p.next(ExitRed)
	}
	p.Out.Printf("QUARANTINED  %s/%s  %s; wrote %s: commit it", set, test, reason, p.listPath(set))
	return p.next(ExitGood)
}

// obsoleteReason is the quarantine of a test that no longer says what the app should do.
var obsoleteReason = verdicts.Reason{Class: "manual", Name: "obsolete"}

func isObsolete(list verdicts.List, t *suite.Test) bool {
	entry := list.Entries[t.Name]
	return entry.Reason == obsoleteReason && entry.AppliesTo(t.Hash)
}

// SetObsolete keeps a test from running, as a quarantine does, or lets it run again.
func (p *Project) SetObsolete(target string, obsolete bool) error {
	set, test, hash, err := p.findTest(target)
	if err != nil {
		return err
	}
	if err := p.Suite.Init(); err != nil {
		return err
	}
	line := fmt.Sprintf("OBSOLETE  %s/%s does not run, and counts among the quarantined; commit %s", set, test, p.listPath(set))
	_, err = p.updateList(set, func(list verdicts.List) (verdicts.List, error) {
		switch old := list.Entries[test]; {
		case obsolete:
			list.Entries[test] = p.stamp(verdicts.Entry{Reason: obsoleteReason, Comments: old.Comments}, verdicts.ByQuarantine, hash)
		case old.Reason != obsoleteReason:
			return list, fmt.Errorf("%s/%s is not marked obsolete", set, test)
		default:
			delete(list.Entries, test)
			line = fmt.Sprintf("RUNS AGAIN  %s/%s: it is no longer obsolete", set, test)
		}
		return list, nil
	})
	if err == nil {
		p.Out.Print(line)
	}
	return err
}
