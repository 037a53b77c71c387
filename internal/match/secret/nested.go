package secret

import (
	"bytes"
	"regexp"
	"strings"

	"provenflow/internal/model/sensitive"
)

// nested walks the JSON object or list at the front of text, which stands under a secret's name.
// It returns how much it took, and stops early at what is no JSON.
func (w walker) nested(f field, text []byte, depth int) int {
	var parents []field
	key := ""
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '{' || c == '[':
			parents = append(parents, f)
		case c == '}' || c == ']':
			if parents = parents[:len(parents)-1]; len(parents) == 0 {
				return at
			}
		case c == ',':
			f, key = parents[len(parents)-1], ""
		case c == '"' || c == '\'':
			end := at + quotedLength(text[at:])
			if end < len(text) && bytes.HasPrefix(bytes.TrimLeft(text[end+1:], " "), []byte(":")) {
				key = string(text[at+1 : end])
				f = w.within(parents[len(parents)-1], key)
			} else {
				w.quoted(f, key, text[at:], depth)
			}
			at = end
		case isDigit(c) || c == '-':
			number := upTo(text[at:], ",}] \r\n")
			if at += len(number) - 1; isDigit(c) || f.Kind >= sensitive.Password {
				w.number(f, number)
			}
		case strings.IndexByte(": \t\r\n", c) < 0:
			word := jsonWord.Find(text[at:min(len(text), at+len("false,"))])
			if word == nil {
				return at
			}
			at += len(word) - 1
		}
	}
	return len(text)
}

var (
	jsonWord = regexp.MustCompile(`^(?:true|false|null|True|False|None)\b`)
	// mapValue follows the key of a map's or a Struct's entry, in the notation of a gRPC test.
	mapValue = regexp.MustCompile(`^"\}\s+2: \{(?:\s+3: \{)?"`)
)

// protobufString walks the string at the front of text, in the field of that number, and returns the offset of its end.
func (w walker) protobufString(number string, text []byte, depth int) int {
	end := w.quoted(field{}, "", text, depth)
	if number != "1" || end > sensitive.MaxName {
		return end
	}
	if f := w.field(string(text[1:end])); f.Tells() {
		if opening := mapValue.Find(text[end:min(len(text), end+sensitive.MaxForm)]); opening != nil {
			end += len(opening) - 1
			end += w.quoted(f, "", text[end:], depth)
		}
	}
	return end
}
