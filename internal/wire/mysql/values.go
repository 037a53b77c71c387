package mysql

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"provenflow/internal/model/tree"
)

// typeNames are the protocol's names for column and parameter types.
var typeNames = [256]string{
	0: "decimal", 1: "tiny", 2: "short", 3: "long", 4: "float", 5: "double", 6: "null", 7: "timestamp", 8: "longlong",
	9: "int24", 10: "date", 11: "time", 12: "datetime", 13: "year", 15: "varchar", 16: "bit", 242: "vector", 245: "json",
	246: "newdecimal", 247: "enum", 248: "set", 249: "tiny_blob", 250: "medium_blob", 251: "long_blob", 252: "blob",
	253: "var_string", 254: "string", 255: "geometry",
}

var integerSizes = map[string]int{"tiny": 1, "short": 2, "year": 2, "long": 4, "int24": 4, "longlong": 8}

// valueType is as much of a column or a parameter as its values' format depends on.
type valueType struct {
	name     string
	unsigned bool
	decimals uint64
}

// maxHex is the longest binary value that is written in hex, where ids and hashes can be followed.
const maxHex = 64

func isShortBinary(s string) bool {
	control := func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }
	return len(s) <= maxHex && (!utf8.ValidString(s) || strings.ContainsFunc(s, control))
}

func decodeBytes(s string) tree.Node {
	if isShortBinary(s) {
		return tree.Obj(text("hex", hex.EncodeToString([]byte(s))))
	}
	return tree.Str(s)
}

var errBadMock = errors.New("a MySQL mock holds a row that does not fit its columns")

func (p packet) bytes(value tree.Node) (packet, error) {
	if value.Kind != tree.Object {
		return p.counted(value.Text), nil
	}
	raw, err := hex.DecodeString(value.Get("hex").Text)
	return p.counted(string(raw)), err
}

func (t valueType) decodeText(f *fields) tree.Node {
	switch {
	case f.skip(nullValue):
		return tree.Nil()
	case integerSizes[t.name] > 0:
		return tree.Num(f.counted())
	}
	return decodeBytes(f.counted())
}

func (t valueType) decodeBinary(f *fields) tree.Node {
	if size := integerSizes[t.name]; size > 0 {
		n, unused := f.uint(uint64(size)), 64-8*size
		if t.unsigned {
			return tree.Num(strconv.FormatUint(n, 10))
		}
		return tree.Int(int64(n<<unused) >> unused)
	}
	switch t.name {
	case "null":
		return tree.Nil()
	case "float":
		return decodeFloat(float64(math.Float32frombits(uint32(f.uint(4)))), 32)
	case "double":
		return decodeFloat(math.Float64frombits(f.uint(8)), 64)
	case "date", "datetime", "timestamp", "time":
		// What is left off at the end is zero.
		return tree.Str(t.decodeTime(&fields{rest: f.take(f.uint(1))}))
	}
	return decodeBytes(f.counted())
}

// decodeFloat avoids exponents where it can, as JavaScript sends ids and times as doubles.
func decodeFloat(v float64, bits int) tree.Node {
	format := byte('g')
	if abs := math.Abs(v); abs >= 1e-6 && abs < 1e21 {
		format = 'f'
	}
	return tree.Num(strconv.FormatFloat(v, format, -1, bits))
}

func (t valueType) decodeTime(f *fields) string {
	var written string
	if t.name == "time" {
		written = strings.Repeat("-", int(f.uint(1)&1)) + fmt.Sprintf("%02d:%02d:%02d", 24*f.uint(4)+f.uint(1), f.uint(1), f.uint(1))
	} else {
		written = fmt.Sprintf("%04d-%02d-%02d", f.uint(2), f.uint(1), f.uint(1))
		if t.name == "date" && !f.more() {
			return written
		}
		written += fmt.Sprintf(" %02d:%02d:%02d", f.uint(1), f.uint(1), f.uint(1))
	}
	fraction := fmt.Sprintf("%06d", f.uint(4))
	digits := max(int(min(t.decimals, 6)), len(strings.TrimRight(fraction, "0")))
	return strings.TrimSuffix(written+"."+fraction[:digits], ".")
}

func (t valueType) encodeBinary(p packet, value tree.Node) (packet, error) {
	if size := integerSizes[t.name]; size > 0 && t.unsigned {
		n, err := strconv.ParseUint(value.Text, 10, 8*size)
		return p.uint(n, size), err
	} else if size > 0 {
		n, err := strconv.ParseInt(value.Text, 10, 8*size)
		return p.uint(uint64(n), size), err
	}
	switch t.name {
	case "float":
		v, err := strconv.ParseFloat(value.Text, 32)
		return p.uint(uint64(math.Float32bits(float32(v))), 4), err
	case "double":
		v, err := strconv.ParseFloat(value.Text, 64)
		return p.uint(math.Float64bits(v), 8), err
	case "date", "datetime", "timestamp", "time":
		encoded, err := t.encodeTime(value.Text)
		return p.counted(string(encoded)), err
	}
	return p.bytes(value)
}

// encodeTime picks the shortest form, as servers do.
func (t valueType) encodeTime(written string) (packet, error) {
	whole, fraction, _ := strings.Cut(written, ".")
	micros, err := strconv.ParseUint((fraction + "000000")[:6], 10, 32)
	var n [6]uint64
	parts := strings.FieldsFunc(whole, func(r rune) bool { return r == '-' || r == ' ' || r == ':' })
	for i := 0; i < min(len(parts), len(n)) && err == nil; i++ {
		n[i], err = strconv.ParseUint(parts[i], 10, 32)
	}
	p, lengths := packet{}.uint(n[0], 2).uint(n[1], 1).uint(n[2], 1).uint(n[3], 1).uint(n[4], 1).uint(n[5], 1), []int{7, 4, 0}
	if t.name == "time" {
		p, lengths = packet{byte(strings.Count(whole, "-"))}.uint(n[0]/24, 4).uint(n[0]%24, 1).uint(n[1], 1).uint(n[2], 1), []int{8, 0}
	}
	p = p.uint(micros, 4)
	for _, length := range lengths {
		if strings.Trim(string(p[length:]), "\x00") == "" {
			p = p[:length]
		}
	}
	return p, err
}

// rowNullOffset is the number of unused bits that open a binary row's NULL bitmap.
const rowNullOffset = 2

func isSet(bitmap []byte, bit int) bool { return bit/8 < len(bitmap) && bitmap[bit/8]>>(bit%8)&1 == 1 }

func decodeRow(p []byte, types []valueType, binary bool) (tree.Node, error) {
	f := fields{rest: p}
	var nulls []byte
	if binary {
		f.take(1)
		nulls = f.take(uint64(len(types)+rowNullOffset+7) / 8)
	}
	values := make([]tree.Node, len(types))
	for i, t := range types {
		switch {
		case !binary:
			values[i] = t.decodeText(&f)
		case isSet(nulls, i+rowNullOffset):
			values[i] = tree.Nil()
		default:
			values[i] = t.decodeBinary(&f)
		}
	}
	if f.more() {
		return tree.Node{}, errMalformed
	}
	return tree.Arr(values...), f.err
}

func encodeRow(row tree.Node, types []valueType, binary bool) (p packet, err error) {
	if len(row.Kids) != len(types) {
		return nil, errBadMock
	}
	if binary {
		p = make(packet, 1+(len(types)+rowNullOffset+7)/8)
	}
	for i, value := range row.Kids {
		switch bit := i + rowNullOffset; {
		case value.Kind == tree.Null && binary:
			p[1+bit/8] |= 1 << (bit % 8)
		case value.Kind == tree.Null:
			p = append(p, nullValue)
		case binary:
			p, err = types[i].encodeBinary(p, value)
		default:
			p, err = p.bytes(value)
		}
		if err != nil {
			return nil, errBadMock
		}
	}
	return p, nil
}

func checkReply(reply tree.Node) error {
	for _, result := range results(reply) {
		types := typesOf(result.Get("columns").Kids)
		for _, row := range result.Get("rows").Kids {
			if _, err := encodeRow(row, types, false); err != nil {
				return errBadMock
			}
		}
	}
	return nil
}
