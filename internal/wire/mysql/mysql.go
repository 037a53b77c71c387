// Package mysql records and replays the client/server protocol of MySQL and MariaDB.
//
// A call is one executed statement, as text, whatever formats and capabilities
// carried it. The recorder and the replayer walk the app's commands through the
// same session, so both make the same request of each.
package mysql

import (
	"strconv"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// Protocol is the 4.1 protocol, which every server since has spoken.
var Protocol = &wire.Protocol{
	Protocol: call.Protocol{
		Name:       "MySQL",
		Key:        func(request tree.Node) string { return title(request, dialect.Normal) },
		Label:      func(request tree.Node) string { return title(request, dialect.Label) },
		Align:      align,
		CheckReply: checkReply,
		SQL:        &dialect,
		Stores:     true,
	},
	Greets: greets,
	Record: record,
	Replay: replay,
	Blank:  blank,
}

var dialect = sqltext.MySQL

// greets knows a greeting by its version, and a refusal by being one whole packet.
func greets(first []byte) bool {
	if len(first) < 8 || first[2] != 0 || first[3] != 0 {
		return false
	}
	size := int(first[0]) | int(first[1])<<8
	return first[4] == protocolVersion && first[5] >= '0' && first[5] <= '9' || first[4] == errHeader && size == len(first)-4
}

func title(request tree.Node, shape func(string) string) string {
	if sql := request.Get("sql"); sql.Exists() {
		return shape(sql.Text)
	}
	return request.Get("command").Text
}

func text(key, value string) tree.Node { return tree.Str(value).OmitEmpty().As(key) }

func number(key string, n uint64) tree.Node {
	if n == 0 {
		return tree.Node{}
	}
	return tree.Num(strconv.FormatUint(n, 10)).As(key)
}

// unsigned reads what number wrote.
func unsigned(object tree.Node, key string) uint64 {
	n, _ := strconv.ParseUint(object.Get(key).Text, 10, 64)
	return n
}
