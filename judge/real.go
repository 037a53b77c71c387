package judge

import "slices"

// AddWithoutReal adds confirming rounds that left out the tests which call a mock.real destination.
// A test that builds on those fails in all such rounds through no fault of its own. So only a test that
// also passes in one is held to them, as a flake. The round that must follow, with every test, finds the rest.
func (c *Case) AddWithoutReal(rounds []Round) {
	passes := map[string]bool{}
	for _, round := range rounds {
		for _, name := range round.Passed {
			passes[name] = true
		}
		for _, t := range round.Tests {
			passes[t.Name] = passes[t.Name] || !t.Any()
		}
	}
	for _, round := range rounds {
		round.WithoutReal, round.Unowned = true, Faults{}
		round.Tests = slices.DeleteFunc(slices.Clone(round.Tests), func(t Test) bool { return !passes[t.Name] })
		c.Confirm = append(c.Confirm, round)
	}
}
