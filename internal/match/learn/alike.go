package learn

import (
	"fmt"
	"math"
	"regexp"
	"time"

	"provenflow/internal/match/compare"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
)

// Likeness is a loose comparison, for background calls: their times and ids
// have no fixed place in a recording.
type Likeness struct {
	Machine
	Counting bool // plain numbers may differ too
	// Moved, if set, says whether a time may have moved by so much.
	Moved func(by time.Duration) bool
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
	inTime := true
	_, complete := explainer{
		path: path, want: want.Text, got: got.Text, process: g.Process, counting: g.Counting,
		known:      func(int) (span, bool) { return span{}, false },
		stampMoved: func(_, _ string) bool { return true },
		timeForm: func(recorded, live string) learned.Form {
			was, _ := readTime(recorded)
			is, _ := readTime(live)
			inTime = inTime && (g.Moved == nil || was.dateless || recorded == live || g.Moved(is.at.Sub(was.at).Truncate(was.unit)))
			return learned.Time
		},
	}.spans()
	return want.Text, complete && inTime
}

var longNumber = regexp.MustCompile(`\d{6,}`)

// Outline is text without what may be generated. A time keeps its distance from now, to a power of four.
func Outline(text string, now time.Time) string {
	var distances []byte
	for i := 0; i < len(text); i++ {
		if t, ok := readTime(text[i:]); ok && !t.dateless && !isAlnum(lastByte(text[:i])) {
			if minutes := t.at.Sub(now).Minutes(); math.Abs(minutes) > 5 {
				distances = fmt.Appendf(distances, " %+.0f", math.Copysign(math.Log2(math.Abs(minutes))/2, minutes))
			}
			text = text[:i] + text[i+t.length:]
		}
	}
	return longNumber.ReplaceAllString(outline(text), "0") + string(distances)
}
