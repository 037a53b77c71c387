package postgres

import (
	"encoding/binary"
	"strings"
)

// maxDimensions is the server's own limit.
const maxDimensions = 6

// arrayCodec converts arrays that count from 1. In binary, an array is its
// number of dimensions, whether it holds a NULL, its element type, a length and
// a lower bound for each dimension, and then its elements.
func arrayCodec(element *dataType) codec {
	return codec{
		func(v []byte) (string, bool) { return arrayToText(element, v) },
		func(b []byte, text string) ([]byte, bool) {
			a := arrayParser{element: element, rest: text}
			if text != "{}" && (!a.level(0) || a.rest != "") {
				return b, false
			}
			for _, n := range []uint32{uint32(a.dimensions), a.hasNull, element.oid} {
				b = binary.BigEndian.AppendUint32(b, n)
			}
			for _, length := range a.lengths[:a.dimensions] {
				b = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(b, length), 1)
			}
			return append(b, a.elements...), true
		},
	}
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func arrayToText(element *dataType, v []byte) (string, bool) {
	if len(v) < 12 || binary.BigEndian.Uint32(v) > maxDimensions || len(v) < 12+8*int(v[3]) {
		return "", false
	}
	bounds, rest := v[12:12+8*int(v[3])], v[12+8*int(v[3]):]
	if len(rest) == 0 {
		return "{}", true
	}
	var text strings.Builder
	var write func(bounds []byte) bool
	write = func(bounds []byte) (ok bool) {
		if len(bounds) == 0 {
			var value []byte
			value, rest, ok = cutValue(rest)
			return ok && writeElement(&text, element, value)
		}
		length := signed(bounds[:4])
		ok = length > 0 && signed(bounds[4:8]) == 1
		text.WriteByte('{')
		for i := int64(0); ok && i < length; i++ {
			if i > 0 {
				text.WriteByte(',')
			}
			ok = write(bounds[8:])
		}
		text.WriteByte('}')
		return ok
	}
	ok := len(bounds) > 0 && write(bounds)
	return text.String(), ok && len(rest) == 0
}

func writeElement(out *strings.Builder, element *dataType, value []byte) bool {
	if value == nil {
		out.WriteString("NULL")
		return true
	}
	text, ok := element.text(value)
	if text == "" || strings.EqualFold(text, "NULL") || strings.ContainsAny(text, "{},\"\\ \t\n\r\v\f") {
		text = `"` + arrayEscapes.Replace(text) + `"`
	}
	out.WriteString(text)
	return ok
}

// arrayParser reads an array's text form.
type arrayParser struct {
	element    *dataType
	rest       string
	dimensions int
	lengths    [maxDimensions]uint32
	hasNull    uint32
	elements   []byte
}

func (a *arrayParser) take(prefix string) (found bool) {
	a.rest, found = strings.CutPrefix(a.rest, prefix)
	return found
}

func (a *arrayParser) level(depth int) bool {
	if !a.take("{") {
		if a.dimensions == 0 {
			a.dimensions = depth
		}
		return depth > 0 && depth == a.dimensions && a.value()
	}
	if depth == maxDimensions {
		return false
	}
	length := uint32(0)
	for more := true; more; more = a.take(",") {
		length++
		if !a.level(depth + 1) {
			return false
		}
	}
	even := a.lengths[depth] == 0 || a.lengths[depth] == length
	a.lengths[depth] = length
	return even && a.take("}")
}

func (a *arrayParser) value() (ok bool) {
	var text []byte
	quoted, ends := a.take(`"`), ",}"
	if quoted {
		ends = `"`
	}
	for ; a.rest != "" && strings.IndexByte(ends, a.rest[0]) < 0; a.rest = a.rest[1:] {
		if a.rest[0] == '\\' && len(a.rest) > 1 {
			a.rest = a.rest[1:]
		}
		text = append(text, a.rest[0])
	}
	if !quoted && string(text) == "NULL" {
		a.elements, a.hasNull = appendNull(a.elements), 1
		return true
	}
	a.elements, ok = appendValue(a.elements, func(b []byte) ([]byte, bool) { return a.element.toBinary(b, string(text)) })
	return ok && (!quoted || a.take(`"`))
}
