package ops

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

func (p *Project) listPath(set string) string { return p.Suite.Path(set, verdicts.FileName) }

// readList reads a set's list as a file of the suite, so that no link leads elsewhere.
func (p *Project) readList(set string) (verdicts.List, error) {
	text, err := p.Suite.ReadText(set, verdicts.FileName)
	if errors.Is(err, fs.ErrNotExist) {
		return verdicts.List{}, nil
	} else if err != nil {
		return verdicts.List{}, err
	}
	list, err := verdicts.Parse(text)
	if err != nil {
		err = fmt.Errorf("%s: %w", p.listPath(set), err)
	}
	return list, err
}

func (p *Project) updateList(set string, edit func(verdicts.List) (verdicts.List, error)) (verdicts.Change, error) {
	if err := p.Reports.Make(); err != nil {
		return verdicts.Unchanged, err
	}
	if _, err := p.readList(set); err != nil {
		return verdicts.Unchanged, err
	}
	return verdicts.Update(p.listPath(set), p.Reports.Path("verdicts.lock"), edit)
}

func (p *Project) stamp(entry verdicts.Entry, by, hash string) verdicts.Entry {
	entry.Rec, entry.Since, entry.By, entry.Keploy = []string{hash}, time.Now().UTC().Format(time.DateOnly), by, p.Version
	return entry
}

// quarantined names the tests of a set that the gate skips.
func (p *Project) quarantined(set *suite.Set) map[string]bool {
	list, _ := p.readList(set.Name) // one that is unreadable skips nothing
	return nameSet(list.Apply(hashesOf(set)).Quarantined)
}

func (s *session) remedies(list verdicts.List, names []string) []string {
	return list.RemedyLines(names, s.Shell.Command(s.args, "record"), s.Shell.Command(s.args, "test", "--judge"))
}

func (s *session) unreadable(err error) {
	s.Out.Printf("UNREADABLE  %v; no test of the set is skipped until it is mended", err)
}
