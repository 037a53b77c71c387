package secret

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// operand is a literal or a parameter of SQL, and the column that it is for.
type operand struct {
	sqltext.Token
	column field
	table  sensitive.Table
	param  int // -1 for a literal
	value  string
}

// statement walks the literals of SQL, and returns the column of each parameter that has one.
func (w walker) statement(dialect sqltext.Dialect, sql []byte, params []tree.Node) map[int]field {
	operands, columns := w.operands(dialect, string(sql), params), map[int]field{}
	s := w.onlySetting(operands)
	for _, o := range operands {
		f := o.table.Column(o.column.Name, s.next(w, o.column, o.value))
		if o.param >= 0 {
			if f.Tells() || f.Personal {
				columns[o.param] = f
			}
		} else if o.Kind == sqltext.Number {
			w.number(f, sql[o.At:o.At+len(o.Text)])
		} else if open := strings.IndexAny(o.Text, `'"`) + 1; open > 0 && open < len(o.Text) {
			escapes := "'"
			if open > 1 || dialect == sqltext.MySQL {
				escapes += backslash
			}
			unescaped(sql[o.At+open:o.At+len(o.Text)-1], escapes, func(value []byte) { w.value(f, value, 0) })
		}
	}
	return columns
}

func (w walker) operands(dialect sqltext.Dialect, sql string, params []tree.Node) (operands []operand) {
	unnumbered := 0
	for _, tokens := range dialect.Statements(sql) {
		w.noteTable(tokens)
		inserted, in, table := w.insertedFields(tokens), "", tableOf(tokens)
		for i, t := range tokens {
			if t.Is(")", "SELECT") {
				in = ""
			} else if t.Is("IN") {
				in = columnAtEnd(tokens[:i])
			}
			if t.Kind != sqltext.String && t.Kind != sqltext.Number && t.Kind != sqltext.Parameter && t.Text != "?" {
				continue
			}
			o := operand{t, cmp.Or(inserted[i], w.field(cmp.Or(comparedColumn(tokens[:i]), in))), table, -1, t.Name()}
			if i > 3 && tokens[i-1].Is("=") && tokens[i-3].Is(".") { // table.column =
				o.table = cmp.Or(sensitive.TableOf(tokens[i-4].Name()), table)
			}
			if n, err := strconv.Atoi(strings.TrimPrefix(t.Text, "$")); err == nil && t.Kind == sqltext.Parameter {
				o.param = n - 1
			} else if t.Text == "?" {
				o.param, unnumbered = unnumbered, unnumbered+1
			}
			if o.param >= 0 && o.param < len(params) {
				o.value = params[o.param].Text
			}
			operands = append(operands, o)
		}
	}
	return operands
}

// answering is the walker for the rows that answer a query.
func (w walker) answering(dialect sqltext.Dialect, sql string, params []tree.Node) walker {
	for _, tokens := range dialect.Statements(sql) {
		if w.table = cmp.Or(w.table, tableOf(tokens)); slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return sensitive.IsValueName(lastWord(strings.Trim(t.Text, "`\""))) }) {
			w.asked = w.onlySetting(w.operands(dialect, sql, params))
			break
		}
	}
	return w
}

// tableOf is the table that a statement is about: the first that it names among the fewest brackets.
func tableOf(tokens []sqltext.Token) sensitive.Table {
	name, depth, least := "", 0, len(tokens)
	for i := 0; i+1 < len(tokens) && least > 0; i++ {
		switch t := tokens[i]; {
		case t.Is("("):
			depth++
		case t.Is(")"):
			depth--
		case depth < least && t.Is("FROM", "INTO", "UPDATE", "COPY") && !tokens[i+1].Is("("):
			for i++; i+2 < len(tokens) && tokens[i+1].Is("."); { // after its schema
				i += 2
			}
			name, least = tokens[i].Name(), depth
		}
	}
	return sensitive.TableOf(name)
}

// comparedColumn is the column in "column =" or "column = function(" at the end of tokens.
func comparedColumn(tokens []sqltext.Token) string {
	if n := len(tokens); n > 2 && tokens[0].Is("CREATE", "ALTER", "GRANT") && (tokens[n-1].Is("PASSWORD") || tokens[n-1].Is("BY") && tokens[n-2].Is("IDENTIFIED")) {
		return "password"
	}
	if n := len(tokens); n > 2 && tokens[n-1].Is("(") && tokens[n-2].Kind == sqltext.Word {
		tokens = tokens[:n-2]
	}
	if n := len(tokens); n > 1 && tokens[n-1].Is("=") {
		return columnAtEnd(tokens[:n-1])
	}
	return ""
}

// columnAtEnd is the name that tokens end in, less a cast such as ::text.
func columnAtEnd(tokens []sqltext.Token) string {
	last := len(tokens) - 1
	if last > 2 && tokens[last-1].Is(":") && tokens[last-2].Is(":") {
		last -= 3
	}
	if last < 0 {
		return ""
	}
	return tokens[last].Name()
}

// insertedFields gives the column of each item of "table (columns) VALUES (…), (…)", by token.
func (w walker) insertedFields(tokens []sqltext.Token) map[int]field {
	values := 1
	for values+1 < len(tokens) && !(tokens[values].Is("VALUES", "VALUE") && tokens[values+1].Is("(")) { // a column may be called value
		values++
	}
	if values+1 >= len(tokens) {
		return nil
	}
	fieldAt := w.columnsAtEnd(tokens[:values])
	byToken, depth, column := map[int]field{}, 0, 0
	for i := values + 1; i < len(tokens); i++ {
		switch t := tokens[i]; {
		case t.Is("("):
			depth++
		case t.Is(")"):
			depth--
		case t.Is(",") && depth == 0:
			column = 0
		case t.Is(",") && depth == 1:
			column++
		case depth == 0:
			return byToken
		case depth == 1 || depth == 2 && tokens[i-1].Is("(") && !tokens[i-2].Is("gen_salt"):
			byToken[i] = fieldAt(column)
		}
	}
	return byToken
}

// columnsAtEnd names by position the columns of the "table (columns)" or "table" that tokens end in.
// Without a list they are as the table was created, or else only its name tells of them.
func (w walker) columnsAtEnd(tokens []sqltext.Token) func(column int) field {
	last := len(tokens) - 1
	table := w.field(tokens[last].Name())
	columns := w.tables[table.Name]
	if tokens[last].Is(")") {
		for i := last - 1; i >= 0 && !tokens[i].Is("("); i-- {
			if !tokens[i].Is(",") {
				columns = append(columns, tokens[i].Name())
			}
		}
		slices.Reverse(columns)
	}
	return func(column int) field {
		if column < len(columns) {
			return w.field(columns[column])
		}
		return sensitive.As(table.Name, min(table.Kind, sensitive.Doubtful))
	}
}

// noteTable remembers the columns of a CREATE TABLE.
func (w walker) noteTable(tokens []sqltext.Token) {
	if !tokens[0].Is("CREATE") {
		return
	}
	open := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is("(") })
	if open < 0 || !slices.ContainsFunc(tokens[:open], func(t sqltext.Token) bool { return t.Is("TABLE") }) {
		return
	}
	var columns []string
	for i, depth := open+1, 1; i < len(tokens) && depth > 0; i++ {
		switch t := tokens[i]; {
		case t.Is("("):
			depth++
		case t.Is(")"):
			depth--
		case depth == 1 && tokens[i-1].Is("(", ",") && !t.Is("CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK"):
			columns = append(columns, t.Name())
		}
	}
	w.tables[tokens[open-1].Name()] = slices.Clip(columns)
}

// copied walks the rows of a COPY: lines of text or CSV, or lists of binary values.
func (w walker) copied(sql string, rows tree.Node) tree.Node {
	tokens := slices.Concat(sqltext.Postgres.Statements(sql)...)
	index := func(words ...string) int {
		return slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is(words...) || t.Is("'"+words[0]+"'") })
	}
	stream, hasHeader := index("STDIN", "STDOUT"), index("HEADER") >= 0
	var cell *regexp.Regexp
	if index("CSV") >= 0 {
		cell = csvCells[',']
	}
	if stream < 2 {
		return w.node(field{}, rows)
	}
	fieldAt := w.copiedFields(tokens[:stream-1])
	return withKids(rows, func(i int, row tree.Node) tree.Node {
		if row.Kind == tree.List {
			return w.list(row, fieldAt)
		}
		if i > 0 || !hasHeader {
			row.Text = edited(row.Text, func(line []byte) { w.cells(bytes.TrimRight(line, "\r\n"), cell, fieldAt) })
		}
		return row
	})
}

// copiedFields names by position the columns of "COPY table (columns)".
func (w walker) copiedFields(tokens []sqltext.Token) func(column int) field {
	fieldAt, table := w.columnsAtEnd(tokens), tableOf(tokens)
	return func(column int) field {
		f := fieldAt(column)
		return table.Column(f.Name, f)
	}
}
