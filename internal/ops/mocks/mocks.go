// Package mocks is the mock commands, which move a set's mocks.yaml to and from the registry, and edit it.
package mocks

import (
	"errors"
	"fmt"

	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/suite"
)

// Upload puts the mocks of the named sets, or of all, in the registry.
func Upload(p *ops.Project, sets []string) error {
	return copyEach(p, sets, func(e *event.MocksCopied) (err error) {
		if err := p.CheckFinished(e.Set); err != nil {
			return err
		}
		before, _ := p.Suite.Config(e.Set)
		e.To = p.Suite.MocksPlace(e.Set)
		e.Hash, err = p.Upload(e.Set)
		if after, _ := p.Suite.Config(e.Set); len(after.Secrets) > len(before.Secrets) {
			e.SecretFile = p.Suite.Path(e.Set, suite.SecretFile)
		}
		return err
	})
}

// Download writes the mocks.yaml of the named sets, or of all.
func Download(p *ops.Project, sets []string) error {
	return copyEach(p, sets, func(e *event.MocksCopied) (err error) {
		e.To = p.Suite.Path(e.Set, suite.MocksFile)
		e.Hash, err = p.Suite.Download(e.Set)
		return err
	})
}

// copyEach has do copy each set's mocks and fill in its event. One that fails does not stop the others.
func copyEach(p *ops.Project, sets []string, do func(*event.MocksCopied) error) error {
	chosen, err := p.NeedSets(sets...)
	if err != nil {
		return err
	}
	for _, set := range chosen {
		copied := event.MocksCopied{Set: set}
		if setErr := do(&copied); setErr != nil {
			err = errors.Join(err, setErr)
		} else {
			p.Emit(copied)
		}
	}
	return err
}

// Patch replaces a mock with a YAML document, and uploads the set's mocks.
func Patch(p *ops.Project, name, mock string, document []byte) error {
	if _, err := p.NeedSets(name); err != nil {
		return err
	}
	set, err := p.LoadToEdit(name, p.Suite.LoadHidden)
	if err == nil {
		err = set.PatchMock(mock, document)
	}
	if err != nil {
		return err
	}
	hash, err := p.Upload(name)
	if err != nil {
		return fmt.Errorf("%s is patched in %s, but not uploaded: %w", mock, p.Suite.Path(name, suite.MocksFile), err)
	}
	p.Emit(event.MockPatched{Set: name, Mock: mock, Hash: hash, Registry: p.Suite.MocksPlace(name)})
	return nil
}

// Prune removes from the in-repo registry the mocks that no set names.
func Prune(p *ops.Project) error {
	dir := p.Suite.Path(suite.RegistryDir)
	if all, err := p.Suite.SetNames(); err == nil && len(all) == 0 && !p.Exists(dir) {
		return p.ErrNoSet()
	}
	if err := p.Suite.Init(); err != nil {
		return err
	}
	unlockRecording, err := p.LockRecording()
	if err != nil {
		return fmt.Errorf("nothing was pruned: %w", err)
	}
	defer unlockRecording()
	unlock, err := p.Reports.Lock("registry")
	if err != nil {
		return err
	}
	defer unlock()
	removed, err := p.Suite.Prune()
	for _, path := range removed {
		p.Emit(event.RegistryFileRemoved{Path: path})
	}
	if err == nil {
		p.Emit(event.RegistryPruned{Dir: dir, Files: len(removed)})
		_, err = p.Next(ops.ExitGood)
	}
	return err
}
