package learn

import (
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
)

// permutation finds a run of parts, around the offsets at which the texts part, that has changed its order.
// The texts are equal for the agreed bytes before those offsets.
func (e explainer) permutation(i, j, agreed int) (span, bool) {
	if e.live == nil {
		return span{}, false
	}
	inWordBack := min(agreed, tail(e.want[:i], inWord))
	word := runOf(e.got[j-inWordBack:], inWord)
	if rest := e.want[i:min(len(e.want), i+longestRun)]; !strings.Contains(rest, word) && (e.live(word) != word || !strings.Contains(e.live(rest), word)) {
		return span{}, false
	}
	before := e.want[i-min(agreed, longestPart) : i]
	for _, by := range partSeparators {
		first := before
		if at := strings.LastIndex(before, by); at >= 0 {
			first = before[at+len(by):]
		}
		for from := range len(first) + 1 {
			if back := len(first) - from; from == 0 || by != "\n" && strings.IndexByte(openers, first[from-1]) >= 0 {
				if a, b, ok := e.balanced(e.want[i-back:], e.got[j-back:], by); ok && min(len(a), len(b)) > back {
					return span{at: i - back, liveAt: j - back, recorded: a, live: b, form: learned.Unordered, by: by}, true
				}
			}
		}
	}
	return span{}, false
}

// balanced returns the shortest fronts of two texts that have the same two or more parts.
func (e explainer) balanced(want, got, by string) (a, b string, ok bool) {
	want, got = want[:min(len(want), longestRun)], got[:min(len(got), longestRun)]
	// Each side's first part must turn up in the other.
	if first, _, _ := strings.Cut(got, by); len(first) > longestPart || !strings.Contains(want, strings.TrimSpace(first)) && e.live(want[:min(len(want), longestPart)]) == want[:min(len(want), longestPart)] {
		return "", "", false
	}
	surplus := map[string]int{} // of each part, how many more the recorded text has
	count := func(part string, n int) {
		if part = strings.TrimSpace(part); surplus[part]+n == 0 {
			delete(surplus, part)
		} else {
			surplus[part] += n
		}
	}
	for i, j := 0, 0; ; {
		wantPart, _, wantGoesOn := strings.Cut(want[i:], by)
		gotPart, _, gotGoesOn := strings.Cut(got[j:], by)
		if len(surplus) == 2 { // the last parts may even that out
			var lacking, spare string
			for part, n := range surplus {
				if n > 0 {
					spare = part
				} else {
					lacking = part
				}
			}
			wantEnd, gotEnd := e.lastPart(wantPart, lacking), lastPart(gotPart, spare)
			if wantEnd > 0 && gotEnd > 0 && surplus[spare] == 1 && surplus[lacking] == -1 {
				return want[:i+wantEnd], got[:j+gotEnd], true
			}
		}
		if !wantGoesOn || !gotGoesOn || max(len(wantPart), len(gotPart)) > longestPart {
			return "", "", false
		}
		count(e.live(wantPart), 1)
		if count(gotPart, -1); len(surplus) == 0 {
			return "", "", false
		}
		i, j = i+len(wantPart)+len(by), j+len(gotPart)+len(by)
	}
}

// lastPart is the function of that name for recorded text, which is to read as part in this run.
func (e explainer) lastPart(recorded, part string) int {
	live := e.live(recorded)
	end := lastPart(live, part)
	if end == 0 || !strings.HasSuffix(recorded, live[end:]) {
		return 0
	}
	return len(recorded) - len(live[end:])
}

// lastPart returns the length of the front of text that is part, with any space before it, if the run may end there.
func lastPart(text, part string) int {
	rest, starts := strings.CutPrefix(strings.TrimLeft(text, " \t\r\n"), part)
	if !starts || part == "" || rest != "" && strings.IndexByte(closers, rest[0]) < 0 {
		return 0
	}
	return len(text) - len(rest)
}

// measurePermutation returns the length of the front of text that has the parts of want.
func measurePermutation(want, text, by string) (length int, ok bool) {
	missing, parts := map[string]int{}, strings.Split(want, by)
	for _, part := range parts {
		missing[strings.TrimSpace(part)]++
	}
	for range len(parts) - 1 {
		part, _, goesOn := strings.Cut(text[length:], by)
		if missing[strings.TrimSpace(part)]--; !goesOn || missing[strings.TrimSpace(part)] < 0 {
			return 0, false
		}
		length += len(part) + len(by)
	}
	for part, n := range missing {
		if last, _, _ := strings.Cut(text[length:], by); n > 0 && lastPart(last, part) > 0 {
			return length + lastPart(last, part), true
		}
	}
	return 0, false
}

// joined widens an unordered span by the runs that earlier rounds have seen, where it meets them.
func joined(s span, text string, holes []hole) span {
	start, end := s.at, s.end()
	for _, h := range holes {
		if s.by != "" && h.By == s.by && h.start <= end+len(s.by) && start <= h.end+len(s.by) {
			start, end = min(start, h.start), max(end, h.end)
		}
	}
	s.at, s.recorded = start, text[start:end]
	return s
}
