package learn

import (
	"provenflow/internal/match/compare"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
)

// Likeness is a loose comparison, for background calls: their times and ids
// have no fixed place in a recording.
type Likeness struct {
	Machine
	Counting bool // plain numbers may differ too
}

// Alike reports whether two requests differ in nothing but generated forms.
func (l Likeness) Alike(a, b tree.Node) bool {
	alike := func(a tree.Node) bool { return len(compare.Trees("", a, b, anyGenerated(l), nil)) == 0 }
	return alike(a) || l.Names != nil && alike(a.Rewrite(l.Names))
}

type anyGenerated Likeness

func (anyGenerated) Settled(string) bool       { return true }
func (anyGenerated) Unordered(string) bool     { return false }
func (anyGenerated) Reordered(string) bool     { return false }
func (anyGenerated) Live(text string) string   { return text }
func (anyGenerated) Checkpoint() (undo func()) { return func() {} }

func (g anyGenerated) Match(path string, want, got tree.Node) (string, bool) {
	_, complete := explainer{
		path: path, want: want.Text, got: got.Text, process: g.Process, counting: g.Counting,
		known:      func(int) (span, bool) { return span{}, false },
		stampMoved: func(_, _ string) bool { return true },
		timeForm:   func(_, _ string) learned.Form { return learned.Time },
	}.spans()
	return want.Text, complete
}
