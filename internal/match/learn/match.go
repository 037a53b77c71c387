package learn

import (
	"cmp"
	"slices"
	"strings"

	"provenflow/internal/match/compare"
	"provenflow/internal/model/codec"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
)

// matcher is the compare.Rules for one message.
type matcher struct {
	*Scope
	Message
	learning bool
	claims   bool // inside a JWT, whose times are always free to follow the clock
}

// hole is a span of recorded text that a rule frees.
type hole struct {
	start, end int
	learned.Rule
	spelling // if it is a variable
}

func (m *matcher) Live(text string) string { return m.session.Live(text) }

func (m *matcher) Checkpoint() (undo func()) { return m.session.checkpoint() }

// Settled is false for text with a variable, which must be bound even if it has not changed,
// and while learning for the response of a static file.
func (m *matcher) Settled(text string) bool {
	if _, ok := m.session.nextVariable(text, 0); ok || m.hasLocals {
		return false
	}
	return !m.learning || m.Mock != "" || !m.Want.Get("header").Get("Last-Modified").Exists()
}

// Match tries the known rules, then the same with this machine's names, and then, while learning, new rules.
func (m *matcher) Match(path string, want, got tree.Node) (string, bool) {
	undo := m.Checkpoint()
	expected, ok := m.fill(path, want.Text, got.Text)
	if rename := m.session.Machine.Names; !ok && rename != nil && rename(want.Text) != want.Text {
		undo()
		want.Text = rename(want.Text)
		expected, ok = m.fill(path, want.Text, got.Text)
	}
	if !ok && (strings.Contains(want.Text, "&#") || strings.Contains(got.Text, "&#")) {
		if wantPlain, gotPlain := withoutReferences(want.Text), withoutReferences(got.Text); wantPlain != want.Text || gotPlain != got.Text {
			undo()
			want.Text, got.Text = wantPlain, gotPlain
			expected, ok = m.fill(path, want.Text, got.Text)
		}
	}
	switch {
	case want.Kind == tree.Bool || path == "status":
		return expected, ok
	case ok && m.learning:
		m.learnFileTime(path, want.Text)
	case !ok && m.learning && !learnedInside(want.Text, got.Text):
		undo()
		m.learnSpans(path, want.Text, got.Text)
		expected, ok = m.fill(path, want.Text, got.Text)
	}
	if !ok && m.Paired {
		m.bindByContext(path, want.Text, got.Text)
	}
	return expected, ok
}

// learnedInside reports whether two texts are to be opened, and learned by field.
// An object in base64 is not, as the client may send it back whole.
func learnedInside(want, got string) bool {
	_, _, opens := codec.OpenBoth(want, got)
	return opens && !encodedPattern.MatchString(want)
}

// bindByContext binds the variables of a text that does not fit, each where the text before it stands.
func (m *matcher) bindByContext(path, want, got string) {
	const context, shortestContext, most = 24, 4, 200
	holes, fixedFrom := m.holes(path, want), 0
	for n, h := range holes[:min(len(holes), most)] {
		before, after := want[max(fixedFrom, h.start-context):h.start], want[h.end:min(len(want), h.end+1)]
		fixedFrom = h.end
		if n+1 < len(holes) && holes[n+1].start == h.end {
			after = ""
		}
		at := strings.Index(got, before)
		if at < 0 || len(before) < shortestContext && at > 0 {
			continue
		}
		if _, bound := h.now(); h.variable != nil && !bound {
			m.take(path, h, want[h.start:h.end], got[at+len(before):], follower{text: after, last: h.end == len(want)})
		}
		got = got[at+len(before):]
	}
}

// fill reports whether got is want with a fitting value in each hole. If not,
// expected is got as far as it fitted, and then the rest of want.
func (m *matcher) fill(path, want, got string) (expected string, ok bool) {
	holes := m.holes(path, want)
	i, j := 0, 0
	var moved []span // the times that have changed, and are not followed by themselves
	for n, h := range holes {
		if !strings.HasPrefix(got[j:], want[i:h.start]) {
			break
		}
		i, j = h.start, j+h.start-i
		next := follower{text: want[h.end:], last: true}
		if n+1 < len(holes) {
			next = follower{text: want[h.end:holes[n+1].start]}
		}
		if len(next.text) > longestFollower && h.Form != learned.Secret { // or a later difference would be put down to this hole
			next = follower{text: next.text[:longestFollower]}
		}
		length, ok := m.take(path, h, want[h.start:h.end], got[j:], next)
		if !ok {
			return got[:j] + m.Live(want[i:]), false
		}
		if recorded, live := want[h.start:h.end], got[j:j+length]; h.Form == learned.Time && h.variable == nil && live != recorded {
			moved = append(moved, span{at: h.start, liveAt: j, recorded: recorded, live: live})
		}
		i, j = h.end, j+length
	}
	if len(holes) > 0 && i < holes[len(holes)-1].end || want[i:] != got[j:] {
		return got[:j] + m.Live(want[i:]), false
	}
	for _, s := range moved {
		m.session.bindWhole(want, got, s)
	}
	return got, true
}

const longestFollower = 16

// follower is the fixed text after a hole.
type follower struct {
	text string
	last bool // nothing comes after it
}

func (f follower) opens(rest string) bool {
	return rest == f.text || !f.last && strings.HasPrefix(rest, f.text)
}

// holes lists what is free in want, in order and without overlap.
func (m *matcher) holes(path, want string) []hole {
	var holes []hole
	for h, ok := m.session.nextVariable(want, 0); ok; h, ok = m.session.nextVariable(want, h.end) {
		holes = append(holes, h)
	}
	for _, rule := range m.rules[place{m.Mock, path}] {
		if at := indexAfter(want, rule.Value, rule.After); at >= 0 && rule.Value != "" {
			holes = append(holes, hole{start: at, end: at + len(rule.Value), Rule: rule})
		}
	}
	if t, ok := readTime(want); m.claims && ok && t.length == len(want) {
		holes = append(holes, hole{end: len(want), Rule: learned.Rule{Form: learned.Time}})
	}
	slices.SortStableFunc(holes, func(a, b hole) int {
		return cmp.Or(a.start-b.start, b.parts()-a.parts(), b.varyingLength()-a.varyingLength())
	})
	end := 0
	return slices.DeleteFunc(holes, func(h hole) bool {
		overlaps := h.start < end
		if !overlaps {
			end = h.end
		}
		return overlaps
	})
}

// parts counts those of an unordered text, which takes in the holes that it covers.
func (h hole) parts() int {
	if h.By == "" {
		return 0
	}
	return strings.Count(h.Value, h.By) + 1
}

// varyingLength lets a value with no form take in a token that a round once saw at its start.
func (h hole) varyingLength() int {
	if h.Form != learned.Varying {
		return 0
	}
	return h.end - h.start
}

// indexAfter finds value in text, passing over its first skip occurrences.
func indexAfter(text, value string, skip int) int {
	for from := 0; ; skip-- {
		at := strings.Index(text[from:], value)
		if at < 0 {
			return -1
		}
		if skip <= 0 {
			return from + at
		}
		from += at + 1
	}
}

// take reads the value that fills a hole from the front of rest, and returns its length.
func (m *matcher) take(path string, h hole, recorded, rest string, next follower) (int, bool) {
	live, bound := h.now()
	// A read that got a later reply may have shown the recorded value before the app made its own.
	bound = bound && !(h.assumed && h.in == m.Mock && h.at == path)
	switch {
	case h.Form == learned.Unordered:
		return m.takePermutation(path, recorded, rest, h.By)
	case bound && strings.HasPrefix(rest, live):
		return len(live), true
	case bound && spells(rest, live) > 0:
		return spells(rest, live), true
	case bound && (h.Form.Unique() && !h.shared || h.Form == learned.Secret):
		return 0, false
	case h.spell != nil:
		return len(recorded), strings.HasPrefix(rest, recorded)
	}
	length := measure(h.Rule, recorded, rest, next)
	// A server marks the tag of a file that has just been written as weak, and in a clone all are newer than the app's clock.
	if tag, weak := strings.CutPrefix(rest, "W/"); length == 0 && weak && h.Form == learned.ETag && m.servesFile() {
		if length = measure(h.Rule, recorded, tag, next); length > 0 {
			length += len("W/")
		}
	}
	if length == 0 || !m.admits(path, h, recorded, rest[:length]) {
		return 0, false
	}
	if !m.bindLocal(h.Rule, rest[:length]) {
		return 0, false
	}
	if h.variable != nil && (!bound || h.Form != learned.Time) {
		m.session.bind(h.variable, rest[:length])
	}
	return length, true
}

// bindLocal holds a value to what it was in the test's other places, and keeps an id for its echo.
func (m *matcher) bindLocal(rule learned.Rule, live string) bool {
	if rule.Form == learned.Echoed {
		put(m.session, m.locals, local{place: place{rule.In, rule.At}}, live)
	}
	name := local{same: rule.Same}
	if known, bound := m.locals[name]; bound {
		return known == live
	} else if rule.Same != 0 {
		put(m.session, m.locals, name, live)
	}
	return true
}

// admits reports whether live, which has the hole's form, can be what recorded has become.
func (m *matcher) admits(path string, h hole, recorded, live string) bool {
	switch {
	case live == recorded:
		return true
	case h.Form.Unique():
		owner := m.session.owners[live]
		if owner != nil && owner != h.variable && m.learning && !h.shared && owner.at == path && h.at == path {
			m.add(learned.Rule{In: m.Mock, At: path, Form: h.Form, Value: h.variable.recorded, Size: h.size, Shared: true})
		}
		return (owner == nil || owner == h.variable || h.shared && owner.at == h.at) && !m.recordedAnywhere(live)
	case h.Form == learned.Signed:
		return m.stampFollowsClock(recorded, live)
	case h.Form == learned.JWT || h.Form == learned.Encoded:
		inside := *m
		inside.claims = true
		return len(compare.Trees(path, opened(h.Form, recorded), opened(h.Form, live), &inside, nil)) == 0
	case h.Form == learned.Time || h.Form == learned.RealTime:
		return m.followsClock(h.Form, recorded, live) && m.followInstant(recorded, live)
	case h.Form == learned.Seconds || h.Form == learned.Milliseconds:
		return agedBy(0, m.slack(), h.Form, recorded, live) || agedBy(m.shift, m.slack(), h.Form, recorded, live)
	case h.Form == learned.About:
		return isAbout(recorded, live, aboutRoom)
	case h.Form == learned.PID:
		return m.session.Machine.mayBePID(live)
	}
	return true
}
