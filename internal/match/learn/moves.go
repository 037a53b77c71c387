package learn

import (
	"slices"

	"provenflow/internal/match/compare"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
)

// maxMoves bounds the quadratic search for where a field went.
const maxMoves = 200

// FollowMoves binds the variables of each field that a response has under another
// name or parent. The test has failed, but later ones are still sent the live ids.
func (sc *Scope) FollowMoves(diffs []compare.Diff) {
	var added []tree.Node
	for _, d := range diffs {
		if !d.Want.Exists() {
			shape.Walk(d.Path, d.Got, func(_ string, n tree.Node) bool {
				added = append(added, n)
				return len(added) < maxMoves
			})
		}
	}
	for _, d := range diffs[:min(len(diffs), maxMoves)] {
		if d.Got.Exists() {
			continue
		}
		// One that kept its name and changed its parent is the surest.
		for _, sameName := range []bool{true, false} {
			at := slices.IndexFunc(added, func(n tree.Node) bool { return (n.Key == d.Want.Key) == sameName && sc.standsFor(d, n) })
			if at >= 0 {
				added = slices.Delete(added, at, at+1)
				break
			}
		}
	}
}

func (sc *Scope) standsFor(gone compare.Diff, live tree.Node) bool {
	undo := sc.session.checkpoint()
	if len(compare.Trees(gone.Path, gone.Want, live, &matcher{Scope: sc}, nil)) == 0 {
		return true
	}
	undo()
	return false
}
