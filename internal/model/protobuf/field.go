// Package protobuf reads and writes messages without their .proto.
package protobuf

import (
	"math"
	"strconv"
	"strings"

	"provenflow/internal/model/plain"

	"google.golang.org/protobuf/encoding/protowire"
)

// Past these limits, the rest of a message is taken as bytes.
const (
	maxDepth  = 100
	maxFields = 1 << 20
)

// field is one field as the wire has it.
type field struct {
	number protowire.Number
	kind   protowire.Type
	bits   uint64  // of a number
	bytes  []byte  // of anything else
	nested []field // if those bytes read as a message
}

// parse reads a message, if writing its fields again gives the same bytes.
func parse(message string) ([]field, bool) {
	budget := maxFields
	return parseFields([]byte(message), 0, &budget)
}

func parseFields(b []byte, depth int, budget *int) (fields []field, ok bool) {
	seen := map[protowire.Number]bool{}
	for len(b) > 0 {
		f, size := parseField(b)
		apart := seen[f.number] && fields[len(fields)-1].number != f.number // a tree keeps repeats together
		*budget--
		if size < 0 || apart || *budget < 0 {
			return nil, false
		}
		seen[f.number] = true
		fields, b = append(fields, f), b[size:]
	}
	for i, f := range fields {
		// Text may read as a message by chance, and a message as text, which is
		// nearly always because its first field, number 1, is tagged "\n".
		if len(f.bytes) > 0 && depth < maxDepth && (f.bytes[0] == '\n' || !plain.IsText(f.bytes)) {
			fields[i].nested, _ = parseFields(f.bytes, depth+1, budget)
		}
	}
	return fields, true
}

// parseField returns a negative size for a group, and for a field that is not in its shortest form.
func parseField(b []byte) (f field, size int) {
	var tag, shortest int
	f.number, f.kind, tag = protowire.ConsumeTag(b)
	if tag < 0 || !f.number.IsValid() {
		return f, -1
	}
	switch f.kind {
	case protowire.VarintType:
		f.bits, size = protowire.ConsumeVarint(b[tag:])
		shortest = protowire.SizeVarint(f.bits)
	case protowire.Fixed32Type:
		bits, n := protowire.ConsumeFixed32(b[tag:])
		f.bits, size, shortest = uint64(bits), n, 4
	case protowire.Fixed64Type:
		f.bits, size = protowire.ConsumeFixed64(b[tag:])
		shortest = 8
	case protowire.BytesType:
		f.bytes, size = protowire.ConsumeBytes(b[tag:])
		shortest = protowire.SizeBytes(len(f.bytes))
	default:
		return f, -1
	}
	if size != shortest || tag != protowire.SizeTag(f.number) {
		return f, -1
	}
	return f, tag + size
}

// decimal writes a fixed-width field as a floating-point number, if it is of a
// size that people use. Read so, an integer is tiny or huge.
func (f field) decimal() (string, bool) {
	value, width := math.Float64frombits(f.bits), 64
	if f.kind == protowire.Fixed32Type {
		value, width = float64(math.Float32frombits(uint32(f.bits))), 32
	}
	if size := math.Abs(value); !(size >= 1e-9 && size < 1e15) {
		return "", false
	}
	digits := strconv.FormatFloat(value, 'f', -1, width)
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits, true
}

func (f field) integer() string { return strconv.FormatInt(int64(f.bits), 10) }
