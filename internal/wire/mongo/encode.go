package mongo

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"provenflow/internal/model/tree"
)

var errMock = errors.New("a mock's reply is not a document, or holds a value that is not of its type (such as an $oid or a $date)")

// encoder is the inverse of decoder. It takes any tree, since people edit mocks.
type encoder struct {
	b   []byte
	err error
}

func (e *encoder) require(ok bool) {
	if !ok {
		e.err = errMock
	}
}

func (e *encoder) document(doc tree.Node) {
	var start int32
	start, e.b = bsoncore.AppendDocumentStart(e.b)
	for i, field := range doc.Kids {
		if doc.Kind == tree.List {
			field.Key = strconv.Itoa(i)
		}
		at := len(e.b)
		e.b = append(e.b, 0)
		e.cstring(field.Key)
		kind := e.value(field)
		e.b[at] = byte(kind)
	}
	e.b, _ = bsoncore.AppendDocumentEnd(e.b, start)
}

func (e *encoder) cstring(text string) {
	e.require(!strings.Contains(text, "\x00"))
	e.b = bsoncore.AppendKey(e.b, text)
}

func (e *encoder) value(n tree.Node) bsoncore.Type {
	switch {
	case n.Kind == tree.Bool:
		e.b = bsoncore.AppendBoolean(e.b, n.True())
		return bsoncore.TypeBoolean
	case n.Kind == tree.Number:
		return e.number(n)
	case n.Kind == tree.String:
		e.b = bsoncore.AppendString(e.b, n.Text)
		return bsoncore.TypeString
	case n.Kind == tree.List:
		e.document(n)
		return bsoncore.TypeArray
	case isTyped(n):
		return e.typed(n.Kids[0])
	case n.Kind == tree.Object:
		e.document(n)
		return bsoncore.TypeEmbeddedDocument
	}
	return bsoncore.TypeNull
}

func (e *encoder) number(n tree.Node) bsoncore.Type {
	whole, err := strconv.ParseInt(n.Text, 10, 64)
	switch {
	case err != nil:
		return e.typed(n.As("$numberDouble"))
	case whole != int64(int32(whole)):
		return e.typed(n.As("$numberLong"))
	}
	e.b = bsoncore.AppendInt32(e.b, int32(whole))
	return bsoncore.TypeInt32
}

func (e *encoder) typed(n tree.Node) bsoncore.Type {
	switch n.Key {
	case "$numberLong":
		e.b = bsoncore.AppendInt64(e.b, e.integer(n))
		return bsoncore.TypeInt64
	case "$numberDouble":
		f, err := strconv.ParseFloat(n.Text, 64)
		e.require(err == nil)
		e.b = bsoncore.AppendDouble(e.b, f)
		return bsoncore.TypeDouble
	case "$numberDecimal":
		number, err := bson.ParseDecimal128(n.Text)
		e.require(err == nil)
		high, low := number.GetBytes()
		e.b = bsoncore.AppendDecimal128(e.b, high, low)
		return bsoncore.TypeDecimal128
	case "$oid":
		e.require(len(n.Text) == 24)
		e.b = append(e.b, e.unhex(n.Text)...)
		return bsoncore.TypeObjectID
	case "$date":
		e.b = bsoncore.AppendDateTime(e.b, e.milliseconds(n))
		return bsoncore.TypeDateTime
	case "$timestamp":
		e.b = bsoncore.AppendTimestamp(e.b, uint32(e.integer(n.Get("t"))), uint32(e.integer(n.Get("i"))))
		return bsoncore.TypeTimestamp
	case "$uuid":
		e.require(len(n.Text) == 36)
		e.b = bsoncore.AppendBinary(e.b, uuidSubtype, e.unhex(strings.ReplaceAll(n.Text, "-", "")))
		return bsoncore.TypeBinary
	case "$binary":
		e.require(n.Get("hex").Exists() != n.Get("bytes").Exists())
		e.b = bsoncore.AppendBinary(e.b, byte(n.Get("subType").Int()), append(e.unhex(n.Get("hex").Text), n.Get("bytes").Text...))
		return bsoncore.TypeBinary
	case "$regularExpression":
		e.cstring(n.Get("pattern").Text)
		e.cstring(n.Get("options").Text)
		return bsoncore.TypeRegex
	case "$code":
		e.b = bsoncore.AppendJavaScript(e.b, n.Text)
		return bsoncore.TypeJavaScript
	case "$raw":
		e.b = append(e.b, e.unhex(n.Get("hex").Text)...)
		return bsoncore.Type(e.integer(n.Get("type")))
	}
	e.document(n)
	return bsoncore.TypeEmbeddedDocument
}

func (e *encoder) integer(n tree.Node) int64 {
	whole, err := strconv.ParseInt(n.Text, 10, 64)
	e.require(err == nil)
	return whole
}

func (e *encoder) unhex(text string) []byte {
	data, err := hex.DecodeString(text)
	e.require(err == nil)
	return data
}

func (e *encoder) milliseconds(date tree.Node) int64 {
	if t, err := time.Parse(time.RFC3339, date.Text); err == nil {
		return t.UnixMilli()
	}
	return e.integer(date)
}

func checkReply(reply tree.Node) error {
	_, err := message{}.appendReply(nil, reply)
	return err
}
