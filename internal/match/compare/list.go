package compare

import (
	"slices"
	"strconv"

	"provenflow/internal/model/tree"
)

func (w *walker) list(want, got tree.Node) {
	undo := w.checkpoint()
	differing := w.inOrder(want, got)
	if differing == 0 {
		return
	}
	path := string(w.path)
	unordered := w.rules.Unordered(path)
	if !unordered && (differing < 2 || len(want.Kids) != len(got.Kids)) {
		return
	}
	undo()
	wants, gots := w.pairItems(want.Kids, got.Kids)
	switch {
	case unordered:
		for i := range max(len(wants), len(gots)) {
			if i < len(wants) {
				w.item(wants[i], want.Kids[wants[i]], itemAt(gots, i))
			} else {
				w.item(len(want.Kids)+i-len(wants), tree.Node{}, gots[i])
			}
		}
	case len(wants) > 0:
		undo()
		w.inOrder(want, got)
	case !w.rules.Reordered(path):
		w.differ(Diff{Want: want, Got: got, Reordered: true})
	}
}

// inOrder compares item with item, and counts those that differ.
func (w *walker) inOrder(want, got tree.Node) (differing int) {
	for i := range max(len(want.Kids), len(got.Kids)) {
		found := w.found
		if w.item(i, itemAt(want.Kids, i), itemAt(got.Kids, i)); w.found > found {
			differing++
		}
	}
	return differing
}

func itemAt(items []tree.Node, i int) tree.Node {
	if i < len(items) {
		return items[i]
	}
	return tree.Node{}
}

// pairItems gives each recorded item a live one that agrees with it. It returns
// the indexes of the recorded items that have none, and the live ones left over.
func (w *walker) pairItems(wants, gots []tree.Node) (unpaired []int, rest []tree.Node) {
	numbered := make([]tree.Node, len(wants))
	for i, want := range wants {
		numbered[i] = want.As(strconv.Itoa(i))
	}
	live := func(n tree.Node) string { return n.Rewrite(w.rules.Live).String() }
	numbered, gots = pairOff(numbered, gots, live, tree.Node.String, func(_, _ tree.Node) {})
	for _, want := range numbered {
		at, _ := strconv.Atoi(want.Key)
		partner := -1
		if len(numbered) <= maxPairing && len(gots) <= maxPairing {
			partner = slices.IndexFunc(gots, func(got tree.Node) bool {
				return w.agrees(func() { w.item(at, wants[at], got) })
			})
		}
		if partner < 0 {
			unpaired = append(unpaired, at)
		} else {
			gots = slices.Delete(gots, partner, partner+1)
		}
	}
	return unpaired, gots
}
