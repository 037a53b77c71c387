package postgres

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"provenflow/internal/model/tree"
)

// column describes one column of a result.
type column = pgproto3.FieldDescription

func decodeColumns(m message) ([]column, error) {
	var description pgproto3.RowDescription
	err := m.decode(&description)
	return append([]column{}, description.Fields...), err
}

// columnFields writes columns as three short lines: their names, their types,
// and the table and position that each comes from.
func columnFields(columns []column) tree.Node {
	if columns == nil {
		return tree.Obj()
	}
	names, types := make([]tree.Node, len(columns)), make([]tree.Node, len(columns))
	var origins []byte
	fromTable := false
	for i, c := range columns {
		t := typeOf(c.DataTypeOID)
		spelled := t.name
		if c.TypeModifier != -1 || c.DataTypeSize != t.size {
			spelled = fmt.Sprintf("%s/%d/%d", t.name, c.TypeModifier, c.DataTypeSize)
		}
		names[i], types[i] = tree.Str(string(c.Name)), tree.Str(spelled)
		origins = fmt.Appendf(origins, " %d:%d", c.TableOID, c.TableAttributeNumber)
		fromTable = fromTable || c.TableOID != 0
	}
	fields := tree.Obj(tree.Arr(names...).As("columns"), list("types", types))
	if fromTable {
		return fields.With(field("origins", string(origins[1:])))
	}
	return fields
}

// columnsOf reverses columnFields. It is nil for a statement that returns no rows.
func columnsOf(result tree.Node) []column {
	names, types, origins := result.Get("columns"), result.Get("types").Kids, strings.Fields(result.Get("origins").Text)
	if !names.Exists() {
		return nil
	}
	columns := make([]column, len(names.Kids))
	for i, name := range names.Kids {
		t, details := typeNamed("text"), ""
		if i < len(types) {
			var typeName string
			typeName, details, _ = strings.Cut(types[i].Text, "/")
			t = typeNamed(typeName)
		}
		c := column{Name: []byte(strings.ReplaceAll(name.Text, "\x00", "")), DataTypeOID: t.oid, DataTypeSize: t.size, TypeModifier: -1}
		if modifier, size, ok := cutNumbers(details, "/"); ok {
			c.TypeModifier, c.DataTypeSize = int32(modifier), int16(size)
		}
		if i < len(origins) {
			table, position, _ := cutNumbers(origins[i], ":")
			c.TableOID, c.TableAttributeNumber = uint32(table), uint16(position)
		}
		columns[i] = c
	}
	return columns
}

func cutNumbers(text, separator string) (int64, int64, bool) {
	a, b, ok := strings.Cut(text, separator)
	if !ok {
		return 0, 0, false
	}
	return tree.Num(a).Int(), tree.Num(b).Int(), true
}

// rowCodec converts the rows of one result.
type rowCodec struct {
	types   []*dataType
	formats formats
}

func newRowCodec(columns []column, formats formats) rowCodec {
	c := rowCodec{formats: formats}
	for _, column := range columns {
		c.types = append(c.types, typeOf(column.DataTypeOID))
	}
	return c
}

func (c rowCodec) typeAt(i int) *dataType {
	if i < len(c.types) {
		return c.types[i]
	}
	return typeOf(0)
}

// cutRow splits off a count and that many values, as DataRow and binary COPY write them.
func cutRow(b []byte, decode func(i int, value []byte) tree.Node) (row tree.Node, rest []byte, ok bool) {
	if len(b) < 2 || int(binary.BigEndian.Uint16(b)) > len(b)/4 {
		return row, nil, false
	}
	values := make([]tree.Node, binary.BigEndian.Uint16(b))
	rest = b[2:]
	for i := range values {
		var value []byte
		if value, rest, ok = cutValue(rest); !ok {
			return row, nil, false
		}
		values[i] = decode(i, value)
	}
	return tree.Arr(values...), rest, true
}

func (c rowCodec) decode(body []byte) (tree.Node, error) {
	row, rest, ok := cutRow(body, func(i int, value []byte) tree.Node { return c.typeAt(i).decodeValue(value, c.formats.binary(i)) })
	if !ok || len(rest) > 0 {
		return row, errMalformed
	}
	return row, nil
}

func (c rowCodec) encode(b []byte, row tree.Node) ([]byte, error) {
	if len(c.types) > 0 && len(row.Kids) != len(c.types) {
		return nil, errors.New("a PostgreSQL mock has a row with more or fewer values than columns")
	}
	b = binary.BigEndian.AppendUint16(b, uint16(len(row.Kids)))
	for i, value := range row.Kids {
		var ok bool
		if b, ok = c.typeAt(i).appendValue(b, value, c.formats.binary(i)); !ok {
			return nil, fmt.Errorf("column %d of a PostgreSQL mock holds a value that cannot be sent as %s in the format that the app asked for", i+1, c.typeAt(i).name)
		}
	}
	return b, nil
}
