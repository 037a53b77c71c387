// Package plain makes text from an app or a file fit to show: short, and unable to act on a terminal.
package plain

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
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

// IsText reports whether data is UTF-8 with no control characters but tabs and line breaks.
func IsText(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t' })
}
