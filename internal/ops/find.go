package ops

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/internal/store/suite"
)

// ChooseSets returns the named sets, or all if none is named, in the suite's order.
func (p *Project) ChooseSets(names ...string) (chosen, all []string, err error) {
	all, err = p.Suite.SetNames()
	if err != nil || len(names) == 0 {
		return all, all, err
	}
	wanted := NameSet(names)
	chosen = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !wanted[name] })
	return chosen, all, MustBeAmong("test set", all, names...)
}

// NeedSets is ChooseSets for a command that has nothing to do without a set.
func (p *Project) NeedSets(names ...string) ([]string, error) {
	chosen, _, err := p.ChooseSets(names...)
	if err == nil && len(chosen) == 0 {
		err = p.ErrNoSet()
	}
	return chosen, err
}

// ErrNoSet says that the suite is empty.
func (p *Project) ErrNoSet() error { return fmt.Errorf("%s holds no test set", p.Suite.Dir) }

// SplitTarget splits SET/TEST.
func SplitTarget(target string) (set, test string, err error) {
	set, test, ok := strings.Cut(target, "/")
	if !ok {
		return "", "", Usagef("%q is not SET/TEST, as in test-set-0/post-orders-1", target)
	}
	return set, strings.TrimSuffix(test, ".yaml"), nil
}

// FindTest resolves SET/TEST without loading the set.
func (p *Project) FindTest(target string) (set, test, hash string, err error) {
	set, test, err = SplitTarget(target)
	if err == nil {
		_, err = p.NeedSets(set)
	}
	if err != nil {
		return "", "", "", err
	}
	hashes, err := p.Suite.TestHashes(set)
	if err != nil {
		return "", "", "", err
	}
	return set, test, hashes[test], MustBeAmong("test in "+set, slices.Sorted(maps.Keys(hashes)), test)
}

// MustHaveTests refuses the names that are not of a set's tests.
func MustHaveTests(set *suite.Set, names ...string) error {
	return MustBeAmong("test in "+set.Name, slices.Sorted(maps.Keys(set.TestsByName())), names...)
}

// MustBeAmong refuses the names that are not known, and suggests the nearest for the first few.
func MustBeAmong(what string, known []string, names ...string) error {
	const mostNamed = 10
	isKnown := NameSet(known)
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

// Hashes gives the hash of each of a set's tests, by name.
func Hashes(set *suite.Set) map[string]string {
	hashes := make(map[string]string, len(set.Tests))
	for _, t := range set.Tests {
		hashes[t.Name] = t.Hash
	}
	return hashes
}

// NameSet makes a list of names quick to look up.
func NameSet(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
