// Package oracle tells whether a changed app behaved as the unchanged one does, both on their live dependencies.
//
// It shares no code with keploy's own comparison, which it is there to check. Runs are compared word by word,
// and a word is let off only as far as the runs of the unchanged app differ in it themselves.
package oracle

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Run is what one session was seen to do.
type Run struct {
	Began time.Time
	Parts map[string]string // texts under names such as "response 007" or "table users"
}

// A Difference is a place in which a run departs from every run of the unchanged app.
type Difference struct {
	Part      string
	Line      int // from 1, or 0 for the part as a whole
	Want, Got string
}

func (d Difference) String() string {
	return fmt.Sprintf("%s, line %d: want %q, got %q", d.Part, d.Line, d.Want, d.Got)
}

// Compare returns the differences of a run from two or more runs of the unchanged app, at most one for each line.
func Compare(unchanged []Run, changed Run) []Difference {
	runs := append(slices.Clone(unchanged), changed)
	names := map[string]string{}
	var c comparer
	for _, run := range runs {
		maps.Copy(names, run.Parts)
		c.began = append(c.began, run.Began)
	}
	var differences []Difference
	for _, name := range slices.Sorted(maps.Keys(names)) {
		for _, d := range c.part(each(runs, func(run Run) string { return run.Parts[name] })) {
			d.Part = name
			differences = append(differences, d)
		}
	}
	return differences
}

// Steady returns the differences of the first changed run at those places where every changed run differs.
func Steady(unchanged, changed []Run) []Difference {
	steady := Compare(unchanged, changed[0])
	for _, run := range changed[1:] {
		again := Compare(unchanged, run)
		steady = slices.DeleteFunc(steady, func(d Difference) bool {
			return !slices.ContainsFunc(again, func(e Difference) bool { return e.Part == d.Part && e.Line == d.Line })
		})
	}
	return steady
}

// A comparer's methods take one text from each run. The changed run comes last.
type comparer struct{ began []time.Time }

func (c comparer) part(texts []string) []Difference {
	lines := each(texts, func(text string) []string { return slices.Collect(strings.Lines(text)) })
	want, got := split(lines)
	if !agree(want, length) {
		return missing(texts)
	}
	var differences []Difference
	for i := range min(len(want[0]), len(got)) {
		if d, differs := c.line(column(lines, i)); differs {
			d.Line = i + 1
			differences = append(differences, d)
		}
		// After a line that came or went, the rest are out of step.
		if len(differences) > 0 && len(got) != len(want[0]) {
			return differences
		}
	}
	if n := min(len(want[0]), len(got)); len(got) != len(want[0]) {
		return []Difference{{Line: n + 1, Want: excerpt(want[0][n:], 0), Got: excerpt(got[n:], 0)}}
	}
	return differences
}

func (c comparer) line(texts []string) (Difference, bool) {
	if agree(texts, exact) {
		return Difference{}, false
	}
	words := each(texts, splitWords)
	want, got := split(words)
	if !agree(want, length) {
		if lost := missing(texts); lost != nil {
			return lost[0], true
		}
		return Difference{}, false
	}
	i := 0
	for i < min(len(want[0]), len(got)) && c.sameWord(column(words, i)) {
		i++
	}
	return Difference{Want: excerpt(want[0], i), Got: excerpt(got, i)}, i < max(len(want[0]), len(got))
}

var plainWord = regexp.MustCompile(`^[A-Za-z]{3,}$`)

// missing is for texts that cannot be lined up, as the unchanged app varies their length.
// A word that all its runs have must still be there.
func missing(texts []string) []Difference {
	want, got := split(each(texts, splitWords))
	for _, word := range slices.Compact(slices.Sorted(slices.Values(want[0]))) {
		lacks := func(words []string) bool { return !slices.Contains(words, word) }
		if plainWord.MatchString(word) && lacks(got) && !slices.ContainsFunc(want, lacks) {
			return []Difference{{Want: word}}
		}
	}
	return nil
}

// excerpt returns the start of a long text, from a little before pieces[i].
func excerpt(pieces []string, i int) string {
	const before, most = 12, 160
	text := strings.TrimSpace(strings.Join(pieces[max(i-before, 0):], ""))
	return text[:min(len(text), most)]
}

func split[T any](all []T) (unchanged []T, changed T) { return all[:len(all)-1], all[len(all)-1] }

func column(rows [][]string, i int) []string {
	return each(rows, func(row []string) string { return row[i] })
}

func each[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func agree[T any, K comparable](items []T, key func(T) K) bool {
	return len(slices.Compact(each(items, key))) == 1
}

func length(pieces []string) int { return len(pieces) }
