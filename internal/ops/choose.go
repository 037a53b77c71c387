package ops

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/internal/store/suite"
)

// chooseSets returns the named sets, or all, in order.
func (p *Project) chooseSets(names []string) (chosen, all []string, err error) {
	all, err = p.Suite.SetNames()
	if err != nil || len(names) == 0 {
		return all, all, err
	}
	wanted := nameSet(names)
	chosen = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !wanted[name] })
	return chosen, all, mustBeAmong("test set", all, names...)
}

// checkSet refuses a name that is not a set's.
func (p *Project) checkSet(name string) error {
	_, _, err := p.chooseSets([]string{name})
	return err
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

func splitTarget(target string) (set, test string, err error) {
	set, test, ok := strings.Cut(target, "/")
	if !ok {
		return "", "", Usagef("%q is not SET/TEST, as in test-set-0/post-orders-1", target)
	}
	return set, strings.TrimSuffix(test, ".yaml"), nil
}

// groupTargets sorts the names of tests, written SET/TEST, by their sets, which must exist.
func (p *Project) groupTargets(targets []string) (sets []string, tests map[string][]string, err error) {
	tests = map[string][]string{}
	for _, target := range targets {
		set, test, err := splitTarget(target)
		if err != nil {
			return nil, nil, err
		}
		tests[set] = append(tests[set], test)
	}
	sets, _, err = p.chooseSets(slices.Sorted(maps.Keys(tests)))
	return sets, tests, err
}

// findTest resolves SET/TEST without loading the set.
func (p *Project) findTest(target string) (set, test, hash string, err error) {
	set, test, err = splitTarget(target)
	if err == nil {
		err = p.checkSet(set)
	}
	if err != nil {
		return "", "", "", err
	}
	hashes, err := p.Suite.TestHashes(set)
	if err != nil {
		return "", "", "", err
	}
	return set, test, hashes[test], mustBeAmong("test in "+set, slices.Sorted(maps.Keys(hashes)), test)
}

// mustHaveTests refuses the names that are not of a set's tests.
func mustHaveTests(set *suite.Set, names ...string) error {
	return mustBeAmong("test in "+set.Name, slices.Sorted(maps.Keys(testsByName(set))), names...)
}

func testsByName(set *suite.Set) map[string]*suite.Test {
	tests := make(map[string]*suite.Test, len(set.Tests))
	for _, t := range set.Tests {
		tests[t.Name] = t
	}
	return tests
}

func (p *Project) loadNamed(set string) (*suite.Set, error) {
	if err := p.checkSet(set); err != nil {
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
	if err := p.checkFinished(name); err != nil {
		return nil, err
	}
	if _, err := p.readList(name); err != nil {
		return nil, fmt.Errorf("%w: mend it first", err)
	}
	return load(name)
}

// mustBeAmong refuses the names that are not known, and suggests the nearest for the first few.
func mustBeAmong(what string, known []string, names ...string) error {
	const mostNamed = 10
	isKnown := nameSet(known)
	unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isKnown[name] })
	var errs []error
	for _, name := range unknown[:min(len(unknown), mostNamed)] {
		if len(known) == 0 {
			return Usagef("there is no %s named %q, nor any other", what, name)
		}
		nearest := slices.MinFunc(known, func(a, b string) int { return editDistance(name, a) - editDistance(name, b) })
		errs = append(errs, Usagef("there is no %s named %q: did you mean %s?", what, name, nearest))
	}
	if len(unknown) > mostNamed {
		errs = append(errs, Usagef("and %d more", len(unknown)-mostNamed))
	}
	return errors.Join(errs...)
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

func hashesOf(set *suite.Set) map[string]string {
	hashes := make(map[string]string, len(set.Tests))
	for _, t := range set.Tests {
		hashes[t.Name] = t.Hash
	}
	return hashes
}

func nameSet(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
