package secret

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// An edit changes bytes in place. A stand-in is as long as its secret and keeps
// its punctuation, so an edit of decoded text can always be written back.
type edit func(text []byte)

// The bytes that open an escape.
const (
	percent    = "%"
	backslash  = `\`
	anyEscapes = `%\&'`
)

// unescaped applies change to text with one layer of escapes undone.
func unescaped(text []byte, openers string, change edit) {
	if !bytes.ContainsAny(text, openers) {
		change(text)
		return
	}
	view := unescape(text, openers)
	before := bytes.Clone(view)
	if change(view); bytes.Equal(view, before) {
		return
	}
	for at, to := 0, 0; at < len(text); {
		plain, size := escapeAt(text[at:], openers)
		if size == 0 {
			text[at], at, to = view[to], at+1, to+1
			continue
		}
		if now := view[to : to+len(plain)]; string(now) != plain {
			respell(text[at:at+size], now)
		}
		at, to = at+size, to+len(plain)
	}
}

func unescape(text []byte, openers string) []byte {
	view := make([]byte, 0, len(text))
	for {
		at := bytes.IndexAny(text, openers)
		if at < 0 {
			return append(view, text...)
		}
		plain, size := escapeAt(text[at:], openers)
		if size == 0 {
			plain, size = string(text[at:at+1]), 1
		}
		view, text = append(append(view, text[:at]...), plain...), text[at+size:]
	}
}

// escapeAt reads the escape at the front of text: of a URL, JSON, HTML or SQL.
func escapeAt(text []byte, openers string) (plain string, size int) {
	if len(text) < 2 || strings.IndexByte(openers, text[0]) < 0 {
		return "", 0
	}
	switch text[0] {
	case '%':
		if n, ok := hexAt(text, 1, 2); ok {
			return string([]byte{byte(n)}), 3
		}
	case '\\':
		return backslashAt(text)
	case '&':
		if end := bytes.IndexByte(text[:min(len(text), 10)], ';') + 1; end > 0 {
			if plain := html.UnescapeString(string(text[:end])); len(plain) == 1 {
				return plain, end
			}
		}
	case '\'':
		if text[1] == '\'' {
			return "'", 2
		}
	}
	return "", 0
}

func backslashAt(text []byte) (plain string, size int) {
	if i := strings.IndexByte(`"\/'nrt0Z`, text[1]); i >= 0 {
		return "\"\\/'\n\r\t\x00\x1a"[i : i+1], 2
	}
	if n, ok := hexAt(text, 2, 2); ok && text[1] == 'x' {
		return string([]byte{byte(n)}), 4
	}
	r, ok := hexAt(text, 2, 4)
	if !ok || text[1] != 'u' {
		return "", 0
	}
	if low, ok := hexAt(text, 8, 4); ok && utf16.IsSurrogate(r) {
		return string(utf16.DecodeRune(r, low)), 12
	}
	return string(r), 6
}

func hexAt(text []byte, at, digits int) (rune, bool) {
	if len(text) < at+digits || !isHex(text[at]) {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[at:at+digits]), 16, 32)
	return rune(n), err == nil
}

// respell makes a numeric escape stand for other text. The others are punctuation, which stays.
func respell(escape, plain []byte) {
	format := "%0*x"
	if bytes.ContainsAny(escape, "ABCDEF") || escape[0] == '%' && !bytes.ContainsAny(escape, "abcdef") {
		format = "%0*X"
	}
	switch r, _ := utf8.DecodeRune(plain); {
	case escape[0] == '%' || escape[1] == 'x':
		copy(escape[len(escape)-2:], fmt.Sprintf(format, 2, plain[0]))
	case escape[1] == 'u' && len(escape) == 6:
		copy(escape[2:], fmt.Sprintf(format, 4, r))
	}
}

const base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

// sextets holds one more than the value of each digit of both base64 alphabets.
var sextets = func() (values alphabet) {
	for i := range len(base64Digits) {
		values[base64Digits[i]] = byte(i) + 1
	}
	values['-'], values['_'] = values['+'], values['/']
	return values
}()

// inBinaryText applies change to what each run of base64 or hex in text stands for.
func inBinaryText(text []byte, change edit) {
	const shortest = minEverywhere * 4 / 3
	var scratch []byte
	for start, at := range sextets.runs(text, shortest) {
		run := text[start:at]
		// The encoded part may follow a prefix of any length.
		for skip := 0; skip < 4 && len(run)-skip >= shortest; skip++ {
			scratch = inBase64(run[skip:], at < len(text) && text[at] == '=', scratch[:0], change)
		}
		if len(run) >= 2*minEverywhere {
			inHex(bytes.TrimLeft(run, "x"), change)
		}
	}
}

// inBase64 rewrites only the digits whose bits changed.
func inBase64(run []byte, padded bool, scratch []byte, change edit) []byte {
	bits, held := 0, 0
	for _, c := range run {
		if bits, held = bits<<6|int(sextets[c]-1), held+6; held >= 8 {
			held -= 8
			scratch = append(scratch, byte(bits>>held))
		}
	}
	n := len(scratch)
	scratch = append(scratch, scratch...)
	view := scratch[:n]
	if change(view); bytes.Equal(view, scratch[n:]) {
		return scratch
	}
	digits := base64Digits
	if !bytes.ContainsAny(run, "+/") && (bytes.ContainsAny(run, "-_") || !padded && len(run)%4 != 0) {
		digits = base64Digits[:62] + "-_"
	}
	for i := range view {
		flipped := int(view[i]^scratch[n+i]) << (4 - i*8%6)
		for j, part := range [2]int{flipped >> 6, flipped & 63} {
			if at := i*8/6 + j; part != 0 {
				run[at] = digits[int(sextets[run[at]]-1)^part]
			}
		}
	}
	return scratch
}

func inHex(run []byte, change edit) {
	view, err := hex.AppendDecode(nil, run)
	if err != nil {
		return
	}
	before := string(view)
	if change(view); string(view) == before {
		return
	}
	upper := bytes.ContainsAny(run, "ABCDEF")
	if hex.Encode(run, view); upper {
		copy(run, bytes.ToUpper(run))
	}
}

// maxLayers is how many times over a secret may have been escaped.
const maxLayers = 3

// inEveryEncoding applies change to text, and to all that it decodes to.
func inEveryEncoding(text []byte, layers int, change edit) {
	change(text)
	inBinaryText(text, change)
	if layers > 0 && hasEscape(text) {
		unescaped(text, anyEscapes, func(view []byte) { inEveryEncoding(view, layers-1, change) })
	}
}

func hasEscape(text []byte) bool {
	for at := bytes.IndexAny(text, anyEscapes); at >= 0; at = bytes.IndexAny(text, anyEscapes) {
		if _, size := escapeAt(text[at:], anyEscapes); size > 0 {
			return true
		}
		text = text[at+1:]
	}
	return false
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
