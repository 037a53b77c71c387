package learn

import (
	"provenflow/internal/compare"
	"provenflow/internal/tree"
)

// Alike reports whether two requests differ in nothing but generated forms. It
// is for background calls, whose times and ids have no fixed place in a recording.
func (m Machine) Alike(key string, a, b tree.Node) bool {
	alike := func(a tree.Node) bool { return len(compare.Trees("", a, b, anyGenerated{key, m}, nil)) == 0 }
	return alike(a) || m.Names != nil && alike(a.Rewrite(m.Names))
}

type anyGenerated struct {
	key     string
	machine Machine
}

func (anyGenerated) Settled(string) bool       { return true }
func (anyGenerated) Live(text string) string   { return text }
func (anyGenerated) Checkpoint() (undo func()) { return func() {} }

func (g anyGenerated) Match(path string, want, got tree.Node) (string, bool) {
	_, complete := explainer{
		path: path, hint: g.key, want: want.Text, got: got.Text,
		known:    func(int) (span, bool) { return span{}, false },
		timeForm: func(_, _ string) Form { return Time },
		runs:     g.machine.Runs,
		ageForm:  func(_, _ string) Form { return "" },
	}.spans()
	return want.Text, complete
}
