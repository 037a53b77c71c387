package postgres

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strconv"

	"provenflow/internal/model/plain"
	"provenflow/internal/model/tree"
)

// dataType is a type with the conversions between its binary and text forms.
type dataType struct {
	name string
	oid  uint32
	size int16
	codec
}

// codec reports false for what it cannot convert. toText is only given values of the type's size.
type codec struct {
	toText   func(value []byte) (string, bool)
	toBinary func(b []byte, text string) ([]byte, bool)
}

var typesByOID, typesByName = builtInTypes()

func builtInTypes() (map[uint32]*dataType, map[string]*dataType) {
	byOID, byName := map[uint32]*dataType{}, map[string]*dataType{}
	add := func(name string, oid, arrayOID uint32, size int16, c codec) {
		if c.toText == nil {
			c = libraryCodec(oid)
		}
		t := &dataType{name, oid, size, c}
		array := &dataType{"_" + name, arrayOID, -1, arrayCodec(t)}
		byOID[oid], byName[name], byOID[arrayOID], byName[array.name] = t, t, array, array
	}
	add("bool", 16, 1000, 1, boolCodec)
	add("bytea", 17, 1001, -1, byteaCodec)
	add("char", 18, 1002, 1, textCodec)
	add("name", 19, 1003, 64, textCodec)
	add("int8", 20, 1016, 8, intCodec(8))
	add("int2", 21, 1005, 2, intCodec(2))
	add("int4", 23, 1007, 4, intCodec(4))
	add("text", 25, 1009, -1, textCodec)
	add("oid", 26, 1028, 4, codec{})
	add("json", 114, 199, -1, textCodec)
	add("xml", 142, 143, -1, textCodec)
	add("point", 600, 1017, 16, codec{})
	add("box", 603, 1020, 32, codec{})
	add("cidr", 650, 651, -1, addressCodec(1))
	add("float4", 700, 1021, 4, floatCodec(32))
	add("float8", 701, 1022, 8, floatCodec(64))
	add("macaddr", 829, 1040, 6, codec{})
	add("inet", 869, 1041, -1, addressCodec(0))
	add("bpchar", 1042, 1014, -1, textCodec)
	add("varchar", 1043, 1015, -1, textCodec)
	add("date", 1082, 1182, 4, dateCodec)
	add("time", 1083, 1183, 8, timeCodec)
	add("timestamp", 1114, 1115, 8, timestampCodec(""))
	add("timestamptz", 1184, 1185, 8, timestampCodec("+00"))
	add("interval", 1186, 1187, 16, codec{})
	add("timetz", 1266, 1270, 12, zonedTimeCodec)
	add("bit", 1560, 1561, -1, codec{})
	add("varbit", 1562, 1563, -1, codec{})
	add("numeric", 1700, 1231, -1, codec{numericToText, numericToBinary})
	add("uuid", 2950, 2951, 16, uuidCodec)
	add("jsonb", 3802, 3807, -1, jsonbCodec)
	add("int4range", 3904, 3905, -1, codec{})
	add("numrange", 3906, 3907, -1, codec{})
	add("tsrange", 3908, 3909, -1, codec{})
	add("tstzrange", 3910, 3911, -1, codec{})
	add("daterange", 3912, 3913, -1, codec{})
	add("int8range", 3926, 3927, -1, codec{})
	return byOID, byName
}

// typeOf knows any type. One that is not built in goes by its number, and its
// binary form is text if it reads as text, as an enum's does.
func typeOf(oid uint32) *dataType {
	if t := typesByOID[oid]; t != nil {
		return t
	}
	return &dataType{strconv.FormatUint(uint64(oid), 10), oid, -1, readableCodec}
}

func typeNamed(name string) *dataType {
	if t := typesByName[name]; t != nil {
		return t
	}
	return typeOf(uint32(tree.Num(name).Int()))
}

func typeNames(oids []uint32) []tree.Node {
	names := make([]tree.Node, len(oids))
	for i, oid := range oids {
		names[i] = tree.Str(typeOf(oid).name)
	}
	return names
}

func (t *dataType) text(value []byte) (string, bool) {
	if t.size > 0 && len(value) != int(t.size) && t.name != "name" {
		return "", false
	}
	return t.toText(value)
}

// decodeValue returns a result's value as text, or as its exact bytes if text would lose any.
func (t *dataType) decodeValue(value []byte, isBinary bool) tree.Node {
	if value == nil {
		return tree.Nil()
	}
	if !isBinary {
		return t.node(string(value))
	}
	if text, ok := t.text(value); ok {
		if again, ok := t.toBinary(make([]byte, 0, len(value)), text); ok && bytes.Equal(again, value) {
			return t.node(text)
		}
	}
	return exactBytes(value)
}

// node makes numbers of integers, which YAML then writes without quotes.
func (t *dataType) node(text string) tree.Node {
	if t.oid == 20 || t.oid == 21 || t.oid == 23 {
		return tree.Num(text)
	}
	return tree.Str(text)
}

func exactBytes(value []byte) tree.Node {
	return tree.Obj(tree.Str(hex.EncodeToString(value)).As("binary"))
}

// appendValue reverses decodeValue, in either format.
func (t *dataType) appendValue(b []byte, value tree.Node, isBinary bool) ([]byte, bool) {
	if value.Kind == tree.Null {
		return appendNull(b), true
	}
	return appendValue(b, func(b []byte) ([]byte, bool) {
		switch {
		case value.Kind == tree.Object || value.Kind == tree.List:
			b, err := hex.AppendDecode(b, []byte(value.Get("binary").Text))
			return b, err == nil && isBinary && value.Get("binary").Exists()
		case isBinary:
			return t.toBinary(b, value.Text)
		case value.Kind == tree.Bool && t.name == "bool":
			return append(b, value.Text[:1]...), true
		}
		return append(b, value.Text...), true
	})
}

// decodeParameter need not round-trip, as a parameter is only ever compared.
func decodeParameter(value []byte, oid uint32, isBinary bool) tree.Node {
	if value == nil {
		return tree.Nil()
	}
	if !isBinary {
		return tree.Str(string(value))
	}
	if text, ok := typeOf(oid).text(value); ok {
		return tree.Str(text)
	}
	return guessValue(value)
}

// guessValue shows a binary value of unknown type, so that generated ids and
// times appear as text. Different bytes of one type never look the same.
func guessValue(value []byte) tree.Node {
	const year2010, year2100 = 315_619_200e6, 3_155_760_000e6 // microseconds since 2000
	switch size := len(value); {
	case value == nil:
		return tree.Nil()
	case plain.IsText(value):
		return tree.Str(string(value))
	case size > 2 && value[0] == 1 && bytes.ContainsAny(value[1:2], "{[") && plain.IsText(value[1:]):
		return tree.Str(string(value[1:]))
	case size == 16:
		return typeNamed("uuid").decodeValue(value, true)
	case size == 8 && binary.BigEndian.Uint64(value) > year2010 && binary.BigEndian.Uint64(value) < year2100:
		return typeNamed("timestamptz").decodeValue(value, true)
	case size == 1 || size == 2 || size == 4 || size == 8:
		return tree.Int(signed(value))
	}
	return exactBytes(value)
}
