package secret

import (
	"bytes"
	"encoding/json"
	"regexp"

	"provenflow/internal/model/sensitive"
)

// block is a YAML key that names a secret or lies inside one, and whose value is on the next lines.
type block struct {
	field
	indent int
	scalar bool // after | or >
}

// yaml walks the lines of text that read as YAML or INI. A quoted value under its own name is left to text.
func (w walker) yaml(in field, text []byte, depth int) {
	var open []block
	if in.Kind != sensitive.Plain {
		open = []block{{field: in, indent: -1}}
	}
	var entry field // what the line before named, with "name:" or "key:"
	for line := range bytes.Lines(text) {
		item := bytes.TrimPrefix(bytes.TrimLeft(line, " "), []byte("- "))
		indent := len(line) - len(item)
		if len(bytes.TrimSpace(item)) == 0 {
			continue
		}
		for len(open) > 0 && open[len(open)-1].indent >= indent {
			open = open[:len(open)-1]
		}
		var parent block
		if len(open) > 0 {
			parent = open[len(open)-1]
		}
		name, value := yamlPair(item)
		if name == "" || parent.scalar {
			w.scalar(parent.field, bytes.TrimSpace(item), true, depth)
			continue
		}
		f := w.within(parent.field, name)
		if entry.Tells() && sensitive.IsValueName(name) {
			f = entry
		}
		if entry = (field{}); sensitive.NamesEntry(name) && len(value) <= sensitive.MaxName {
			entry = w.field(string(bytes.Trim(value, `"'`)))
		}
		switch {
		case len(value) == 0 || value[0] == '|' || value[0] == '>':
			if f.Tells() || len(open) > 0 {
				open = append(open, block{f, indent, len(value) > 0})
			}
		case value[0] == '{' || value[0] == '[':
			w.flow(f, value, depth)
		default:
			w.scalar(f, value, f != w.field(name), depth)
		}
	}
}

// yamlPair reads "name: value" or "name = value", less a comment. Without a name, all of item is the value.
func yamlPair(item []byte) (name string, value []byte) {
	item = bytes.TrimSpace(item)
	end := 0
	for end < min(len(item), sensitive.MaxName) && inName(item[end]) {
		end++
	}
	switch rest := item[end:]; {
	case end == 0:
		return "", item
	case string(rest) == ":", bytes.HasPrefix(rest, []byte(": ")):
		value = rest[len(":"):]
	case bytes.HasPrefix(rest, []byte(" = ")) && !bytes.ContainsRune(rest, '('): // which is a program's text
		value = rest[len(" ="):]
	default:
		return "", item
	}
	value, _, _ = bytes.Cut(value, []byte(" #"))
	return string(item[:end]), bytes.TrimSpace(value)
}

// flow walks the unquoted values of {a: b, c: d} or [a, b].
func (w walker) flow(parent field, value []byte, depth int) {
	for item := range bytes.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '{' || r == '}' || r == '[' || r == ']' }) {
		if name, value := yamlPair(item); name != "" {
			w.scalar(w.within(parent, name), value, false, depth)
		} else if !json.Valid(value) { // which nested reads
			w.scalar(parent, value, false, depth)
		}
	}
}

// placeholder is a template's variable, or a type in GraphQL.
var placeholder = regexp.MustCompile(`^(?:\$\{.*\}|(?:String|ID|Int)!),?$`)

// scalar walks a value that is one word, or a quoted one.
func (w walker) scalar(f field, value []byte, alsoQuoted bool, depth int) {
	switch {
	case !f.Tells() || len(value) == 0:
		w.notice(f, value)
	case value[0] == '"' || value[0] == '\'':
		if alsoQuoted {
			w.quoted(f, "", value, depth)
		}
	case f.Shape.Fits(value), !bytes.ContainsAny(value, " \t") && !placeholder.Match(value) && !w.isVariable(value):
		w.value(f, bytes.TrimRight(value, ",;"), depth+1)
	}
}
