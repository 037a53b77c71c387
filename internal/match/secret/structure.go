package secret

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strconv"

	"provenflow/internal/model/codec"
	"provenflow/internal/model/sensitive"
)

// structure walks a value under a secret's name that has fields of its own, and reports whether it is one.
// Its keys and lengths must stay as they are, or the app could not read it.
func (w walker) structure(f field, value []byte, depth int) bool {
	trimmed := bytes.TrimSpace(value)
	if len(trimmed) < 2 || depth > maxLayers || !bytes.ContainsAny(trimmed, "{[<\n;") {
		return false
	}
	w = w.inside(f)
	first, last := trimmed[0], trimmed[len(trimmed)-1]
	switch {
	case bytes.HasPrefix(trimmed, []byte(`{"`)), bytes.HasPrefix(trimmed, []byte(`{'`)) && last == '}', (first == '{' || first == '[') && json.Valid(trimmed):
		w = w.withVariables(trimmed)
		w.forms("", trimmed)
		end := w.nested(f, trimmed, depth)
		w.text(trimmed[end:], depth)
	case startsSerialized(trimmed) && (last == '}' || last == ';'):
		w.text(trimmed[w.serialized(f, trimmed, depth):], depth)
	case f.Kind >= sensitive.Password:
		return false
	case first == '<' && last == '>' && bytes.Contains(trimmed, []byte("</")), bytes.HasPrefix(value, []byte("---\n")), isPHPSession(trimmed):
		w.textOf(f, value, depth)
	default:
		return false
	}
	return true
}

// inside marks a random word that is a secret only by what it is inside of. It may be an id, which the app must repeat.
func (w walker) inside(f field) walker {
	visit := w.visit
	w.visit = func(at field, value []byte) {
		if at.Kind == sensitive.Vague && at.Name == f.Name {
			at.Name += sensitive.WordMark
		}
		visit(at, value)
	}
	return w
}

// binaryStructure walks a pickle or the like by its names, and reports whether value is one, or one in hex.
// It changes nothing, as a secret that is known is then replaced wherever its bytes stand.
func (w walker) binaryStructure(f field, value []byte) bool {
	if digits := bytes.TrimPrefix(value, []byte(`\x`)); len(digits) > 2*minEverywhere && isHex(digits[0]) && isHex(digits[1]) {
		if decoded, err := hex.AppendDecode(nil, digits); err == nil {
			value = decoded
		}
	}
	fields, ok := codec.Fields(value)
	if w.opened++; ok && w.opened <= codec.MaxLayers {
		visit := w.visit
		w.visit = func(at field, text []byte) {
			if bytes.Contains(value, text) { // a UUID or a time is spelled in another way there
				visit(at, text)
			}
		}
		w.inside(f).node(f, fields)
	}
	return ok
}

func isPHPSession(value []byte) bool {
	name, rest, ok := bytes.Cut(value, []byte("|"))
	return ok && len(name) <= sensitive.MaxName && startsSerialized(rest)
}

// startsSerialized reports whether text starts like a value that PHP's serialize wrote.
func startsSerialized(text []byte) bool {
	if len(text) < len("i:0;") || text[1] != ':' || !isDigit(text[2]) {
		return false
	}
	rest := bytes.TrimLeft(text[2:min(len(text), 32)], "0123456789")
	switch text[0] {
	case 'a':
		return bytes.HasPrefix(rest, []byte(":{"))
	case 's', 'O':
		return bytes.HasPrefix(rest, []byte(`:"`))
	}
	return (text[0] == 'i' || text[0] == 'b') && bytes.HasPrefix(rest, []byte(";"))
}

// serialized walks the value of PHP's at the front of text. It returns how much it took, and stops early at what is none.
func (w walker) serialized(f field, text []byte, depth int) (at int) {
	var parents []field
	for isKey := false; at+1 < len(text); isKey = !isKey {
		kind, head := text[at], upTo(text[at:min(len(text), at+64)], `;{"}`)
		end := at + len(head) + 1
		if end > len(text) || kind != '}' && kind != 'N' && text[at+1] != ':' {
			return at
		}
		switch kind {
		case 's', 'O', 'E':
			length, err := strconv.ParseUint(string(bytes.Trim(head[1:], ":")), 10, 31)
			content := text[end:min(len(text), end+int(length))]
			if end += len(content) + len(`";`); err != nil || end > len(text) || text[end-2] != '"' {
				return at
			}
			switch {
			case kind == 'O':
				end += len(upTo(text[end:min(len(text), end+32)], "{")) + 1
				parents, isKey = append(parents, f), false
			case isKey:
				f = w.member(parents[len(parents)-1], content)
			case kind == 's':
				w.value(f, content, depth+1)
			}
		case 'a':
			parents, isKey = append(parents, f), false
		case '}':
			parents, isKey = parents[:max(0, len(parents)-1)], false
		case 'i', 'd', 'b', 'N', 'r', 'R':
			if isKey {
				f = parents[len(parents)-1]
			} else if kind == 'i' && len(head) > 2 {
				w.number(f, head[2:])
			}
		default:
			return at
		}
		if at = min(end, len(text)); len(parents) == 0 {
			return at
		}
	}
	return at
}

// member is the field that a key names inside another. Under a secret's name, a random key is itself one.
func (w walker) member(parent field, key []byte) field {
	if parent.Kind > sensitive.Vague && sensitive.LooksLikeKey(string(key)) {
		f := sensitive.As(parent.Name, sensitive.Vague)
		w.visit(f, key)
		return f
	}
	return w.within(parent, string(key[bytes.LastIndexByte(key, 0)+1:])) // a private member's name follows its class
}
