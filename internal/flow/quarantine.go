package flow

import (
	"maps"
	"slices"
	"strings"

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
		if entry.Rec = old.Rec; !old.AppliesTo(hash) {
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

// findTest resolves SET/TEST.
func (p *Project) findTest(target string) (set, test, hash string, err error) {
	set, test, ok := strings.Cut(target, "/")
	if !ok {
		return "", "", "", Usagef("%q is not SET/TEST, as in test-set-0/post-orders-1", target)
	}
	if _, _, err := p.chooseSets([]string{set}); err != nil {
		return "", "", "", err
	}
	hashes, err := p.Suite.TestHashes(set)
	if err != nil {
		return "", "", "", err
	}
	test = strings.TrimSuffix(test, ".yaml")
	return set, test, hashes[test], mustBeOneOf("test in "+set, test, slices.Sorted(maps.Keys(hashes)))
}

// mustBeOneOf suggests the nearest name for one that is not there.
func mustBeOneOf(what, name string, names []string) error {
	if slices.Contains(names, name) {
		return nil
	}
	if len(names) == 0 {
		return Usagef("there is no %s named %q, nor any other", what, name)
	}
	nearest := slices.MinFunc(names, func(a, b string) int { return editDistance(name, a) - editDistance(name, b) })
	return Usagef("there is no %s named %q: did you mean %s?", what, name, nearest)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
