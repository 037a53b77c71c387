package ops

import (
	"cmp"
	"fmt"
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
	registry, err := oci.Open(p.Env, p.Settings.Mock.Registry)
	if err != nil {
		return fmt.Errorf("%s: mock.registry: %w; without it the mocks stay in %s", p.Settings.Path, err, p.Suite.Dir)
	}
	p.Suite.Registry = registry
	return nil
}

// nextByRegistry gives the NEXT block. The registry may be remote, so it is asked only when all else is green, and for all sets at once.
func (p *Project) nextByRegistry(state gate.State) gate.Block {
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
	if err := cmp.Or(failures...); err != nil {
		block.Summary, block.Do = "the last run passed, but CI may not get its mocks: "+err.Error(), "mend that, then run the gate"
	} else if !p.Suite.InRepo() && block.Green() {
		block.Caveats = append(block.Caveats, fmt.Sprintf("CI downloads the mocks from %s: if that needs a login, add a docker login step before the gate", p.Suite.Registry))
	}
	return block
}

// Upload puts a set's mocks in the registry, under its lock, so that mock prune cannot remove mocks that a config is about to name.
func (p *Project) Upload(set string) (hash string, err error) {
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
