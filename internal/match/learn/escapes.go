package learn

import (
	"html"
	"regexp"
	"strings"
)

// nextChar reads a character of a token, which a URL, HTML or JSON may have escaped.
func nextChar(text string) (c byte, length int) {
	switch {
	case len(text) >= 3 && text[0] == '%' && isHex(text[1]) && isHex(text[2]):
		return unescaped(text[:3])[0], 3
	case strings.HasPrefix(text, `\/`):
		return '/', 2
	case strings.HasPrefix(text, "&#"):
		if end := strings.IndexByte(text[:min(len(text), 7)], ';'); end > 0 {
			return html.UnescapeString(text[:end+1])[0], end + 1
		}
	}
	return text[0], 1
}

var reference = regexp.MustCompile(`&#(?:\d{2,3}|[xX][[:xdigit:]]{2});`)

// withoutReferences writes out the characters that HTML never needs to escape, as pages do at random to hide a mail address.
func withoutReferences(text string) string {
	return reference.ReplaceAllStringFunc(text, func(escaped string) string {
		if c := html.UnescapeString(escaped); len(c) == 1 && (isAlnum(c[0]) || strings.Contains(".@-_", c)) {
			return c
		}
		return escaped
	})
}

// unescapedChars returns a token's own characters.
func unescapedChars(token string) string {
	var chars []byte
	for token != "" {
		c, length := nextChar(token)
		chars, token = append(chars, c), token[length:]
	}
	return string(chars)
}

// width counts characters, each escape as one.
func width(text string) (chars int) {
	for ; text != ""; chars++ {
		_, length := nextChar(text)
		text = text[length:]
	}
	return chars
}

// tokenRun returns the front of text that could be one token.
func tokenRun(text string) string {
	end := 0
	for end < len(text) {
		c, length := nextChar(text[end:])
		if !inToken(c) {
			break
		}
		end += length
	}
	return text[:end]
}

// spells returns the length of the front of text that is value, however either is escaped, or 0.
func spells(text, value string) (end int) {
	for value != "" {
		if end == len(text) {
			return 0
		}
		want, skip := nextChar(value)
		got, length := nextChar(text[end:])
		if got != want {
			return 0
		}
		value, end = value[skip:], end+length
	}
	return end
}
