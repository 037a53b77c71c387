package mongo

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"provenflow/internal/model/tree"
)

const (
	maxDepth  = 256 // servers take 200
	maxValues = 4 << 20
	// maxHexBytes is the longest binary value that is written in hex, where a generated one can be learned.
	maxHexBytes = 128
	dateLayout  = "2006-01-02T15:04:05.000Z07:00"
	uuidSubtype = 4
)

// A value that JSON lacks is an object of one field, which has one of these names.
// "$document" holds a real document that looks like such an object.
var typeNames = set(`$oid $date $uuid $binary $numberLong $numberDouble $numberDecimal $timestamp
	$regularExpression $code $raw $document`)

func typed(name string, value tree.Node) tree.Node { return tree.Obj(value.As(name)) }

func isTyped(n tree.Node) bool { return len(n.Kids) == 1 && typeNames[n.Kids[0].Key] }

// decoder turns the BSON of one message into trees, and keeps the first error.
type decoder struct {
	values int
	err    error
}

func (d *decoder) fail(err error) tree.Node {
	d.err = cmp.Or(d.err, err)
	return tree.Node{}
}

// document reads the document at the front of b.
func (d *decoder) document(b []byte, depth int) (doc tree.Node, rest []byte) {
	b, rest, ok := bsoncore.ReadDocument(b)
	if !ok || len(b) < 5 || b[len(b)-1] != 0 {
		return d.fail(errSyntax), nil
	}
	d.values++
	doc = tree.Obj()
	for b = b[4 : len(b)-1]; len(b) > 0 && d.err == nil; d.values++ {
		kind, key, data, named := bsoncore.ReadHeader(b)
		var value bsoncore.Value
		if value, b, ok = bsoncore.ReadValue(data, kind); !ok || !named {
			return d.fail(errSyntax), nil
		}
		doc.Kids = append(doc.Kids, d.value(value, depth+1).As(key))
		d.checkSize(depth)
	}
	d.checkSize(depth)
	return doc, rest
}

func (d *decoder) checkSize(depth int) {
	if depth > maxDepth || d.values > maxValues {
		d.fail(errSize)
	}
}

func (d *decoder) value(v bsoncore.Value, depth int) tree.Node {
	if v.Type != bsoncore.TypeEmbeddedDocument && v.Type != bsoncore.TypeArray {
		return scalar(v)
	}
	doc, _ := d.document(v.Data, depth)
	if v.Type == bsoncore.TypeArray {
		for i := range doc.Kids {
			doc.Kids[i].Key = ""
		}
		return tree.Arr(doc.Kids...)
	}
	if isTyped(doc) {
		return typed("$document", doc)
	}
	return doc
}

// scalar reads a value whose length has been checked. What is rare or malformed stays raw.
func scalar(v bsoncore.Value) tree.Node {
	switch v.Type {
	case bsoncore.TypeNull:
		return tree.Nil()
	case bsoncore.TypeBoolean:
		return tree.Boolean(v.Boolean())
	case bsoncore.TypeInt32:
		return tree.Int(int64(v.Int32()))
	case bsoncore.TypeInt64:
		return long(v.Int64())
	case bsoncore.TypeDouble:
		return double(v.Double())
	case bsoncore.TypeObjectID:
		return typed("$oid", tree.Str(hex.EncodeToString(v.Data)))
	case bsoncore.TypeDateTime:
		return typed("$date", date(v.DateTime()))
	case bsoncore.TypeTimestamp:
		t, i := v.Timestamp()
		return typed("$timestamp", tree.Obj(tree.Int(int64(t)).As("t"), tree.Int(int64(i)).As("i")))
	case bsoncore.TypeRegex:
		pattern, options := v.Regex()
		return typed("$regularExpression", tree.Obj(tree.Str(pattern).As("pattern"), tree.Str(options).As("options")))
	case bsoncore.TypeDecimal128:
		number := bson.NewDecimal128(v.Decimal128())
		if again, err := bson.ParseDecimal128(number.String()); err == nil && again == number {
			return typed("$numberDecimal", tree.Str(number.String()))
		}
	case bsoncore.TypeString:
		if text, ok := v.StringValueOK(); ok {
			return tree.Str(text)
		}
	case bsoncore.TypeJavaScript:
		if code, ok := v.JavaScriptOK(); ok {
			return typed("$code", tree.Str(code))
		}
	case bsoncore.TypeBinary:
		if subtype, data, ok := v.BinaryOK(); ok {
			return blob(subtype, data)
		}
	}
	return typed("$raw", tree.Obj(tree.Int(int64(v.Type)).As("type"), tree.Str(hex.EncodeToString(v.Data)).As("hex")))
}

// long names the type only where the number would fit in 32 bits.
func long(n int64) tree.Node {
	if n == int64(int32(n)) {
		return typed("$numberLong", tree.Int(n))
	}
	return tree.Int(n)
}

// double leaves the digits of a big whole number bare, since JavaScript's ids and times are such numbers.
func double(f float64) tree.Node {
	text := strconv.FormatFloat(f, 'f', -1, 64)
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return typed("$numberDouble", tree.Str(text))
	case len(text) > 24:
		return tree.Num(strconv.FormatFloat(f, 'e', -1, 64))
	case f != math.Trunc(f):
		return tree.Num(text)
	case math.Abs(f) > math.MaxInt32:
		return typed("$numberDouble", tree.Num(text))
	}
	return tree.Num(text + ".0")
}

func date(milliseconds int64) tree.Node {
	if t := time.UnixMilli(milliseconds).UTC(); t.Year() >= 0 && t.Year() <= 9999 {
		return tree.Str(t.Format(dateLayout))
	}
	return tree.Int(milliseconds)
}

func blob(subtype byte, data []byte) tree.Node {
	if subtype == uuidSubtype && len(data) == 16 {
		return typed("$uuid", tree.Str(fmt.Sprintf("%x-%x-%x-%x-%x", data[:4], data[4:6], data[6:8], data[8:10], data[10:])))
	}
	content := tree.Str(string(data)).As("bytes")
	unprintable := func(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	if len(data) <= maxHexBytes && strings.ContainsFunc(content.Text, unprintable) {
		content = tree.Str(hex.EncodeToString(data)).As("hex")
	}
	if subtype == 0 {
		return typed("$binary", tree.Obj(content))
	}
	return typed("$binary", tree.Obj(content, tree.Int(int64(subtype)).As("subType")))
}
