package rebase

import (
	"regexp"
	"slices"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/tree"
)

// values decides which values of two recordings stand for each other, and remembers them.
type values struct {
	old, fresh     Recording
	inOld, inFresh map[string]bool // their long words
	was, is        map[string]string
	times          map[string]string // by live text
	replacer       *learn.Session    // has each of was as a variable
}

func newValues(old, fresh Recording) *values {
	return &values{old, fresh, wordsOf(old), wordsOf(fresh), map[string]string{}, map[string]string{}, map[string]string{}, learn.NewSession()}
}

var longWord = regexp.MustCompile(`[0-9A-Za-z]{6,}`)

func wordsOf(rec Recording) map[string]bool {
	var trees []tree.Node
	for _, t := range rec.Tests {
		trees = append(trees, t.Response)
	}
	for _, mock := range rec.mocks() {
		trees = append(trees, mock.Request, mock.Reply)
	}
	words := map[string]bool{}
	for text := range tree.Arr(trees...).Texts() {
		for _, word := range longWord.FindAllString(text, -1) {
			words[word] = true
		}
	}
	return words
}

func holds(words map[string]bool, value string) bool {
	parts := longWord.FindAllString(value, -1)
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !words[part] })
}

// same takes two ids for one only if each is in its own recording alone, and stands for no other.
func (v *values) same(g learn.Generated) bool {
	if !g.Was.IsZero() {
		same := v.sameTime(g)
		if _, known := v.times[g.Live]; same && !known {
			v.times[g.Live] = g.Recorded
		}
		return same
	}
	if was, known := v.was[g.Live]; known || v.is[g.Recorded] != "" {
		return was == g.Recorded
	}
	if holds(v.inOld, g.Live) || holds(v.inFresh, g.Recorded) {
		return false
	}
	v.was[g.Live], v.is[g.Recorded] = g.Recorded, g.Live
	v.replacer.Replace(g.Live, g.Recorded)
	return true
}

// sameTime takes a time that has moved as one of the tests has, or that lies before both recordings, as that of a seeded row does.
func (v *values) sameTime(g learn.Generated) bool {
	const slack = 2 * time.Second
	_, east := v.old.Tests[0].Start.Local().Zone() // a time with no zone is read as UTC
	before := func(at time.Time, rec Recording) bool {
		return at.Before(rec.Tests[0].End.Add(slack + time.Duration(max(east, 0))*time.Second))
	}
	if !g.Dateless && g.Is.After(g.Was) && before(g.Was, v.old) && before(g.Is, v.fresh) {
		return true
	}
	for i, old := range v.old.Tests {
		fresh := v.fresh.Tests[i]
		off := g.Is.Sub(g.Was) - fresh.Start.Sub(old.Start)
		if g.Dateless {
			off -= off.Round(24 * time.Hour)
		}
		if off.Abs() <= slack+g.Unit+max(old.End.Sub(old.Start), fresh.End.Sub(fresh.Start)) {
			return true
		}
	}
	return false
}

// recorded returns live text with the values that are known so far as they were recorded.
func (v *values) recorded(text string) string {
	if was, known := v.times[text]; known {
		return was
	}
	return v.replacer.Live(text)
}
