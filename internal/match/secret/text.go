package secret

import (
	"bytes"
	"net/url"
	"regexp"
	"strings"

	"provenflow/internal/model/sensitive"
)

// text walks JSON, a form, a URL, XML, multipart or a log, without needing it to be whole or valid.
func (w walker) text(text []byte, depth int) { w.textOf(field{}, text, depth) }

// textOf is text for the value of a field. The elements of XML are inside that field.
func (w walker) textOf(f field, text []byte, depth int) {
	if len(text) < minEverywhere || depth > maxLayers {
		return
	}
	if isBinary(text) {
		for part := range textsIn(text) {
			w.text(part, depth)
		}
		return
	}
	w = w.withVariables(text)
	w.forms(f.Name, text)
	if bytes.IndexByte(text, '\n') >= 0 {
		w.yaml(f, text, depth)
		w.csv(text)
	}
	var in elements
	if f.Kind != sensitive.Plain {
		in.open = []field{f}
	}
	for at := 0; at < len(text); at++ {
		switch c := text[at]; c {
		case '>':
			w.tag(&in, text[:at], text[at+1:], depth)
		case '"':
			if bytes.HasPrefix(text[at+1:], []byte("--")) {
				w.flag(text[at:], depth)
			}
		case '|':
			if startsSerialized(text[at+1:]) { // a variable in a session of PHP's
				name, _ := nameBefore(text[:at])
				at += w.serialized(w.field(name), text[at+1:], depth)
			}
		case ':', '=':
			if at > 0 && (text[at-1] == 'a' || text[at-1] == 'O') && startsSerialized(text[at-1:]) {
				at += max(0, w.serialized(field{}, text[at-1:], depth)-2)
			} else if name, quoted := nameBefore(text[:at]); name != "" {
				at += w.after(w.field(name), quoted, c, text[at+1:], depth)
			}
		}
	}
}

var flagInList = regexp.MustCompile(`^"--([\w-]+)",\s*("[^-])`)

// flag walks the value of the flag at the front of text, in a command that is a JSON list.
func (w walker) flag(text []byte, depth int) {
	if match := flagInList.FindSubmatchIndex(text[:min(len(text), 2*sensitive.MaxName)]); match != nil {
		if f := w.field(string(text[match[2]:match[3]])); f.Tells() {
			w.quoted(f, "", text[match[4]:], depth)
		}
	}
}

func nameBefore(text []byte) (name string, quoted bool) {
	text = bytes.TrimRight(text[max(0, len(text)-sensitive.MaxName):], " ")
	end := len(bytes.TrimRight(text, `"'`))
	start, quoted := end, end < len(text)
	for start > 0 && inName(text[start-1]) {
		start--
	}
	if name = string(text[start:end]); strings.Contains(name, "%") {
		name, _ = url.PathUnescape(name)
	}
	return name, quoted
}

func inName(c byte) bool {
	return isLetter(c) || isDigit(c) || c >= 0x80 || strings.IndexByte("_-.[]%", c) >= 0
}

// after walks the value that follows a name and its separator, and returns how much of rest it took.
func (w walker) after(f field, quotedName bool, separator byte, rest []byte, depth int) int {
	space := " \t"
	if quotedName {
		space += "\r\n"
	}
	start := len(rest) - len(bytes.TrimLeft(rest, space))
	switch {
	case start == len(rest):
		return 0
	case rest[start] == '"' || rest[start] == '\'':
		return start + w.quoted(f, f.Name, rest[start:], depth)
	case !quotedName && isDigit(f.Name[0]) && bytes.HasPrefix(rest, []byte(` {"`)):
		return start + 1 + w.protobufString(f.Name, rest[start+1:], depth)
	case separator == ':' && (rest[start] == '[' || rest[start] == '{') && f.Tells():
		return start + w.nested(f, rest[start:], depth)
	case !f.Tells() && rest[start] == '{' && !bytes.HasPrefix(rest[start:], []byte("{%")): // a script's object, and no form's value
	case separator == '=' && start == 0:
		value := upTo(rest, formValueEnds)
		if f.Kind >= sensitive.Password {
			value = rawPassword(rest)
		}
		if !f.Public && sensitive.IsWithheld(f.Name, string(value[:min(len(value), sensitive.MaxName)])) {
			f.Kind = max(f.Kind, sensitive.Doubtful)
		}
		unescaped(value, percent, func(value []byte) { w.value(f, value, depth+1) })
		return len(value)
	case quotedName && (f.TakesNumber() || f.Personal || f.Public) && isDigit(rest[start]):
		w.number(f, upTo(rest[start:], ",}] \r\n"))
	case w.prose && (f.Kind > sensitive.Doubtful || f.Shape != nil) && !quotedName:
		value := upTo(rest[start:], ",;\"' \r\n")
		if scheme := len(value) + 1; start+scheme < len(rest) && sensitive.Mask(string(value)) != sensitive.Masked {
			value = rest[start : start+scheme+len(upTo(rest[start+scheme:], ",;\"' \r\n"))]
		}
		w.value(f, value, depth+1)
		return start + len(value)
	}
	return 0
}

const formValueEnds = "&;\"' \t\r\n<>#"

// rawPassword is the form value at the front of text, where a client left ; # or ' unescaped.
// They end it only before another name=, as in a connection string, or at the end of a word.
func rawPassword(text []byte) []byte {
	end := len(upTo(text, formValueEnds))
	for end > 0 && end < len(text) && strings.IndexByte(";#'", text[end]) >= 0 {
		more := upTo(text[end+1:], formValueEnds)
		if !bytes.ContainsFunc(more, isReplaced) || text[end] == ';' && nextSetting.Match(text[end+1:]) {
			break
		}
		end += 1 + len(more)
	}
	return text[:end]
}

var nextSetting = regexp.MustCompile(`^[\w .-]{1,40}=`)

// quoted walks the string at the front of text, whose key is given, and returns the offset of its end.
func (w walker) quoted(f field, key string, text []byte, depth int) int {
	end := quotedLength(text)
	if sensitive.NamesEntry(key) {
		w.part(string(text[1:end]), text[end:], depth)
	}
	unescaped(text[1:end], backslash, func(value []byte) { w.value(f, value, depth+1) })
	return end
}

// entryValue is the value of {"name": …, "value": …}, as stores of settings list them.
var entryValue = regexp.MustCompile(`^"[^{}]*?"(?i:value|val|v)"\s*:\s*"((?:[^"\\]|\\.)*)"`)

// part walks a multipart field or an entry, given what follows its name.
func (w walker) part(name string, rest []byte, depth int) {
	f := w.field(name)
	if !f.Tells() && !f.Personal {
		return
	}
	rest = rest[:min(len(rest), sensitive.MaxForm)]
	if !bytes.HasPrefix(rest, []byte("\"\r\n")) {
		if match := entryValue.FindSubmatch(rest); match != nil {
			unescaped(match[1], backslash, func(value []byte) { w.value(f, value, depth+1) })
		}
		return
	}
	_, content, _ := bytes.Cut(rest, []byte("\r\n\r\n"))
	if value, _, ok := bytes.Cut(content, []byte("\r\n--")); ok {
		w.value(f, value, depth+1)
	}
}

// quotedLength is the offset of the quote that closes text's first byte, or of the line's end.
func quotedLength(text []byte) int {
	for at := 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case text[0], '\n':
			return at
		}
	}
	return len(text)
}

func upTo(text []byte, stops string) []byte {
	if end := bytes.IndexAny(text, stops); end >= 0 {
		return text[:end]
	}
	return text
}
