// Package plain makes text from an app or a file fit to show: short, and unable to act on a terminal.
package plain

import (
	"strconv"
	"strings"
	"unicode"
)

// Safe escapes line breaks, control characters and direction overrides.
func Safe(text string) string {
	unsafe := func(r rune) bool { return r != '\t' && !unicode.IsGraphic(r) }
	text = strings.ToValidUTF8(text, "\ufffd")
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unsafe(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Cut shortens text to about length bytes.
func Cut[T ~string](text T, length int) T {
	if len(text) > length {
		text = text[:length] + "…"
	}
	return T(strings.ToValidUTF8(string(text), ""))
}
