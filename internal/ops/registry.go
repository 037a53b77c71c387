package ops

import (
	"fmt"
	"slices"
	"sync"

	"provenflow/gate"
	"provenflow/internal/store/oci"
	"provenflow/internal/store/suite"
)

// useRegistry honours mock.registry.
func (p *Project) useRegistry() error {
	if p.Settings.Mock.Registry == "" {
		return nil
	}
	registry, err := oci.Open(p.Settings.Mock.Registry)
	if err != nil {
		return fmt.Errorf("%s: mock.registry: %w; without it the mocks stay in %s", p.Settings.Path, err, p.Suite.Registry)
	}
	p.Suite.Registry = registry
	return nil
}

// checkedNext gives the phase. It asks the registry only when all else is green, and for all sets at once.
func (p *Project) checkedNext(state gate.State) gate.Block {
	if block := state.Next(); !block.Green() {
		return block
	}
	failures := make([]error, len(state.Sets))
	var asking sync.WaitGroup
	for i := range state.Sets {
		set := &state.Sets[i]
		asking.Go(func() {
			set.Uploaded, failures[i] = p.Suite.Uploaded(set.Name, state.Now[set.Name+"/"+suite.MocksFile])
		})
	}
	asking.Wait()
	block := state.Next()
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		block.Summary, block.Do = "the last run passed, but CI may not get its mocks: "+failures[i].Error(), "mend that, then run the gate"
	} else if !p.Suite.InRepo() && block.Green() {
		block.Caveats = append(block.Caveats, fmt.Sprintf("CI downloads the mocks from %s: if that needs a login, add a docker login step before the gate", p.Suite.Registry))
	}
	return block
}

// upload holds the registry's lock, so that Prune cannot remove mocks that a config is about to name.
func (p *Project) upload(set string) (hash string, err error) {
	if err := p.Suite.Init(); err != nil {
		return "", err
	}
	unlock, err := p.Reports.Lock("registry")
	if err != nil {
		return "", err
	}
	defer unlock()
	return p.Suite.Upload(set)
}

// Prune removes from the in-repo registry the mocks that no set names.
func (p *Project) Prune() error {
	if all, err := p.Suite.SetNames(); err == nil && len(all) == 0 && !exists(p.Suite.Path(suite.RegistryDir)) {
		return p.errNoSet()
	}
	if err := p.Suite.Init(); err != nil {
		return err
	}
	unlockRecording, err := p.lockRecording()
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
		p.Out.Printf("removed %s", path)
	}
	if err == nil {
		p.Out.Printf("Pruned %s from %s.", gate.Count(len(removed), "file"), p.Suite.Path(suite.RegistryDir))
		_, err = p.next(ExitGood)
	}
	return err
}
