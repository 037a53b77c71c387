// Package postgres records and replays PostgreSQL's wire protocol.
//
// A call is one executed statement, as text, whatever protocol and formats
// carried it. The recorder and the replayer both walk the app's messages in
// order, and keep the same session state, so both make the same request of it.
package postgres

import (
	"encoding/binary"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// Protocol is PostgreSQL's frontend/backend protocol, version 3.
var Protocol = &wire.Protocol{
	Protocol: call.Protocol{
		Name:       "Postgres",
		Key:        func(request tree.Node) string { return name(request, dialect.Normal) },
		Label:      func(request tree.Node) string { return name(request, dialect.Label) },
		Align:      align,
		CheckReply: checkReply,
		Incidental: []string{"origins"}, // table numbers
		Renumber:   renumber,
		SQL:        &dialect,
		Stores:     true,
	},
	Opens:  opens,
	Record: record,
	Replay: replay,
	Blank:  blank,
}

var dialect = sqltext.Postgres

func opens(first []byte) bool {
	if len(first) < 8 {
		return false
	}
	size, code := binary.BigEndian.Uint32(first), binary.BigEndian.Uint32(first[4:])
	return size >= 8 && size <= maxOpening && (code>>16 == 3 || code >= cancelRequest && code <= gssRequest)
}

// name says what a request does. Its first field tells what kind it is.
func name(request tree.Node, shape func(string) string) string {
	switch sql := request.Get("sql"); {
	case request.Get("copy").Exists():
		return shape(sql.Text) + " (with rows)"
	case request.Get("prepare").Exists():
		return shape(sql.Text) + " (being prepared)"
	case sql.Exists():
		return shape(sql.Text)
	case request.Get("describe").Exists():
		return "describe " + shape(request.Get("describe").Text)
	case len(request.Kids) > 0:
		return request.Kids[0].Key
	}
	return ""
}

// field returns a string field that is left out when empty.
func field(key, text string) tree.Node { return tree.Str(text).OmitEmpty().As(key) }

// flag returns a field that is left out when false.
func flag(key string, set bool) tree.Node { return tree.Boolean(set).OmitEmpty().As(key) }

// count returns a field that is left out when zero.
func count(key string, n int) tree.Node {
	if n == 0 {
		return tree.Node{}
	}
	return tree.Int(int64(n)).As(key)
}

// list returns a field that is left out when empty.
func list(key string, items []tree.Node) tree.Node { return tree.Arr(items...).OmitEmpty().As(key) }
