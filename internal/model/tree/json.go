package tree

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// FromJSON parses a JSON object or array, keeping key order, repeated keys and
// every digit. It reports false for anything else, which is then plain text.
func FromJSON(text string) (Node, bool) {
	text = strings.TrimLeft(text, jsonSpace)
	if text == "" || text[0] != '{' && text[0] != '[' || !utf8.ValidString(text) || !json.Valid([]byte(text)) {
		return Node{}, false
	}
	r := jsonReader{rest: text}
	n := r.value(0)
	return n, !r.tooDeep
}

const jsonSpace = " \t\r\n"

// jsonReader walks text that is known to be valid. Its strings share the text's
// memory, which json.Decoder's tokens would copy one by one.
type jsonReader struct {
	rest    string
	tooDeep bool
}

// peek skips white space and separators.
func (r *jsonReader) peek() byte {
	for {
		switch c := r.rest[0]; c {
		case ' ', '\t', '\r', '\n', ',', ':':
			r.rest = r.rest[1:]
		default:
			return c
		}
	}
}

func (r *jsonReader) value(depth int) Node {
	r.tooDeep = r.tooDeep || depth > MaxDepth
	first := r.peek()
	switch first {
	case '"':
		return Str(r.quoted())
	case '{', '[':
		return r.container(first == '{', depth)
	}
	end := strings.IndexAny(r.rest, ",]}"+jsonSpace)
	word := r.rest[:end]
	r.rest = r.rest[end:]
	switch first {
	case 'n':
		return Nil()
	case 't', 'f':
		return Boolean(first == 't')
	}
	return Num(word)
}

func (r *jsonReader) container(object bool, depth int) Node {
	n := Node{Kind: List}
	if object {
		n.Kind = Object
	}
	r.rest = r.rest[1:]
	for c := r.peek(); c != '}' && c != ']'; c = r.peek() {
		key := ""
		if object {
			key = r.quoted()
		}
		n.Kids = append(n.Kids, r.value(depth+1).As(key))
	}
	r.rest = r.rest[1:]
	return n
}

func (r *jsonReader) quoted() string {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	literal := r.rest[:end+1]
	r.rest = r.rest[end+1:]
	s := literal[1:end]
	if escaped {
		_ = json.Unmarshal([]byte(literal), &s) // valid, so it cannot fail
	}
	return s
}

// String writes the tree on one line, much like JSON, with every byte that
// could disturb a terminal escaped. Different trees give different strings.
func (n Node) String() string { return string(n.appendTo(nil)) }

func (n Node) appendTo(b []byte) []byte {
	switch n.Kind {
	case Absent:
		return append(b, "(absent)"...)
	case Null:
		return append(b, "null"...)
	case String:
		return strconv.AppendQuote(b, n.Text)
	case Bool, Number:
		return append(b, n.Text...)
	}
	brackets := "[]"
	if n.Kind == Object {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	for i, kid := range n.Kids {
		if i > 0 {
			b = append(b, ", "...)
		}
		if n.Kind == Object {
			b = append(strconv.AppendQuote(b, kid.Key), ": "...)
		}
		b = kid.appendTo(b)
	}
	return append(b, brackets[1])
}
