package mysql

import (
	"fmt"
	"strings"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// The first byte of a command.
const (
	comQuit            = 0x01
	comInitDB          = 0x02
	comQuery           = 0x03
	comPing            = 0x0e
	comChangeUser      = 0x11
	comPrepare         = 0x16
	comExecute         = 0x17
	comLongData        = 0x18
	comClose           = 0x19
	comResetStatement  = 0x1a
	comSetOption       = 0x1b
	comFetch           = 0x1c
	comResetConnection = 0x1f
	comBulkExecute     = 0xfa
)

// lastPrepared is the id by which MariaDB's drivers execute a statement whose id has not come back yet.
const lastPrepared = 1<<32 - 1

// command is a packet of the app's that the server replies to.
type command struct {
	code byte
	*sqltext.Query
	name     string     // of one that holds no SQL
	prepared *statement // nil if it names none, or one that does not exist
	values   []tree.Node
	user     *string // as whom it logs in again
}

// statement is a prepared statement.
type statement struct {
	*sqltext.Query
	params  int
	types   []valueType // which an execution may leave out, if they have not changed
	names   []string    // of the attributes, which follow the parameters
	long    map[int][]byte
	columns []tree.Node // the latest that were sent
}

func (c *command) binary() bool {
	return c.code == comExecute || c.code == comBulkExecute || c.code == comFetch
}

// unprepared reports whether c uses a statement that could not be prepared. That failure was the call.
func (c *command) unprepared() bool { return c.binary() && c.prepared == nil }

// decode returns nil for a packet that gets no reply.
func (s *session) decode(p []byte) (*command, error) {
	f := &fields{rest: p}
	c := &command{code: byte(f.uint(1))}
	named := func(name string, kind sqltext.Kind, subject string) {
		c.name, c.Query = name, &sqltext.Query{Commands: []sqltext.Command{{Kind: kind, Subject: subject}}}
	}
	switch c.code {
	case comQuit:
		return nil, nil
	case comQuery, comPrepare:
		if c.code == comQuery && s.caps.has(capAttributes) {
			count, _ := f.length(), f.length()
			c.values = new(statement).bind(f, count, true)
		}
		c.Query = parseQuery(string(f.rest), s.status&statusNoBackslashes == 0)
	case comInitDB:
		c.Query = parseQuery("USE `"+strings.ReplaceAll(string(f.rest), "`", "``")+"`", false)
	case comPing, comSetOption:
		named("ping", sqltext.Ping, "")
	case comResetConnection:
		named("reset connection", sqltext.Reset, s.database)
	case comChangeUser:
		c.user = new(f.terminated())
		f.take(f.uint(1))
		named("change user", sqltext.Reset, f.terminated())
	case comExecute, comBulkExecute, comFetch, comLongData, comClose, comResetStatement:
		named("ping", sqltext.Ping, "")
		s.useStatement(c, f)
		if c.code == comLongData || c.code == comClose {
			return nil, f.err
		}
	default:
		return nil, fmt.Errorf("MySQL's command %#02x is not supported", c.code)
	}
	return c, f.err
}

func (s *session) useStatement(c *command, f *fields) {
	id := f.uint(4)
	st := s.statements[id]
	if st == nil {
		return
	}
	switch c.code {
	case comClose:
		delete(s.statements, id)
	case comResetStatement:
		clear(st.long)
	case comLongData:
		i := int(f.uint(2))
		st.long[i] = append(st.long[i], f.rest...)
		if len(st.long[i]) > wire.MaxMessage {
			f.err = errTooLarge
		}
	case comFetch:
		c.values = []tree.Node{tree.Int(int64(f.uint(4))).As("fetch")}
	case comBulkExecute:
		c.values = st.bindBatch(f)
	case comExecute:
		const cursor, countFollows = 0x01, 0x08
		flags, _, count := f.uint(1), f.uint(4), uint64(st.params)
		if s.caps.has(capAttributes) && (count > 0 || flags&countFollows != 0) && f.more() {
			count = f.length()
		}
		c.values = append(st.bind(f, count, s.caps.has(capAttributes)), tree.Boolean(flags&cursor != 0).OmitEmpty().As("cursor"))
		clear(st.long)
	}
	if c.binary() {
		c.name, c.Query, c.prepared = "", st.Query, st
	}
}

func (st *statement) readTypes(f *fields, count uint64, named bool) {
	st.types, st.names = nil, make([]string, count)
	for i := range count {
		// Three decimals keep a time's form when its fraction is zero, and claim no more precision than it has.
		st.types = append(st.types, valueType{typeNames[f.uint(1)], f.uint(1)&0x80 != 0, 3})
		if named {
			st.names[i] = f.counted()
		}
	}
}

// bind reads one execution's parameters and query attributes.
func (st *statement) bind(f *fields, count uint64, named bool) []tree.Node {
	const maxCount = 1 << 17
	if count == 0 {
		return nil
	}
	nulls := f.take((count + 7) / 8)
	if f.uint(1) == 1 && count <= maxCount {
		st.readTypes(f, count, named)
	}
	if uint64(len(st.types)) != count {
		f.err = errMalformed
		return nil
	}
	var params, attributes []tree.Node
	for i, t := range st.types {
		value := tree.Nil()
		if long, sent := st.long[i]; sent {
			value = decodeBytes(string(long))
		} else if !isSet(nulls, i) {
			value = t.decodeBinary(f)
		}
		if i < st.params {
			params = append(params, value)
		} else {
			attributes = append(attributes, value.As(st.names[i]))
		}
	}
	return []tree.Node{tree.Arr(params...).OmitEmpty().As("params"), tree.Obj(attributes...).OmitEmpty().As("attributes")}
}

// bindBatch reads the rows of parameters that MariaDB takes in one command.
func (st *statement) bindBatch(f *fields) []tree.Node {
	const typesFollow, valueFollows, isNull = 0x80, 0, 1
	if f.uint(2)&typesFollow != 0 {
		st.readTypes(f, uint64(st.params), false)
	}
	var batch []tree.Node
	for f.more() && len(st.types) > 0 {
		row := make([]tree.Node, len(st.types))
		for i, t := range st.types {
			switch indicator := f.uint(1); indicator {
			case valueFollows:
				row[i] = t.decodeBinary(f)
			case isNull:
				row[i] = tree.Nil()
			default:
				row[i] = tree.Obj(number("indicator", indicator))
			}
		}
		batch = append(batch, tree.Arr(row...))
	}
	return []tree.Node{tree.Arr(batch...).As("batch")}
}

// readFile collects what the app sends for LOAD DATA LOCAL, and makes it part of the call.
func (c *command) readFile(next func() ([]byte, error)) error {
	var file []byte
	for {
		p, err := next()
		if err != nil {
			return err
		}
		if len(p) == 0 {
			c.values = append(c.values, tree.Str(string(file)).As("file"))
			return nil
		}
		file = append(file, p...)
		if len(file) > wire.MaxMessage {
			return errTooLarge
		}
	}
}
