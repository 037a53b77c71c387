package suite

import (
	"errors"
	"path"
	"path/filepath"
	"slices"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
)

// Draft is a set as it would be after a change. It can be replayed, and nothing is written until Commit.
type Draft struct {
	*Set
	Added      []*Test // those from another recording
	Changed    []*Test // its own, whose files are to be written
	dropped    []*Test
	whole      bool // nothing of the earlier recording is left
	newSecrets bool
}

// Without drafts the set without some tests.
func (set *Set) Without(names map[string]bool) *Draft {
	d := &Draft{Set: new(*set)}
	d.Tests, d.Absent = nil, nil
	for _, t := range set.Absent {
		if !names[t.Name] {
			d.Absent = append(d.Absent, t)
		} else if filepath.IsLocal(t.Name) && t.Name == path.Base(t.Name) && t.Name != "." { // as it names the folder of its assets
			d.dropped = append(d.dropped, t)
		}
	}
	for _, t := range set.Tests {
		if names[t.Name] {
			d.dropped = append(d.dropped, t)
		} else {
			d.Tests = append(d.Tests, t)
		}
	}
	return d
}

// AddSecrets keeps the real values of stand-ins that are new to the set, under names that are free.
func (d *Draft) AddSecrets(secrets []sensitive.Secret) {
	before := len(d.Secrets)
	d.joinSecrets(d.Set, &Set{Secrets: secrets})
	d.newSecrets = d.newSecrets || len(d.Secrets) > before
}

// Commit writes the draft over its set, whose mocks then need an upload.
func (d *Draft) Commit() error {
	s := d.suite
	config, w, err := s.mocksState(d.Name)
	switch {
	case err != nil:
		return err
	case w.edited() && !w.standsFor(config.MockRegistry.Mock):
		return s.editOfOtherMocks(d.Name, w)
	}
	mocks, hiding := d.Mocks(), d.hiding()
	slices.SortStableFunc(mocks, call.ByTime)
	for i, mock := range mocks {
		mocks[i] = new(hiding.Call(*mock))
	}
	encoded, err := encodeMocks(mocks)
	if err != nil {
		return s.inFile(path.Join(d.Name, MocksFile), err)
	}
	if len(d.Added) > 0 {
		if d.Config.Files != "" {
			use, err := s.writeFiles(d.Name, d.files)
			if err != nil {
				return err
			} else if d.Config.Files != FilesUnchanged {
				d.Config.Files = use
			}
		}
		if err := errors.Join(s.writeSecrets(d.Name, d.Secrets), s.UpdateConfig(d.Name, d.configure)); err != nil {
			return err
		}
	}
	if len(d.Added) == 0 && d.newSecrets {
		if err := s.writeSecrets(d.Name, d.Secrets); err != nil {
			return err
		}
	}
	// Tests go first and come last, so that a crash leaves none without its mocks.
	if err := d.removeDropped(); err != nil {
		return err
	}
	if err := s.writeEdit(d.Name, config, encoded); err != nil {
		return err
	}
	return errors.Join(d.SaveMappings(), d.Rewrite(slices.Concat(d.Added, d.Changed)))
}

// removeDropped leaves the assets that a renamed test may still use.
func (d *Draft) removeDropped() error {
	inUse := map[string]bool{}
	for _, t := range d.Tests {
		inUse[t.MappedAs] = true
	}
	for _, t := range d.dropped {
		var err error
		if t.file != "" {
			err = d.suite.Remove(path.Join(d.Name, TestsDir, t.file))
		}
		if err == nil && !inUse[t.Name] {
			err = d.suite.Remove(path.Join(d.Name, AssetsDir, t.Name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Draft) configure(c *Config) {
	if d.whole {
		c.TimeZone, c.Started, c.Ready, c.Took, c.Judged = d.Config.TimeZone, d.Config.Started, d.Config.Ready, d.Config.Took, true
		c.Env = d.Config.Env
	}
	c.Host, c.Folder, c.EarlierHosts, c.EarlierFolders = d.Config.Host, d.Config.Folder, d.Config.EarlierHosts, d.Config.EarlierFolders
	c.Home, c.EarlierHomes, c.Users = d.Config.Home, d.Config.EarlierHomes, d.Config.Users
	c.Secrets, c.Files, c.Listened = standInsOf(d.revealed), d.Config.Files, d.Config.Listened
}
