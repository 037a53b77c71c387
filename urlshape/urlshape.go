// Package urlshape writes URLs and field paths without their values, so that
// they can be committed as evidence.
package urlshape

import (
	"regexp"
	"strings"
	"unicode"
)

// Value stands for whatever was left out.
const Value = "{}"

const (
	joiners  = "-_.~:"
	longHex  = 8  // this many hex digits are an id, not a word
	longWord = 40 // this many letters are a token, not a word
)

var (
	version = regexp.MustCompile(`^[vV][0-9]{1,2}(\.[0-9]{1,2})?((alpha|beta)[0-9]?)?$`)
	origin  = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://[^/?#]*`)
	indexes = regexp.MustCompile(`(\[[0-9]*\])+$`)
)

// URL shapes a path with an optional query. Each segment and query name goes
// through Segment, and every query value becomes Value. A scheme, authority or
// fragment is dropped.
func URL(target string) string {
	target, _, _ = strings.Cut(origin.ReplaceAllString(target, ""), "#")
	path, query, _ := strings.Cut(target, "?")
	shaped := each(path, "/", Segment)
	if query != "" {
		shaped += "?" + each(query, "&", parameter)
	}
	return shaped
}

// Segment returns s if it is a version such as v1, or words made of letters and
// joined by any of - _ . ~ : and Value otherwise.
func Segment(s string) string {
	if s == "" || version.MatchString(s) {
		return s
	}
	words := strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(joiners, r) })
	for _, word := range words {
		if !isWord(word) {
			return Value
		}
	}
	return s
}

// FieldPath shapes the keys of a path such as body.items[0].id. Indexes stay.
func FieldPath(path string) string {
	return each(path, ".", func(step string) string {
		index := indexes.FindString(step)
		return Segment(strings.TrimSuffix(step, index)) + index
	})
}

func parameter(pair string) string {
	name, _, hasValue := strings.Cut(pair, "=")
	if hasValue {
		return Segment(name) + "=" + Value
	}
	return Segment(name)
}

func isWord(s string) bool {
	letters := 0
	for _, r := range s {
		if !unicode.IsLetter(r) {
			return false
		}
		letters++
	}
	isHex := letters >= longHex && strings.Trim(s, "abcdefABCDEF") == ""
	return letters < longWord && !isHex
}

func each(s, separator string, shape func(string) string) string {
	parts := strings.Split(s, separator)
	for i, part := range parts {
		parts[i] = shape(part)
	}
	return strings.Join(parts, separator)
}
