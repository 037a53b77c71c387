package sqlite

import (
	"encoding/binary"
	"math"
	"strconv"

	"golang.org/x/text/encoding/unicode"
)

// Type is a value's storage class.
type Type uint8

// Integers and floats are both a Number.
const (
	Null Type = iota
	Number
	Text
	Blob
)

// Value is one column of one row.
type Value struct {
	Column string
	Type   Type
	Data   string // a number in decimal, text in UTF-8, or a blob's bytes
}

func integer(n int64) Value { return Value{Type: Number, Data: strconv.FormatInt(n, 10)} }

// values decodes a record: a header with a serial type for each value, and then the values.
func (im Image) values(record []byte) (values []Value) {
	size, types := varint(record)
	types, body := types[:int(size)-(len(record)-len(types))], record[size:]
	for len(types) > 0 {
		var serial int64
		serial, types = varint(types)
		length := (serial - 12) / 2
		if serial < 12 {
			length = []int64{0, 1, 2, 3, 4, 6, 8, 8, 0, 0}[serial]
		}
		values, body = append(values, im.value(serial, body[:length])), body[length:]
	}
	return values
}

func (im Image) value(serial int64, data []byte) Value {
	switch {
	case serial == 0:
		return Value{}
	case serial <= 6:
		n := int64(int8(data[0]))
		for _, b := range data[1:] {
			n = n<<8 | int64(b)
		}
		return integer(n)
	case serial == 7:
		n := math.Float64frombits(binary.BigEndian.Uint64(data))
		if math.IsInf(n, 0) || math.IsNaN(n) {
			return Value{Type: Text, Data: strconv.FormatFloat(n, 'g', -1, 64)}
		}
		return Value{Type: Number, Data: strconv.FormatFloat(n, 'f', -1, 64)}
	case serial <= 9:
		return integer(serial - 8)
	case serial%2 == 0:
		return Value{Type: Blob, Data: string(data)}
	}
	if encoding := im.pages[0][59]; encoding > 1 {
		data, _ = unicode.UTF16(encoding == 2, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	}
	return Value{Type: Text, Data: string(data)}
}
