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
		inColumn          string   // of the open IN or ANY list
		cases             []string // for each open CASE, the column that its result is for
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
		switch {
		case t.Is(")", "select"):
			inColumn = ""
		case t.Is("in"):
			inColumn = columnAtEnd(before)
		case t.Is("any", "all"):
			inColumn = comparedColumn(before)
		case t.Is("case"):
			cases = append(cases, comparedColumn(before))
		case t.Is("end") && len(cases) > 0:
			cases = cases[:len(cases)-1]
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
		v.Column, v.Table, v.Into, v.Position = cmp.Or(inColumn, columnAfter(s.Tokens[i+1:])), written, into, rows.position
		if len(cases) > 0 && before.At(i-1).Is("then", "else") {
			v.Column = cases[len(cases)-1]
		} else if compared := comparedColumn(before); compared != "" {
			v.Column = compared
		}
		if before.At(i-1).Is("=") && before.At(i-3).Is(".") {
			v.Qualifier = before.At(i - 4).Name()
		}
		values = append(values, v)
	}
	return values
}

// rowReader follows, token by token, "table (columns) VALUES (…), (…)", "table (columns) SELECT …" and "(columns) = (…)".
type rowReader struct {
	into            *Table // nil outside the rows
	depth, position int
	selected        bool // the row has no brackets
}

// next takes the token at i, and returns the table if that token is an item of a row, or the first argument of one.
func (r *rowReader) next(tokens Tokens, i int) *Table {
	t := tokens[i]
	if r.into == nil {
		switch opens, listed := tokens.At(i+1).Is("("), tokens.At(i-1).Is(")"); {
		case i > 0 && t.Is("values", "value") && opens: // a column may be called value
			if tokens.At(i - 3).Is("overriding") { // SYSTEM VALUE
				i -= 3
			}
			*r = rowReader{into: tableAtEnd(tokens[:i])}
		case t.Is("=") && listed && opens && !tokens.At(i+2).Is("select"):
			*r = rowReader{into: tableAtEnd(tokens[:i])}
		case t.Is("select") && listed && tokens[0].Is("insert", "replace"):
			*r = rowReader{into: tableAtEnd(tokens[:i]), depth: 1, selected: true}
		}
		return nil
	}
	switch r.depth += t.nesting(); {
	case r.selected && r.depth == 1 && t.Is("from", "where", "union", "on", "returning"):
		r.into = nil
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

// comparedColumn is the column in "column =" or "column = function(" at the end of tokens, or with <>, != or LIKE for =.
// The password of an account counts as a column of that name.
func comparedColumn(tokens Tokens) string {
	last := len(tokens) - 1
	if last > 1 && tokens[0].Is("create", "alter", "grant") && (tokens[last].Is("password") || tokens[last-1:].StartsWith("identified", "by")) {
		return "password"
	}
	if last > 1 && tokens[last].Is("(") && tokens[last-1].Kind == Word {
		last -= 2
	}
	switch operator, before := tokens.At(last), tokens.At(last-1); {
	case operator.Is("=") && before.Is("!"), operator.Is(">") && before.Is("<"), operator.Is("like", "ilike") && before.Is("not"):
		return columnAtEnd(tokens[:last-1])
	case operator.Is("=", "like", "ilike"):
		return columnAtEnd(tokens[:last])
	}
	return ""
}

// columnAfter is the column in "= column" or "= t.column" at the start of tokens.
func columnAfter(tokens Tokens) string {
	if !tokens.StartsWith("=") || tokens.At(1).Kind == String {
		return ""
	}
	column, _ := tableName(tokens[1:])
	return column
}

// columnAtEnd is the name that tokens end in, less a cast such as ::text.
func columnAtEnd(tokens Tokens) string {
	last := len(tokens) - 1
	if last > 2 && tokens[last-2:].StartsWith(":", ":") {
		last -= 3
	}
	return tokens.At(last).Name()
}
