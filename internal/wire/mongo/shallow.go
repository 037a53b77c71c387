package mongo

import (
	"slices"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// A notation is a way to write commands. Release 0.1.0 recorded the shallow one, which keeps
// the order of no document under an operator such as $eq, or inside another document.
//
// Such mocks are not rewritten when a set is read, because learned rules and the user's noise
// name paths inside them. They show by their form, and live commands are written to suit them.
type notation struct{ shallow bool }

// command answers a command of the app's own.
func (r *replayer) command(command tree.Node) tree.Node {
	today := request(command)
	oldest := wire.PerDestination(r.Shared, r.calls.Destination, func() notation {
		return notation{shallow: slices.ContainsFunc(r.calls.Requests(), isShallow)}
	})
	if !oldest.shallow {
		return r.answer(today)
	}
	shallow := oldest.request(command)
	if !shallow.Equal(today) { // the set may have been added to since
		if reply, ok := r.calls.Offer(today); ok {
			return reply
		}
	}
	return r.answer(shallow)
}

// isShallow reports whether a recorded request is one that only the shallow notation writes.
func isShallow(recorded tree.Node) bool {
	command := withoutOrdered(recorded)
	return !request(command).Equal(recorded) && notation{shallow: true}.request(command).Equal(recorded)
}

// withoutOrdered undoes inOrder, at any depth.
func withoutOrdered(n tree.Node) tree.Node {
	if ordered := n.Get("$ordered"); ordered.Exists() {
		n = tree.Obj()
		for _, field := range ordered.Kids {
			n.Kids = append(n.Kids, field.Kids...)
		}
	}
	return mapped(n, withoutOrdered)
}
