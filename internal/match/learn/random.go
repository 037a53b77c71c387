package learn

import (
	"math"
	"strings"

	"provenflow/internal/model/learned"
)

// minIDDigits is the length from which a number that changes is taken for an id.
const minIDDigits = 12

// tokenPair returns the tokens at the front of two texts, if they look like two
// draws from one generator.
func tokenPair(want, got string) (a, b string, form learned.Form) {
	a, b = runOf(want, isAlnum), runOf(got, isAlnum)
	if !allIn(a+b, isHex) || !drawnAlike(a, b) || nextByte(want, len(a)) != nextByte(got, len(b)) {
		a, b = withoutSharedTail(tokenRun(want), tokenRun(got))
	}
	both := a + b
	switch {
	case !drawnAlike(a, b):
	case allIn(both, isDigit):
		if len(a) >= minIDDigits && nextByte(want, len(a)) != '.' {
			return a, b, learned.Digits
		}
	case allIn(both, isHex):
		return a, b, learned.Hex
	case strings.ContainsFunc(both, func(r rune) bool { return isLetter(byte(r)) }) && !numeric(a) && !readable(a, b):
		return a, b, learned.Token
	}
	return "", "", ""
}

// suffixPair returns the random numbers that follow a generated value to make it unique.
func suffixPair(want, got string) (a, b string, form learned.Form) {
	a, b = runOf(want, isDigit), runOf(got, isDigit)
	if !drawnAlike(a, b) || isLetter(nextByte(want, len(a))) {
		return "", "", ""
	}
	return a, b, learned.Digits
}

func nextByte(text string, at int) byte {
	if at < len(text) {
		return text[at]
	}
	return 0
}

func numeric(text string) bool { return numberPattern.FindString(text) == text }

// withoutSharedTail ends two tokens before the first fixed part that both go
// on with, such as "/items" or ".png".
func withoutSharedTail(a, b string) (string, string) {
	for i := 1; i < len(a); i++ {
		if isAlnum(a[i]) {
			continue
		}
		word := runOf(a[i+1:], isLetter)
		if end := i + 1 + len(word); len(word) < 3 || isDigit(nextByte(a, end)) {
			continue
		}
		from := min(len(b), max(0, i-3))
		if j := strings.Index(b[from:min(len(b), i+4+len(word))], a[i:i+1+len(word)]); j >= 0 {
			return a[:i], b[:from+j]
		}
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] && strings.IndexByte("./", a[len(a)-1]) >= 0 {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

// drawnAlike reports whether two values have about one length, and differ in
// more than the last digits of a counter.
func drawnAlike(a, b string) bool {
	off := width(a) - width(b)
	if len(a) < learned.MinVariable || max(off, -off) > lengthSlack(a) {
		return false
	}
	differing := 0
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			differing++
		}
	}
	return differing >= 4
}

// readable reports whether both values are words, perhaps with numbers, as in
// "in_progress" or "us-east-1". A word that changes is a flake.
func readable(a, b string) bool {
	return inSyllables(a) && inSyllables(b) && englishness(a+b) > -3
}

// inSyllables reports whether text's letters come in runs as long as words are,
// with any number at a word's end.
func inSyllables(text string) bool {
	letters, words := 0, 0
	for i := range len(text) {
		if !isLetter(text[i]) {
			continue
		}
		letters++
		if isDigit(lastByte(text[:i])) {
			return false
		}
		if i == 0 || !isLetter(text[i-1]) || isUpper(text[i]) && isLower(text[i-1]) ||
			isUpper(text[i]) && isLower(nextByte(text, i+1)) {
			words++
		}
	}
	return letters >= 3*words && letters <= 15*words
}

// perMille is how often each letter occurs in English text.
var perMille = [26]float64{80, 15, 33, 38, 125, 24, 19, 50, 76, 2, 6, 41, 25, 72, 76, 21, 1, 63, 65, 93, 27, 10, 17, 2, 17, 1}

// englishness is the log odds that text's letters come from English rather than being random.
func englishness(text string) float64 {
	odds := 0.0
	for _, c := range []byte(strings.ToLower(text)) {
		if isLower(c) {
			odds += math.Log(perMille[c-'a'] * 26 / 1000)
		}
	}
	return odds
}
