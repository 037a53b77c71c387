package secret

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// sqlRequest walks a request of a protocol whose calls are SQL.
func (w walker) sqlRequest(dialect sqltext.Dialect, request tree.Node) tree.Node {
	sql := request.Get("sql").Text
	w, statements := w.in(sql), dialect.Parse(sql)
	var params map[int]field
	sql = edited(sql, func(sql []byte) { params = w.literals(dialect, sql, statements, request.Get("params").Kids) })
	param := func(i int) field { return params[i] }
	return request.Map(func(_ int, kid tree.Node) tree.Node {
		switch kid.Key {
		case "sql":
			kid.Text = sql
		case "params":
			return w.list(kid, param)
		case "batch":
			return kid.Map(func(_ int, row tree.Node) tree.Node { return w.list(row, param) })
		case "copy":
			return w.copied(statements, kid)
		case "file":
			return w.node(field{}, kid)
		}
		return kid
	})
}

// sqlReply walks the answer to such a request, whose rows are of the table that it names.
func (w walker) sqlReply(dialect sqltext.Dialect, request, reply tree.Node) tree.Node {
	w.query = request.Get("sql").Text
	statements := dialect.Parse(w.query)
	isValueName := func(t sqltext.Token) bool { return sensitive.IsValueName(lastWord(strings.Trim(t.Text, "`\""))) }
	for _, s := range statements {
		if w.table = cmp.Or(w.table, tableOf(s)); slices.ContainsFunc(s.Tokens, isValueName) {
			w.asked = w.onlySetting(w.operands(statements, request.Get("params").Kids))
			break
		}
	}
	if !reply.Get("copy").Exists() {
		return w.node(field{}, reply)
	}
	return reply.Map(func(_ int, kid tree.Node) tree.Node {
		if kid.Key == "rows" {
			return w.copied(statements, kid)
		}
		return w.node(field{}, kid)
	})
}

// operand is a value of a statement, with what its names say of it.
type operand struct {
	sqltext.Value
	column field
	table  sensitive.Table
	text   string // of the literal, or of the parameter that was sent
}

func (w walker) operands(statements []sqltext.Statement, params []tree.Node) (operands []operand) {
	for _, s := range statements {
		if created := s.Creates(); created != nil {
			w.tables[created.Name] = created.Columns
		}
		table, written := tableOf(s), ""
		var writtenTable sensitive.Table
		for _, v := range s.Values() {
			if v.Table != written { // once for all the values of a bulk INSERT
				written, writtenTable = v.Table, sensitive.TableOf(v.Table)
			}
			o := operand{v, w.field(v.Column), cmp.Or(writtenTable, table), v.Token.Name()}
			if v.Into != nil {
				o.column = cmp.Or(w.columnAt(v.Into, v.Position), o.column)
			}
			if v.Qualifier != "" {
				o.table = cmp.Or(sensitive.TableOf(v.Qualifier), o.table)
			}
			if v.Param >= 0 && v.Param < len(params) {
				o.text = params[v.Param].Text
			}
			operands = append(operands, o)
		}
	}
	return operands
}

// literals walks the literals of statements in their text, and returns the column of each parameter that has one.
func (w walker) literals(dialect sqltext.Dialect, sql []byte, statements []sqltext.Statement, params []tree.Node) map[int]field {
	operands, columns := w.operands(statements, params), map[int]field{}
	s := w.onlySetting(operands)
	for _, o := range operands {
		f := o.table.Column(o.column.Name, s.next(w, o.column, o.text))
		if o.Param >= 0 {
			if f.Tells() || f.Personal {
				columns[o.Param] = f
			}
		} else if o.Kind == sqltext.Number {
			w.number(f, sql[o.At:o.At+len(o.Text)])
		} else if tag := strings.Index(o.Text[1:], "$") + 2; o.Text[0] == '$' && len(o.Text) >= 2*tag { // $tag$text$tag$
			w.value(f, sql[o.At+tag:o.At+len(o.Text)-tag], 0)
		} else if open := strings.IndexAny(o.Text, `'"`) + 1; open > 0 && open < len(o.Text) {
			escapes := "'"
			if open > 1 || dialect.Backslashes {
				escapes += backslash
			}
			unescaped(sql[o.At+open:o.At+len(o.Text)-1], escapes, func(value []byte) { w.value(f, value, 0) })
		}
	}
	return columns
}

// tableOf is the first of a statement's tables whose name says that it holds secrets.
func tableOf(s sqltext.Statement) sensitive.Table {
	main := s.MainTable()
	table := sensitive.TableOf(main)
	for _, subject := range s.Subjects() {
		if subject.Table != main {
			table = cmp.Or(table, sensitive.TableOf(subject.Table))
		}
	}
	return table
}

// columnAt is the column at a position of a row. Where the statement lists none they
// are as the table was created, or else only the table's name tells of them.
func (w walker) columnAt(table *sqltext.Table, position int) field {
	columns := table.Columns
	if columns == nil {
		columns = w.tables[table.Name]
	}
	if position < len(columns) {
		return w.field(columns[position])
	}
	return sensitive.As(table.Name, min(w.field(table.Name).Kind, sensitive.Doubtful))
}

// copied walks the rows of a COPY: lines of text or CSV, or lists of binary values.
func (w walker) copied(statements []sqltext.Statement, rows tree.Node) tree.Node {
	format, fieldAt := w.copyColumns(statements)
	if fieldAt == nil {
		return w.node(field{}, rows)
	}
	var cell *regexp.Regexp
	if format.CSV {
		cell = csvCells[',']
	}
	return rows.Map(func(i int, row tree.Node) tree.Node {
		if row.Kind == tree.List {
			return w.list(row, fieldAt)
		}
		if i > 0 || !format.Header {
			row.Text = edited(row.Text, func(line []byte) { w.cells(bytes.TrimRight(line, "\r\n"), cell, fieldAt) })
		}
		return row
	})
}

// copyColumns names by position the columns of the first COPY among statements. fieldAt is nil if there is none.
func (w walker) copyColumns(statements []sqltext.Statement) (format sqltext.Copy, fieldAt func(position int) field) {
	for _, s := range statements {
		if format, ok := s.Copy(); ok {
			table := tableOf(s)
			return format, func(position int) field {
				f := w.columnAt(format.Table, position)
				return table.Column(f.Name, f)
			}
		}
	}
	return format, nil
}

// script walks a file of SQL statements.
func (w walker) script(text []byte) {
	dialect, sections := sqltext.Script(text)
	for section := range sections {
		for statement := range slices.Chunk(dialect.Parse(string(section.SQL)), 1) {
			w.literals(dialect, section.SQL, statement, nil)
		}
		if _, fieldAt := w.copyColumns(dialect.Parse(string(section.Copy))); fieldAt != nil {
			for line := range bytes.Lines(section.Rows) {
				w.cells(bytes.TrimRight(line, "\r\n"), nil, fieldAt)
			}
		}
	}
}
