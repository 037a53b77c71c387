package rebase

import (
	"cmp"
	"slices"

	"provenflow/internal/model/call"
)

// A database that is made anew gives its types and tables other numbers. Drivers go by those, so one set must have one numbering.

// renumbered returns the fresh recording with the old one's numbers, as far as a statement that both have shows them.
func renumbered(protocols call.Protocols, old, fresh Recording) Recording {
	numbersIn := func(rec Recording) map[[2]string][]string {
		found := map[[2]string][]string{}
		for _, c := range slices.Concat(rec.mocks(), rec.Plumbing) {
			p, sql := protocols.Of(c), protocols.SQL(c)
			if p.Renumber == nil || sql == "" || c.Role == call.Plumbing && !IsDescription(c) {
				continue
			}
			var numbers []string
			p.Renumber(c, func(number string) string { numbers = append(numbers, number); return number })
			found[[2]string{c.Destination, string(c.Role) + " " + sql}] = numbers
		}
		return found
	}
	was, before := map[[2]string]string{}, numbersIn(old)
	for statement, numbers := range numbersIn(fresh) {
		for i := 0; i < len(numbers) && len(numbers) == len(before[statement]); i++ {
			was[[2]string{statement[0], numbers[i]}] = before[statement][i]
		}
	}
	renumber := func(calls []*call.Call) []*call.Call {
		calls = slices.Clone(calls)
		for i, c := range calls {
			if p := protocols.Of(c); p.Renumber != nil {
				calls[i] = p.Renumber(c, func(number string) string { return cmp.Or(was[[2]string{c.Destination, number}], number) })
			}
		}
		return calls
	}
	fresh.Tests, fresh.Plumbing = slices.Clone(fresh.Tests), renumber(fresh.Plumbing)
	for i, t := range fresh.Tests {
		fresh.Tests[i].Mocks = renumber(t.Mocks)
	}
	return fresh
}
