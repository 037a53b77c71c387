package protobuf

import (
	"errors"
	"math"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"provenflow/internal/model/tree"
)

var errTree = errors.New("a mock's gRPC message has a field that is not a number, string, message, list, " +
	"or one of {double}, {float}, {fixed64}, {fixed32} and {time}")

// Tree is a message as an object by field number. Encode gives its bytes back.
func Tree(message string) tree.Node {
	if fields, ok := parse(message); ok {
		return fieldsTree(fields)
	}
	return tree.Str(message)
}

func fieldsTree(fields []field) tree.Node {
	nodes := make([]tree.Node, len(fields))
	for i, f := range fields {
		nodes[i] = f.tree().As(strconv.Itoa(int(f.number)))
	}
	return tree.Grouped(nodes)
}

func (f field) tree() tree.Node {
	switch f.kind {
	case protowire.VarintType:
		return tree.Num(f.integer())
	case protowire.Fixed32Type:
		return f.fixedTree("float", "fixed32")
	case protowire.Fixed64Type:
		return f.fixedTree("double", "fixed64")
	}
	if f.nested == nil {
		return tree.Str(string(f.bytes))
	}
	if at, ok := timestamp(f.nested); ok {
		return tree.Obj(tree.Str(at.UTC().Format(tree.TimeLayout)).As("time"))
	}
	return fieldsTree(f.nested)
}

func (f field) fixedTree(decimal, integer string) tree.Node {
	if digits, ok := f.decimal(); ok {
		return tree.Obj(tree.Num(digits).As(decimal))
	}
	return tree.Obj(tree.Num(f.integer()).As(integer))
}

// timestamp recognises google.protobuf.Timestamp, so that it is learned as one
// value. A small second field is rather a count that stands beside a time.
func timestamp(fields []field) (time.Time, bool) {
	within := func(i int, low, high uint64) bool {
		f := fields[i]
		return int(f.number) == i+1 && f.kind == protowire.VarintType && f.bits >= low && f.bits < high
	}
	if len(fields) == 0 || len(fields) > 2 || !within(0, 1e9, 4e9) || len(fields) == 2 && !within(1, 1e5, 1e9) {
		return time.Time{}, false
	}
	var nanos uint64
	if len(fields) == 2 {
		nanos = fields[1].bits
	}
	return time.Unix(int64(fields[0].bits), int64(nanos)), true
}

// Encode is the inverse of Tree.
func Encode(message tree.Node) (string, error) {
	if message.Kind == tree.String {
		return message.Text, nil
	} else if message.Kind != tree.Object {
		return "", errTree
	}
	var b []byte
	for _, f := range message.Kids {
		number, err := strconv.ParseInt(f.Key, 10, 32)
		for _, value := range tree.Values(f) {
			if err == nil {
				b, err = appendField(b, protowire.Number(number), value)
			}
		}
		if err != nil {
			return "", errTree
		}
	}
	return string(b), nil
}

func appendField(b []byte, number protowire.Number, value tree.Node) ([]byte, error) {
	tagged := func(kind protowire.Type) []byte { return protowire.AppendTag(b, number, kind) }
	form := value.As("")
	if value.Kind == tree.Object && len(value.Kids) == 1 {
		form = value.Kids[0]
	}
	integer, integerErr := strconv.ParseInt(form.Text, 10, 64)
	switch form.Key {
	case "double":
		decimal, err := strconv.ParseFloat(form.Text, 64)
		return protowire.AppendFixed64(tagged(protowire.Fixed64Type), math.Float64bits(decimal)), err
	case "float":
		decimal, err := strconv.ParseFloat(form.Text, 32)
		return protowire.AppendFixed32(tagged(protowire.Fixed32Type), math.Float32bits(float32(decimal))), err
	case "fixed64":
		return protowire.AppendFixed64(tagged(protowire.Fixed64Type), uint64(integer)), integerErr
	case "fixed32":
		return protowire.AppendFixed32(tagged(protowire.Fixed32Type), uint32(integer)), integerErr
	case "time":
		at, err := time.Parse(time.RFC3339, form.Text)
		if err != nil {
			return nil, err
		}
		value = tree.Obj(tree.Int(at.Unix()).As("1"))
		if at.Nanosecond() > 0 {
			value.Kids = append(value.Kids, tree.Int(int64(at.Nanosecond())).As("2"))
		}
	}
	if value.Kind == tree.Number {
		return protowire.AppendVarint(tagged(protowire.VarintType), uint64(integer)), integerErr
	}
	nested, err := Encode(value)
	return protowire.AppendString(tagged(protowire.BytesType), nested), err
}
