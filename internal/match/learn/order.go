package learn

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/learned"
)

// An order that comes from a map or a set is learned once it is seen to change: that of
// a list in a tree, or that of the parts of a text, such as a query, a header or a page.

var listIndex = regexp.MustCompile(`\[\d+\]`)

// listRule is the rule for the list at path, and for its like in the other items of a list around it.
func (m *matcher) listRule(path string) learned.Rule {
	return learned.Rule{In: m.Mock, At: listIndex.ReplaceAllString(path, "[]"), Form: learned.Unordered}
}

// Unordered implements compare.Rules.
func (m *matcher) Unordered(path string) bool {
	rule := m.listRule(path)
	return m.session.AnyOrder && m.Mock == "" && strings.HasPrefix(path, "body") || slices.Contains(m.rules[place{rule.In, rule.At}], rule)
}

// Reordered implements compare.Rules.
func (m *matcher) Reordered(path string) bool {
	if m.learning {
		m.add(m.listRule(path))
	}
	return m.learning
}

// partSeparators are tried in this order, from the largest parts to the smallest.
var partSeparators = []string{"\n", "><", ",", "&amp;", "&", ";", "|", " "}

const (
	// The first part of a run follows one of openers, and the last comes before one of closers.
	openers, closers = "([{<>\"'`?=: \t\n", ")]}<>\"'`#;: \t\r\n"
	// longestRun and longestPart bound the search.
	longestRun, longestPart = 256 << 10, 2 << 10
	mostStarts, mostInPlace = 8, 50
)

// hasMoved reports whether the live word at which the texts part was recorded a little further on.
func (e explainer) hasMoved(i, j, agreed int) bool {
	if e.live == nil {
		return false
	}
	const reach = 16 * longestPart
	word, rest := runOf(e.got[j-min(agreed, tail(e.want[:i], inWord)):], inWord), e.want[i:min(len(e.want), i+reach)]
	return (strings.Contains(rest, word) || strings.Contains(e.live(rest[:min(len(rest), longestPart)]), word))
}

// permutation finds a run of parts, around the offsets at which the texts part, that has changed its order.
// The texts are equal for the agreed bytes before those offsets.
func (e explainer) permutation(i, j, agreed int) (span, bool) {
	// Parts that hold a new value are known by their other text.
	if s, ok := e.permutationBy(i, j, agreed, e.live, func(live string) string { return live }); ok {
		return s, true
	}
	return e.permutationBy(i, j, agreed, outline, outline)
}

var generatedLooking = regexp.MustCompile(`[\w+/-]{12,}`)

func outline(text string) string {
	return generatedLooking.ReplaceAllStringFunc(text, func(run string) string {
		if strings.ContainsAny(run, decimal) || !readable(run, run) {
			return "\x00"
		}
		return run
	})
}

// permutationBy compares each side's parts as a function spells them.
func (e explainer) permutationBy(i, j, agreed int, recorded, live func(string) string) (span, bool) {
	before := e.want[i-min(agreed, longestPart) : i]
	for _, by := range partSeparators {
		first := before
		if at := strings.LastIndex(before, by); at >= 0 {
			first = before[at+len(by):]
		}
		starts := 0
		for from := len(first); from >= 0 && starts < mostStarts; from-- {
			if from > 0 && (by == "\n" || strings.IndexByte(openers, first[from-1]) < 0) {
				continue
			}
			starts++
			back := len(first) - from
			want, got := partReader{e.want[i-back:], by, recorded}, partReader{e.got[j-back:], by, live}
			if a, b, ok := balanced(want, got); ok && min(a, b) > back {
				return span{at: i - back, liveAt: j - back, recorded: want.text[:a], live: got.text[:b], form: learned.Unordered, by: by}, true
			}
		}
	}
	return span{}, false
}

// partReader is text that is read as parts, each of which is spelled for comparing.
type partReader struct {
	text, by string
	spell    func(string) string
}

// balanced returns the lengths of the shortest fronts of two texts that have the same two or more parts.
func balanced(want, got partReader) (a, b int, ok bool) {
	surplus := map[string]int{} // of each part, how many more the recorded text has
	count := func(part string, n int) {
		if part = strings.TrimSpace(part); surplus[part]+n == 0 {
			delete(surplus, part)
		} else {
			surplus[part] += n
		}
	}
	for i, j, parts := 0, 0, 0; i < longestRun; parts++ {
		wantPart, wantGoesOn := want.at(i)
		gotPart, gotGoesOn := got.at(j)
		if len(surplus) == 2 { // the last parts may even that out
			var lacking, spare string
			for part, n := range surplus {
				if n > 0 {
					spare = part
				} else {
					lacking = part
				}
			}
			wantEnd, gotEnd := want.last(wantPart, lacking), got.last(gotPart, spare)
			if wantEnd > 0 && gotEnd > 0 && surplus[spare] == 1 && surplus[lacking] == -1 {
				return i + wantEnd, j + gotEnd, true
			}
		}
		if !wantGoesOn || !gotGoesOn {
			break
		}
		count(want.spell(wantPart), 1)
		count(got.spell(gotPart), -1)
		// Where most parts stay in their places and the rest have no partners, it is another text and no other order.
		if len(surplus) == 0 || parts > mostInPlace && len(surplus) < parts/mostInPlace {
			break
		}
		i, j = i+len(wantPart)+len(want.by), j+len(gotPart)+len(got.by)
	}
	return 0, 0, false
}

// at returns the part at an offset, and whether another follows.
func (p partReader) at(offset int) (part string, goesOn bool) {
	part, _, goesOn = strings.Cut(p.text[offset:min(len(p.text), offset+longestPart)], p.by)
	return part, goesOn
}

// last returns the length of the front of text that is spelled as part, if the run may end there.
func (p partReader) last(text, part string) int {
	spelled := p.spell(text)
	end := lastPart(spelled, part)
	if end == 0 {
		return 0
	}
	if rest := spelled[end:]; strings.HasSuffix(text, rest) {
		return len(text) - len(rest)
	}
	for _, end := range endsOf(text) {
		if strings.TrimSpace(p.spell(text[:end])) == part {
			return end
		}
	}
	return 0
}

// endsOf lists the first places at which a run may end in its last part.
func endsOf(text string) (ends []int) {
	const most = 40
	for end := 1; end <= len(text) && len(ends) < most; end++ {
		if end == len(text) || strings.IndexByte(closers, text[end]) >= 0 {
			ends = append(ends, end)
		}
	}
	return ends
}

// takePermutation returns the length of the front of text that has the parts of a recorded run.
func (m *matcher) takePermutation(path, recorded, text, by string) (length int, ok bool) {
	wants := strings.Split(recorded, by)
	missing := map[string][]string{} // the recorded parts, by how they read in this run
	for _, part := range wants {
		live := strings.TrimSpace(m.Live(part))
		missing[live] = append(missing[live], strings.TrimSpace(part))
	}
	var changed []string
	for range len(wants) - 1 {
		part, _, goesOn := strings.Cut(text[length:], by)
		if !goesOn {
			return 0, false
		}
		if length += len(part) + len(by); len(missing[strings.TrimSpace(part)]) == 0 {
			changed = append(changed, strings.TrimSpace(part))
		} else {
			missing[strings.TrimSpace(part)] = missing[strings.TrimSpace(part)][1:]
		}
	}
	const mostChanged = 100
	if len(changed) > mostChanged {
		return 0, false
	}
	var left []string
	for _, live := range slices.Sorted(maps.Keys(missing)) {
		left = append(left, missing[live]...)
	}
	ok = true
	for _, part := range changed {
		at := slices.IndexFunc(left, func(want string) bool { return m.fitsPart(path, want, part) })
		if at < 0 {
			at, ok = slices.IndexFunc(left, func(want string) bool { return m.straysIn(path, want, part) }), false
		}
		if at < 0 {
			return 0, false
		}
		left = slices.Delete(left, at, at+1)
	}
	last, _, _ := strings.Cut(text[length:], by)
	if end := lastPart(last, m.Live(left[0])); end > 0 {
		return length + end, ok
	}
	for _, end := range endsOf(last) {
		if part := strings.TrimSpace(last[:end]); outline(part) != outline(left[0]) {
			continue
		} else if m.fitsPart(path, left[0], part) {
			return length + end, ok
		} else if m.straysIn(path, left[0], part) {
			break
		}
	}
	return 0, false
}

// fitsPart reports whether a live part is a recorded one with other generated values.
func (m *matcher) fitsPart(path, want, got string) bool {
	undo := m.Checkpoint()
	_, ok := m.fill(path, want, got)
	if !ok && m.learning && outline(want) == outline(got) {
		undo()
		m.learnSpans(path, want, got)
		_, ok = m.fill(path, want, got)
	}
	if !ok {
		undo()
	}
	return ok
}

// straysIn notes how a part differs from the recorded one with its outline, so that more rounds can show a variable in it.
func (m *matcher) straysIn(path, want, got string) bool {
	if !m.learning || !m.Paired || outline(want) != outline(got) {
		return false
	}
	m.learnSpans(path, want, got)
	return true
}

// lastPart returns the length of the front of text that is part, with any space before it, if the run may end there.
func lastPart(text, part string) int {
	rest, starts := strings.CutPrefix(strings.TrimLeft(text, " \t\r\n"), part)
	if !starts || part == "" || rest != "" && strings.IndexByte(closers, rest[0]) < 0 {
		return 0
	}
	return len(text) - len(rest)
}

// widened joins an unordered span with the runs that earlier rounds have seen, where it meets them. In a call's
// short text it takes all the lines: a file may be written only once in a round, too seldom to show every order.
func (m *matcher) widened(s span, text string, holes []hole) span {
	const fewLines = 50
	start, end := s.at, s.end()
	if s.by == "\n" && m.Mock != "" && strings.Count(text, s.by) < fewLines {
		start, end = 0, len(strings.TrimRight(text, "\r\n"))
	}
	for _, h := range holes {
		if s.by != "" && h.By == s.by && h.start <= end+len(s.by) && start <= h.end+len(s.by) {
			start, end = min(start, h.start), max(end, h.end)
		}
	}
	s.at, s.recorded = start, text[start:end]
	return s
}
