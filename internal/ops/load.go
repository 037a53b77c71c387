package ops

import (
	"errors"
	"fmt"

	"provenflow/gate"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/suite"
)

// CheckFinished refuses a set whose recording has not come to its end.
func (p *Project) CheckFinished(set string) error {
	if config, _ := p.Suite.Config(set); config.Recording {
		return fmt.Errorf("%s is still being recorded, or was cut short: run %s", set, p.Shell.Keploy("record", "--resume"))
	}
	return nil
}

// LoadToEdit loads a set that is to be changed. Its verdicts must be readable, or its quarantines could not follow the change.
func (p *Project) LoadToEdit(name string, load func(string) (*suite.Set, error)) (*suite.Set, error) {
	if err := p.CheckFinished(name); err != nil {
		return nil, err
	}
	if _, err := p.Verdicts(name); err != nil {
		return nil, fmt.Errorf("%w: mend it first", err)
	}
	return load(name)
}

// LoadWhole loads a set that is to be replayed and then written anew.
func (p *Project) LoadWhole(name string) (*suite.Set, error) {
	set, err := p.LoadToEdit(name, p.Suite.Load)
	if err == nil {
		err = p.CheckWhole(set)
	}
	return set, err
}

// CheckWhole refuses a set that lacks a test's file, for a command that would judge or write the set without it.
func (p *Project) CheckWhole(set *suite.Set) error {
	if missing := p.ReportMissing(set); len(missing) > 0 {
		return errors.New(gate.Lacks(set.Name, len(missing)))
	}
	return nil
}

// ReportMissing emits and returns an event for each test that a set's mappings name and that has no file.
func (p *Project) ReportMissing(set *suite.Set) (missing []event.TestMissing) {
	remedy := []string{"delete"}
	for i, t := range set.Absent {
		missing = append(missing, event.TestMissing{Set: set.Name, Test: t.Name, Dir: p.Suite.Path(set.Name, suite.TestsDir)})
		remedy = append(remedy, set.Name+"/"+t.Name)
		p.Emit(missing[i])
	}
	if len(missing) > 0 {
		p.Emit(event.SetIncomplete{Set: set.Name, Next: p.Shell.Keploy(remedy...)})
	}
	return missing
}

// Resumable reports whether record --resume would judge a set.
func Resumable(config suite.Config) bool { return !config.Judged && !config.ByKeploy() }
