package sqltext

import (
	"cmp"
	"strconv"
)

// Value is a literal or a parameter of a statement, with what the statement says of it.
type Value struct {
	Token
	Param     int    // its index among the parameters, or -1 for a literal
	Column    string // that it is compared with or assigned to
	Qualifier string // the t of "t.column ="
	Table     string // that the write around it changes
	// Into is set for an item of a row after VALUES, which is at that Position in its row.
	Into     *Table
	Position int
}

// Values returns the literals and parameters of a statement, in order.
func (s Statement) Values() (values []Value) {
	var (
		rows              rowReader
		inColumn          string // of the open IN list
		written           string
		depth, writeDepth int
	)
	writes, unnumbered := s.writes, s.firstParam
	for i, t := range s.Tokens {
		before := s.Tokens[:i]
		if depth += t.nesting(); depth < writeDepth {
			written = ""
		}
		for ; len(writes) > 0 && writes[0].at == t.At; writes = writes[1:] {
			written, writeDepth = writes[0].Table, depth
		}
		if t.Is(")", "select") {
			inColumn = ""
		} else if t.Is("in") {
			inColumn = columnAtEnd(before)
		}
		into := rows.next(s.Tokens, i)
		v := Value{Token: t, Param: -1}
		switch {
		case t.Text == "?":
			v.Param, unnumbered = unnumbered, unnumbered+1
		case t.Kind == Parameter:
			if n, err := strconv.Atoi(t.Text[1:]); err == nil {
				v.Param = n - 1
			}
		case t.Kind != String && t.Kind != Number:
			continue
		}
		v.Column, v.Table, v.Into, v.Position = cmp.Or(comparedColumn(before), inColumn), written, into, rows.position
		if before.At(i-1).Is("=") && before.At(i-3).Is(".") {
			v.Qualifier = before.At(i - 4).Name()
		}
		values = append(values, v)
	}
	return values
}

// rowReader follows "table (columns) VALUES (…), (…)" token by token.
type rowReader struct {
	into            *Table // nil outside the rows
	depth, position int
}

// next takes the token at i, and returns the table if that token is an item of a row, or the first argument of one.
func (r *rowReader) next(tokens Tokens, i int) *Table {
	t := tokens[i]
	if r.into == nil {
		if i > 0 && t.Is("values", "value") && tokens.At(i+1).Is("(") { // a column may be called value
			*r = rowReader{into: tableAtEnd(tokens[:i])}
		}
		return nil
	}
	switch r.depth += t.nesting(); {
	case t.Is(",") && r.depth == 0:
		r.position = 0
	case t.Is(",") && r.depth == 1:
		r.position++
	case r.depth < 0, r.depth == 0 && !t.Is(")"):
		r.into = nil
	case r.depth == 1, r.depth == 2 && tokens[i-1].Is("(") && !tokens[i-2].Is("gen_salt"): // whose argument names an algorithm
		return r.into
	}
	return nil
}

// comparedColumn is the column in "column =" or "column = function(" at the end of tokens.
// The password of an account counts as a column of that name.
func comparedColumn(tokens Tokens) string {
	last := len(tokens) - 1
	if last > 1 && tokens[0].Is("create", "alter", "grant") && (tokens[last].Is("password") || tokens[last-1:].StartsWith("identified", "by")) {
		return "password"
	}
	if last > 1 && tokens[last].Is("(") && tokens[last-1].Kind == Word {
		last -= 2
	}
	if tokens.At(last).Is("=") {
		return columnAtEnd(tokens[:last])
	}
	return ""
}

// columnAtEnd is the name that tokens end in, less a cast such as ::text.
func columnAtEnd(tokens Tokens) string {
	last := len(tokens) - 1
	if last > 2 && tokens[last-2:].StartsWith(":", ":") {
		last -= 3
	}
	return tokens.At(last).Name()
}
