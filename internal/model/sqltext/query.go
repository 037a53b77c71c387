package sqltext

import (
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
)

// Query is a text that an app sent to its server, as it is stored.
type Query struct {
	SQL      string
	Masked   bool // it held a password
	Commands []Command
}

// Command is what one statement of a query means to the connection's session.
type Command struct {
	Kind Kind // Other for the app's own work, which takes in every Select and Write
	// Subject is the modes of a Begin, the database of a Use, the channel of a Listen or an Unlisten, the file
	// of a LoadFile, what a Reset resets, SelectsOne for that Ping, or "hold" for a cursor WITH HOLD.
	Subject  string
	Settings []Setting // of a Set
	Name     Token     // of a savepoint
	// Start is the first few tokens. A session looks no further, and a bulk INSERT has very many.
	Start Tokens
}

// Setting is a setting of the session with its new value.
type Setting struct{ Name, Value string }

// Query masks the passwords in sql, and classifies its statements.
func (d Dialect) Query(sql string) *Query {
	q := &Query{SQL: d.MaskPasswords(sql, sensitive.Masked)}
	q.Masked = q.SQL != sql
	for _, s := range d.Parse(q.SQL) {
		var c Command
		switch {
		case s.Kind == Savepoint, s.Kind == Release, s.Kind == RollbackTo:
			c = Command{Kind: s.Kind, Name: s.Tokens[len(s.Tokens)-1]}
		case d.mysqlGrammar:
			c = mysqlCommand(s)
		default:
			c = postgresCommand(s)
		}
		c.Start = slices.Clone(s.Tokens[:min(len(s.Tokens), 8)])
		q.Commands = append(q.Commands, c)
	}
	return q
}

// Has reports whether any statement is of one of these kinds.
func (q *Query) Has(kinds ...Kind) bool {
	return slices.ContainsFunc(q.Commands, func(c Command) bool { return slices.Contains(kinds, c.Kind) })
}

// Only reports whether every statement is of one of these kinds.
func (q *Query) Only(kinds ...Kind) bool {
	return !slices.ContainsFunc(q.Commands, func(c Command) bool { return !slices.Contains(kinds, c.Kind) })
}

// Renamed returns the text with one token of each command replaced, unless rename gives no name for it.
func (q *Query) Renamed(rename func(Command) (old Token, name string)) string {
	var out strings.Builder
	copied := 0
	for _, c := range q.Commands {
		if old, name := rename(c); name != "" {
			out.WriteString(q.SQL[copied:old.At] + name)
			copied = old.At + len(old.Text)
		}
	}
	return out.String() + q.SQL[copied:]
}
