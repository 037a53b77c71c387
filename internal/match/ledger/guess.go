package ledger

import (
	"slices"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// A write that has no mock fails its test. The gate still tells the app that it has worked, so that one new migration does not stop every test.

// guess returns nil if the call needs a real reply.
func (l *Ledger) guess(c *call.Call, m *Miss, same *entry) *call.Call {
	if l.mode != Checking || c.Guess == nil {
		return nil
	}
	var like *call.Call
	replaces := m.Instead() && l.protocols.SameTopic(m.Nearest, c)
	if replaces {
		like = m.Nearest
	} else if same != nil {
		like = same.mock
	}
	guessed := c.Guess(like)
	switch {
	case guessed == nil || guessed.Role == call.Plumbing:
	case replaces:
		l.follow(c, m.nearest)
		l.connections.used(c.Connection, m.nearest)
	default:
		if l.follow(c, nil); l.transactions[c.Connection] != nil {
			l.transactions[c.Connection].isNew = true
		}
		if l.current != nil && l.current.IsStartup {
			l.guessed = append(l.guessed, guessed)
		}
	}
	return guessed
}

// amend returns an entry's mock. At start-up, a read then shows the guessed writes to its one table: an app that has migrated reads its version back.
func (l *Ledger) amend(e *entry) *call.Call {
	dialect := l.protocols.Of(e.mock).SQL
	if len(l.guessed) == 0 || !e.account.IsStartup || dialect == nil || l.kind(e) != call.Read {
		return e.mock
	}
	read := dialect.Parse(l.protocols.SQL(e.mock))[0]
	tables, reply := read.Reads(), e.mock.Reply
	emptied := false
	for _, write := range l.guessed {
		for _, s := range dialect.Parse(l.protocols.SQL(write)) {
			if len(tables) != 1 || s.Kind != sqltext.Write || s.MainTable() != tables[0].Table || !sameDestination(e.mock, write) {
				continue
			}
			if len(s.Values()) == 0 {
				emptied = s.Verb == "TRUNCATE" || s.Verb == "DELETE"
			} else if s.Verb == "INSERT" || s.Verb == "UPDATE" {
				reply = withWrite(reply, read, valuesOf(dialect, s, write), emptied || s.Verb == "UPDATE")
			}
		}
	}
	if reply.Equal(e.mock.Reply) {
		return e.mock
	}
	e.amended = new(*e.mock)
	e.amended.Reply = reply
	return e.amended
}

// valuesOf has the first value that a write gives for each column.
func valuesOf(dialect *sqltext.Dialect, s sqltext.Statement, write *call.Call) map[string]string {
	values, params := map[string]string{}, write.Request.Get("params").Kids
	for _, v := range slices.Backward(s.Values()) {
		if _, literal, quoted := dialect.Literal(v.Token); quoted {
			values[v.ColumnName()] = literal
		} else if values[v.ColumnName()] = v.Text; v.Param >= 0 && v.Param < len(params) {
			values[v.ColumnName()] = params[v.Param].Text
		}
	}
	return values
}

// withWrite adds a row to a reply that lists a whole table, or changes the one row of a reply that gives its latest.
func withWrite(reply tree.Node, read sqltext.Statement, values map[string]string, inPlace bool) tree.Node {
	rows, columns := reply.Get("rows").Kids, reply.Get("columns").Kids
	greatest := read.Tokens.Index("max", "(")
	inPlace = inPlace || greatest >= 0 || read.Tokens.Index("limit") >= 0 && read.Tokens.Index("desc") >= 0
	if len(rows) == 0 || inPlace && len(rows) > 1 || !inPlace && read.Tokens.Index("where") >= 0 {
		return reply
	}
	written := false
	row := rows[len(rows)-1].Map(func(i int, cell tree.Node) tree.Node {
		if i >= len(columns) {
			return cell
		}
		name := strings.ToLower(columns[i].Text + columns[i].Get("name").Text)
		if greatest >= 0 && len(columns) == 1 {
			name = read.Tokens.At(greatest + 2).Name()
		}
		if value, ok := values[name]; ok && cell.Kind != tree.Null {
			cell.Text, written = value, true
		}
		return cell
	})
	if inPlace {
		rows = nil
	}
	if !written {
		return reply
	}
	return reply.Set("rows", tree.Arr(append(slices.Clip(rows), row)...))
}
