package ops

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// VerdictsPath is where a set's verdicts.yaml is.
func (p *Project) VerdictsPath(set string) string { return p.Suite.Path(set, verdicts.FileName) }

// Verdicts reads a set's verdicts.yaml through the suite, which follows no link out of it.
// With an error the list is empty, and so quarantines nothing.
func (p *Project) Verdicts(set string) (verdicts.List, error) {
	text, err := p.Suite.ReadText(set, verdicts.FileName)
	if errors.Is(err, fs.ErrNotExist) {
		return verdicts.List{}, nil
	} else if err != nil {
		return verdicts.List{}, err
	}
	list, err := verdicts.Parse(text)
	if err != nil {
		err = fmt.Errorf("%s: %w", p.VerdictsPath(set), err)
	}
	return list, err
}

// EditVerdicts lets edit change a set's list in place, under a lock, and writes it unless edit fails.
func (p *Project) EditVerdicts(set string, edit func(verdicts.List) error) (verdicts.Change, error) {
	if err := p.Reports.Make(); err != nil {
		return verdicts.Unchanged, err
	}
	if _, err := p.Verdicts(set); err != nil { // Update would follow a link
		return verdicts.Unchanged, err
	}
	change, err := verdicts.Update(p.Env.Abs(p.VerdictsPath(set)), p.Env.Abs(p.Reports.Path("verdicts.lock")),
		func(list verdicts.List) (verdicts.List, error) { return list, edit(list) })
	return change, p.Env.AsGiven(p.Suite.Dir, err)
}

// Stamp binds an entry to a test's hash, and notes who made it and when.
func (p *Project) Stamp(entry verdicts.Entry, by, hash string) verdicts.Entry {
	entry.Rec, entry.Since, entry.By, entry.Keploy = []string{hash}, time.Now().UTC().Format(time.DateOnly), by, p.Version
	return entry
}

// Quarantined names the tests of a set that the gate skips.
func (p *Project) Quarantined(set *suite.Set) map[string]bool {
	list, _ := p.Verdicts(set.Name)
	return NameSet(list.Apply(Hashes(set)).Quarantined)
}
