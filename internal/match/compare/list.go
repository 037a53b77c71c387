package compare

import (
	"slices"

	"provenflow/internal/model/tree"
)

func (w *walker) list(want, got tree.Node) {
	found := w.found
	for i := range max(len(want.Kids), len(got.Kids)) {
		w.item(i, itemAt(want, i), itemAt(got, i))
	}
	// A list out of order differs in at least two places.
	if w.found-found > 1 && len(want.Kids) == len(got.Kids) && w.reordered(want.Kids, got.Kids) {
		w.diffs = w.diffs[:min(found, len(w.diffs))]
		w.found = found
		w.differ(Diff{Want: want, Got: got, Reordered: true})
	}
}

func itemAt(list tree.Node, i int) tree.Node {
	if i < len(list.Kids) {
		return list.Kids[i]
	}
	return tree.Node{}
}

// reordered reports whether every recorded item has a live one of its own.
func (w *walker) reordered(wants, gots []tree.Node) bool {
	defer w.checkpoint()()
	live := func(n tree.Node) string { return n.Rewrite(w.rules.Live).String() }
	index := make(map[string]int, len(wants))
	for i, want := range wants {
		index[live(want)] = i
	}
	wants, gots = pairOff(wants, gots, live, tree.Node.String, func(_, _ tree.Node) {})
	if len(wants) > maxPairing {
		return false
	}
	for _, want := range wants {
		at := index[live(want)]
		partner := slices.IndexFunc(gots, func(got tree.Node) bool {
			return w.agrees(func() { w.item(at, want, got) })
		})
		if partner < 0 {
			return false
		}
		gots = slices.Delete(gots, partner, partner+1)
	}
	return true
}
