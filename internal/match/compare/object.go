package compare

import (
	"slices"

	"provenflow/internal/model/tree"
)

// maxPairing bounds the quadratic search for partners among leftover fields or items.
const maxPairing = 200

func (w *walker) object(want, got tree.Node) {
	wants, gots := want.Kids, got.Kids
	for len(wants) > 0 && len(gots) > 0 && wants[0].Key == gots[0].Key && w.rules.Live(wants[0].Key) == gots[0].Key {
		w.field(wants[0].Key, wants[0], gots[0])
		wants, gots = wants[1:], gots[1:]
	}
	if len(wants) == 0 && len(gots) == 0 {
		return
	}
	wants, gots = pairOff(wants, gots,
		func(n tree.Node) string { return w.rules.Live(n.Key) },
		func(n tree.Node) string { return n.Key },
		func(want, got tree.Node) { w.field(want.Key, want, got) })
	for _, want := range wants {
		partner := -1
		if len(gots) <= maxPairing {
			partner = w.generatedKey(want, gots)
		}
		if partner < 0 {
			w.field(want.Key, want, tree.Node{})
			continue
		}
		gots = slices.Delete(gots, partner, partner+1)
	}
	for _, got := range gots {
		w.field(got.Key, tree.Node{}, got)
	}
}

// generatedKey finds and compares the field whose key stands for want's, as in
// an object keyed by fresh ids. It prefers one whose value agrees too.
func (w *walker) generatedKey(want tree.Node, gots []tree.Node) int {
	key := func(got tree.Node) { w.field("(key)", tree.Str(want.Key), tree.Str(got.Key)) }
	if i := slices.IndexFunc(gots, func(got tree.Node) bool {
		return w.agrees(func() { key(got); w.field(want.Key, want, got) })
	}); i >= 0 {
		return i
	}
	i := slices.IndexFunc(gots, func(got tree.Node) bool { return w.agrees(func() { key(got) }) })
	if i >= 0 {
		w.field(want.Key, want, gots[i])
	}
	return i
}

// pairOff calls paired for each want and got that have the same name, repeats
// in order, and returns the rest of both.
func pairOff(wants, gots []tree.Node, wantName, gotName func(tree.Node) string, paired func(want, got tree.Node)) (unpairedWants, unpairedGots []tree.Node) {
	byName := make(map[string][]int, len(gots))
	for i, got := range gots {
		name := gotName(got)
		byName[name] = append(byName[name], i)
	}
	taken := make([]bool, len(gots))
	for _, want := range wants {
		name := wantName(want)
		same := byName[name]
		if len(same) == 0 {
			unpairedWants = append(unpairedWants, want)
			continue
		}
		byName[name], taken[same[0]] = same[1:], true
		paired(want, gots[same[0]])
	}
	for i, got := range gots {
		if !taken[i] {
			unpairedGots = append(unpairedGots, got)
		}
	}
	return unpairedWants, unpairedGots
}
