package judge

import "slices"

// AddSparing adds confirming rounds that left out the tests which use a live destination. Another test may
// build on those, so a fault counts only if its test passes in one of these rounds, and none outside a test
// does. The round that must follow, with every test, finds the rest.
func (c *Case) AddSparing(rounds []Round) {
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
		round.Sparing, round.Unowned = true, Faults{}
		round.Tests = slices.DeleteFunc(slices.Clone(round.Tests), func(t Test) bool { return !passes[t.Name] })
		c.Confirm = append(c.Confirm, round)
	}
}
