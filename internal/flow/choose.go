package flow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/internal/suite"
)

// chooseSets returns the named sets, or all, in order.
func (p *Project) chooseSets(names []string) (chosen, all []string, err error) {
	all, err = p.Suite.SetNames()
	if err != nil || len(names) == 0 {
		return all, all, err
	}
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[name] = true
		err = errors.Join(err, mustBeOneOf("test set", name, all))
	}
	for _, name := range all {
		if wanted[name] {
			chosen = append(chosen, name)
		}
	}
	return chosen, all, err
}

// chooseSome is chooseSets for a command that has nothing to do without a set.
func (p *Project) chooseSome(names []string) ([]string, error) {
	chosen, _, err := p.chooseSets(names)
	if err == nil && len(chosen) == 0 {
		err = p.errNoSet()
	}
	return chosen, err
}

func (p *Project) errNoSet() error { return fmt.Errorf("%s holds no test set", p.Suite.Dir) }

// checkFinished refuses a set whose recording has not come to its end.
func (p *Project) checkFinished(set string) error {
	if config, _ := p.Suite.Config(set); config.Recording {
		return fmt.Errorf("%s is still being recorded, or was cut short: run %s", set, p.Shell.Keploy("record", "--resume"))
	}
	return nil
}

// findTest resolves SET/TEST without loading the set.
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

func (p *Project) loadNamed(set string) (*suite.Set, error) {
	if _, _, err := p.chooseSets([]string{set}); err != nil {
		return nil, err
	}
	return p.Suite.LoadHidden(set)
}

// loadTest loads SET/TEST to be edited, with stand-ins for its secrets.
func (p *Project) loadTest(target string) (*suite.Set, *suite.Test, error) {
	name, test, _, err := p.findTest(target)
	if err != nil {
		return nil, nil, err
	}
	set, err := p.loadFinished(name, p.Suite.LoadHidden)
	if err != nil {
		return nil, nil, err
	}
	return set, set.Test(test), nil
}

// loadFinished loads a set that is to be changed. Its list must be readable, or its quarantines could not follow the change.
func (p *Project) loadFinished(name string, load func(string) (*suite.Set, error)) (*suite.Set, error) {
	if _, _, err := p.chooseSets([]string{name}); err != nil {
		return nil, err
	}
	if err := p.checkFinished(name); err != nil {
		return nil, err
	}
	if _, err := p.readList(name); err != nil {
		return nil, fmt.Errorf("%w: mend it first", err)
	}
	return load(name)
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
