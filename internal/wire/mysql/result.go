package mysql

import (
	"cmp"
	"slices"

	"provenflow/internal/model/tree"
)

// Server status flags.
const (
	statusInTransaction = 0x0001
	statusAutocommit    = 0x0002
	statusMoreResults   = 0x0008
	statusCursor        = 0x0040
	statusNoBackslashes = 0x0200
	statusOutParameters = 0x1000
	statusReadOnly      = 0x2000
	statusTracked       = 0x4000
	// statusLasting are those that tell of the session, not of one statement.
	statusLasting = statusInTransaction | statusAutocommit | statusNoBackslashes | statusReadOnly
)

// results lists a reply's results. One alone is the reply itself.
func results(reply tree.Node) []tree.Node {
	if several := reply.Get("results").Kids; len(several) > 0 {
		return several
	}
	return []tree.Node{reply}
}

func failed(reply tree.Node) bool {
	all := results(reply)
	return all[len(all)-1].Get("error").Exists()
}

func decodeError(f *fields) tree.Node {
	code, state := f.uint(2), ""
	if f.skip('#') {
		state = string(f.take(5))
	}
	return tree.Obj(number("code", code), text("state", state), text("message", string(f.rest))).As("error")
}

func encodeError(e tree.Node) packet {
	p := packet{errHeader}.uint(unsigned(e, "code"), 2)
	if state := e.Get("state").Text; len(state) == 5 {
		p = append(p, "#"+state...)
	}
	return append(p, e.Get("message").Text...)
}

// decodeEnd reads the OK, EOF or error packet that ends a result, and adds to its status.
func (c capabilities) decodeEnd(p []byte, extra uint64) (result tree.Node, status uint64, err error) {
	f := fields{rest: p}
	var affected, id, warnings uint64
	switch header := f.uint(1); {
	case header == errHeader:
		return tree.Obj(decodeError(&f)), 0, f.err
	case header == eofHeader && len(p) == 5:
		warnings, status = f.uint(2), f.uint(2)
	case header == eofHeader || header == okHeader:
		affected, id, status, warnings = f.length(), f.length(), f.uint(2), f.uint(2)
	default:
		return result, 0, errMalformed
	}
	var info, tracked string
	if f.more() {
		info = f.counted()
	}
	if f.more() && c.has(capSessionTrack) {
		tracked = f.counted()
	}
	return tree.Obj(number("affected", affected), number("insert_id", id), number("warnings", warnings), text("info", info),
		tree.Int(int64((status|extra)&^(statusMoreResults|statusTracked))).As("status"), decodeTracked(tracked)), status, f.err
}

func (c capabilities) encodeEnd(header byte, result tree.Node, status uint64) packet {
	if e := result.Get("error"); e.Exists() {
		return encodeError(e)
	}
	if header == eofHeader && !c.has(capDeprecateEOF) {
		return packet{header}.uint(unsigned(result, "warnings"), 2).uint(status, 2)
	}
	var tail packet
	if info, tracked := result.Get("info").Text, result.Get("tracked"); tracked.Exists() && c.has(capSessionTrack) {
		tail, status = tail.counted(info).counted(encodeTracked(tracked)), status|statusTracked
	} else if info != "" {
		tail = tail.counted(info)
	}
	p := packet{header}.length(unsigned(result, "affected")).length(unsigned(result, "insert_id"))
	return append(p.uint(status, 2).uint(unsigned(result, "warnings"), 2), tail...)
}

// The kinds of session change that hold strings: a name and its value, or a name.
const trackedVariable, trackedSchema = 0, 1

// decodeTracked writes each change to the session as a list that starts with its kind.
func decodeTracked(raw string) tree.Node {
	var changes []tree.Node
	for f := (fields{rest: []byte(raw)}); f.more(); {
		kind, data := f.uint(1), fields{rest: f.take(f.length())}
		change := []tree.Node{tree.Int(int64(kind))}
		for kind <= trackedSchema && data.more() {
			change = append(change, tree.Str(data.counted()))
		}
		if data.more() {
			change = append(change, tree.Str(string(data.rest)))
		}
		changes = append(changes, tree.Arr(change...))
	}
	return tree.Arr(changes...).OmitEmpty().As("tracked")
}

func encodeTracked(changes tree.Node) string {
	var p packet
	for _, change := range changes.Kids {
		var kind int64
		var data packet
		for i, part := range change.Kids {
			if i == 0 {
				kind = part.Int()
			} else if kind == trackedVariable || kind == trackedSchema {
				data = data.counted(part.Text)
			} else {
				data = append(data, part.Text...)
			}
		}
		p = append(p, byte(kind)).counted(string(data))
	}
	return string(p)
}

// extendedKeys name MariaDB's extended metadata, by its number.
var extendedKeys = []string{"type_name", "format"}

func (c capabilities) decodeColumn(p []byte) (tree.Node, error) {
	f := fields{rest: p}
	_, database, table, realTable, name, realName := f.counted(), f.counted(), f.counted(), f.counted(), f.counted(), f.counted()
	var more []tree.Node
	if realName != name {
		more = append(more, tree.Str(realName).As("real_name"))
	}
	if realTable != table {
		more = append(more, tree.Str(realTable).As("real_table"))
	}
	if c.has(capExtendedMetadata) {
		for extended := (fields{rest: f.take(f.length())}); extended.more(); {
			if kind, value := extended.uint(1), extended.counted(); kind < uint64(len(extendedKeys)) {
				more = append(more, text(extendedKeys[kind], value))
			}
		}
	}
	_, charset, length, typeName, flags, decimals := f.length(), f.uint(2), f.uint(4), typeNames[f.uint(1)], f.uint(2), f.uint(1)
	if typeName == "" {
		return tree.Node{}, errMalformed
	}
	return tree.Obj(tree.Str(name).As("name"), text("type", typeName), text("table", table), text("database", database),
		number("length", length), number("decimals", decimals), number("charset", charset), number("flags", flags)).With(more...), f.err
}

func (c capabilities) encodeColumn(column tree.Node) packet {
	original := func(key string) string {
		if real := column.Get("real_" + key); real.Exists() {
			return real.Text
		}
		return column.Get(key).Text
	}
	p := packet{}.counted("def").counted(column.Get("database").Text).
		counted(column.Get("table").Text).counted(original("table")).counted(column.Get("name").Text).counted(original("name"))
	if c.has(capExtendedMetadata) {
		var extended packet
		for kind, key := range extendedKeys {
			if value := column.Get(key); value.Exists() {
				extended = append(extended, byte(kind)).counted(value.Text)
			}
		}
		p = p.counted(string(extended))
	}
	const fixedPart = 12
	return p.length(fixedPart).uint(unsigned(column, "charset"), 2).uint(unsigned(column, "length"), 4).
		uint(uint64(slices.Index(typeNames[:], typeOf(column).name)), 1).uint(unsigned(column, "flags"), 2).uint(unsigned(column, "decimals"), 3)
}

func typeOf(column tree.Node) valueType {
	const unsignedFlag = 0x20
	return valueType{cmp.Or(column.Get("type").Text, "var_string"), unsigned(column, "flags")&unsignedFlag != 0, unsigned(column, "decimals")}
}

func typesOf(columns []tree.Node) []valueType {
	types := make([]valueType, len(columns))
	for i, column := range columns {
		types[i] = typeOf(column)
	}
	return types
}
