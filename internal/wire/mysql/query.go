package mysql

import (
	"encoding/hex"
	"strings"

	"provenflow/internal/model/sqltext"
)

// parseQuery rewrites strings and comments only if backslashes escape, as the tokens assume.
func parseQuery(sql string, backslashes bool) *sqltext.Query {
	if backslashes {
		sql = dialect.Rewrite(dialect.WithoutComments(sql), asHexIfBinary)
	}
	q := dialect.Query(sql)
	// What these comments hold is executed.
	if len(q.Commands) == 0 || strings.Contains(sql, "/*!") || strings.Contains(sql, "/*M!") {
		q.Commands = []sqltext.Command{{Kind: sqltext.Other}}
	}
	return q
}

// asHexIfBinary writes a binary id that a driver has put into the text as x'…'.
func asHexIfBinary(t sqltext.Token) string {
	if t.Kind == sqltext.String && t.Text[0] == '\'' && len(t.Text) <= 2*maxHex+2 {
		if value := t.Unquote(); isShortBinary(value) {
			return " x'" + hex.EncodeToString([]byte(value)) + "'"
		}
	}
	return t.Text
}

func (c *command) placeholders() (n int) {
	for t := range dialect.Tokens(c.SQL) {
		if t.Text == "?" {
			n++
		}
	}
	return n
}
