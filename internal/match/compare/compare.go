// Package compare finds the differences between a recorded tree and a live one.
//
// An object's fields may come in any order. Two strings that both hold JSON, or a value
// in one encoding of package codec, are compared by field. Whether one value may stand for
// another, and whether a list may change its order, is for the Rules to say, which package
// learn implements. The fields that the user calls Noise are not compared.
package compare

import (
	"strconv"

	"provenflow/internal/model/codec"
	"provenflow/internal/model/tree"
)

// maxDiffs bounds what one comparison reports. It has failed long before.
const maxDiffs = 1000

// maxOpened bounds what the encoded values of one message may expand to, as archives may hold archives.
const maxOpened = 256 << 20

// Diff is one field that differs. Want or Got is Absent if only one side has it.
type Diff struct {
	Path      string // such as body.items[0].id
	Want, Got tree.Node
	Reordered bool // a list with the right items in another order
}

// Rules say how a live value may differ from the recorded one.
type Rules interface {
	// Match reports whether got may stand for want, two scalars of one kind. If
	// not, expected is want as it should have read in this run.
	Match(path string, want, got tree.Node) (expected string, ok bool)
	// Settled reports whether text that came back unchanged needs no closer look.
	Settled(text string) bool
	// Live returns recorded text as far as it is known to read in this run.
	Live(text string) string
	// Unordered reports whether the items of the list at path may come in any order.
	Unordered(path string) bool
	// Reordered is told of a list that has its items in another order, and reports whether that will do.
	Reordered(path string) bool
	// Checkpoint returns a function that takes back what Match has concluded since.
	Checkpoint() (undo func())
}

// Trees returns how got differs from want, outside the user's noise. Paths start with root.
func Trees(root string, want, got tree.Node, rules Rules, noise Noise) []Diff {
	w := walker{rules: rules, noise: noise, path: []byte(root)}
	w.node(want, got)
	return w.diffs
}

type walker struct {
	rules  Rules
	noise  Noise
	path   []byte
	diffs  []Diff
	found  int // differences, also those past maxDiffs
	depth  int // of the encodings that are open
	opened int // bytes, in all encodings so far
}

func (w *walker) node(want, got tree.Node) {
	switch {
	case want.Kind != got.Kind:
		w.differ(Diff{Want: want, Got: got})
	case want.Kind == tree.Object:
		w.object(want, got)
	case want.Kind == tree.List:
		w.list(want, got)
	case want.Text != got.Text || !w.rules.Settled(want.Text):
		w.scalar(want, got)
	}
}

func (w *walker) scalar(want, got tree.Node) {
	if wantJSON, ok := tree.FromJSON(want.Text); ok {
		if gotJSON, ok := tree.FromJSON(got.Text); ok {
			w.node(wantJSON, gotJSON)
			return
		}
	}
	path := string(w.path)
	if w.noise.Covers(path, got) {
		return
	}
	undo := w.rules.Checkpoint()
	expected, ok := w.rules.Match(path, want, got)
	if ok {
		return
	}
	if w.depth < codec.MaxLayers && w.opened < maxOpened {
		if wantInside, gotInside, encoded := codec.OpenBoth(want.Text, got.Text); encoded {
			undo()
			for text := range gotInside.Texts() {
				w.opened += len(text)
			}
			w.depth++
			w.node(wantInside, gotInside)
			w.depth--
			return
		}
	}
	want.Text = expected
	w.differ(Diff{Want: want, Got: got})
}

func (w *walker) differ(d Diff) {
	d.Path = string(w.path)
	if w.noise.Covers(d.Path, d.Got) {
		return
	}
	w.found++
	if len(w.diffs) < maxDiffs {
		w.diffs = append(w.diffs, d)
	}
}

func (w *walker) field(key string, want, got tree.Node) {
	parent := len(w.path)
	if parent > 0 {
		w.path = append(w.path, '.')
	}
	w.path = append(w.path, key...)
	w.node(want, got)
	w.path = w.path[:parent]
}

func (w *walker) item(index int, want, got tree.Node) {
	parent := len(w.path)
	w.path = append(strconv.AppendInt(append(w.path, '['), int64(index), 10), ']')
	w.node(want, got)
	w.path = w.path[:parent]
}

// checkpoint returns a function that forgets all that was found since.
func (w *walker) checkpoint() (undo func()) {
	undoRules, kept, found := w.rules.Checkpoint(), len(w.diffs), w.found
	return func() {
		undoRules()
		w.diffs, w.found = w.diffs[:kept], found
	}
}

// agrees runs a comparison, and keeps its conclusions only if nothing differed.
func (w *walker) agrees(compare func()) bool {
	undo, found := w.checkpoint(), w.found
	compare()
	if w.found == found {
		return true
	}
	undo()
	return false
}
