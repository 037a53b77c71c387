package sqltext

import (
	"strings"

	"provenflow/internal/model/plain"
)

// labelLength is the most bytes of SQL that a label shows.
const labelLength = 120

// Shape returns sql on one line, with ? for each literal and without comments. Descriptions are stored under it.
func (d Dialect) Shape(sql string) string {
	var shape strings.Builder
	shape.Grow(min(len(sql), 1024))
	gap := false
	for t := range d.Tokens(sql) {
		if t.Kind <= Hint {
			gap = shape.Len() > 0
			continue
		}
		if gap {
			shape.WriteByte(' ')
		}
		if gap = false; t.Kind == String || t.Kind == Number {
			t.Text = "?"
		}
		shape.WriteString(t.Text)
	}
	return strings.TrimRight(shape.String(), "; ")
}

// Label returns the start of sql's shape, short enough for a line of evidence.
func (d Dialect) Label(sql string) string {
	return plain.Cut(d.Shape(sql), labelLength)
}

// WithoutComments returns sql without its comments, in which tracers put ids,
// and without white space at either end. Hints stay.
func (d Dialect) WithoutComments(sql string) string {
	if strings.Contains(sql, "--") || strings.Contains(sql, "/*") || strings.Contains(sql, "#") {
		sql = d.Rewrite(sql, func(t Token) string {
			if t.Kind != Comment {
				return t.Text
			}
			if t.At == 0 || isSpace(sql[t.At-1]) {
				return ""
			}
			return " "
		})
	}
	return strings.Trim(sql, " \t\n\v\f\r")
}

// MaskPasswords puts mask in place of each password that a statement gives to
// an account, also inside the body of a DO block or a function.
func (d Dialect) MaskPasswords(sql, mask string) string {
	return d.maskPasswords(sql, mask, false)
}

func (d Dialect) maskPasswords(sql, mask string, inBody bool) string {
	var verb, previous Token
	due := false // the next string is a password
	return d.Rewrite(sql, func(t Token) string {
		if t.Kind <= Hint {
			return t.Text
		}
		if verb.Text == "" || verb.Text == ";" || t.Text == ";" || inBody && t.Is("create", "alter") {
			verb, due = t, false
		}
		before := previous
		previous = t
		switch {
		case !verb.Is("create", "alter", "grant", "do") && !(verb.Is("set") && d.mysqlGrammar):
		case t.Kind != String:
			due = due || t.Is("identified") || verb.Is("set") && t.Is("password")
		case due || before.Is("password"):
			return "'" + mask + "'"
		case t.Text[0] == '$' && !inBody:
			tag := t.Text[:strings.IndexByte(t.Text[1:], '$')+2]
			if body, closed := strings.CutSuffix(t.Text[len(tag):], tag); closed {
				return tag + d.maskPasswords(body, mask, true) + tag
			}
		}
		return t.Text
	})
}

// Rewrite passes each token through change, and copies nothing unless one changes.
func (d Dialect) Rewrite(sql string, change func(Token) string) string {
	var out strings.Builder
	copied := 0
	for t := range d.Tokens(sql) {
		if text := change(t); text != t.Text {
			out.WriteString(sql[copied:t.At])
			out.WriteString(text)
			copied = t.At + len(t.Text)
		}
	}
	if copied == 0 {
		return sql
	}
	return out.String() + sql[copied:]
}

// Title names a text by the verb and the main table of its first statement, as in "SELECT users".
func (d Dialect) Title(sql string) string {
	statements := d.Parse(sql)
	if len(statements) == 0 {
		return ""
	}
	return strings.TrimSpace(statements[0].Verb + " " + statements[0].MainTable())
}
