package sqltext

import (
	"iter"
	"slices"
	"strings"
)

// Subject is a table that a statement acts on.
type Subject struct {
	Table string // without its schema and quotes
	Verb  string // what is done to it
	at    int    // the byte at which that verb starts
}

// Subjects returns each table that a Write changes, or the main one that a Select reads.
func (s Statement) Subjects() []Subject {
	if s.Kind != Select {
		return s.writes
	}
	var local map[string]int
	if s.Tokens.Skip("(").StartsWith("with") {
		local = s.LocalTables()
	}
	table := s.outermost(func(t Token, name string) bool {
		end, isLocal := local[name]
		return t.Is("from") && (!isLocal || t.At < end) // inside its own definition, the name is a real table's
	})
	if table == "" {
		return nil
	}
	return []Subject{{Table: table, Verb: s.Verb}}
}

// Reads returns every table that a statement names as a source of rows, also in its subqueries.
func (s Statement) Reads() (subjects []Subject) {
	local := s.LocalTables()
	for i, source := range s.Tokens.sources() {
		name, rest := tableName(source)
		if end, isLocal := local[name]; name != "" && !rest.StartsWith("(") && (!isLocal || s.Tokens[i].At < end) {
			subjects = append(subjects, Subject{Table: name, Verb: s.Verb})
		}
	}
	return subjects
}

// sources yields what follows each token that comes before a table, or before a function that gives rows.
func (ts Tokens) sources() iter.Seq2[int, Tokens] {
	return func(yield func(int, Tokens) bool) {
		for i, inFrom := range ts.fromClauses() {
			t, rest := ts[i], ts[i+1:].Skip("lateral")
			opens := inFrom && (t.Is(",", "(") || t.Is("from", "join", "straight_join", "using", "update") && !ts.At(i-1).Is(".", "distinct"))
			if (opens || t.Is("table") && ts.At(i-1).Is("(", "union", "all")) && !rest.At(0).Is("select", "with", "values", "table") && !yield(i, rest) {
				return
			}
		}
	}
}

// fromClauses yields each token's index, and whether the token is directly in a list of tables, or opens one.
func (ts Tokens) fromClauses() iter.Seq2[int, bool] {
	return func(yield func(int, bool) bool) {
		type bracket struct{ query, inFrom bool } // FROM has other meanings, as in EXTRACT(day FROM t)
		open := []bracket{{query: true}}
		for i, t := range ts {
			switch top, before := &open[len(open)-1], ts.At(i-1); {
			case t.Is("(", "["): // joins may be bracketed
				open = append(open, bracket{inFrom: top.inFrom && before.Is("from", "join", "straight_join", ",", "(")})
			case t.Is(")", "]"):
				open = open[:max(len(open)-1, 1)]
			case t.Kind != Word || before.Is("."):
			case t.Is("select", "delete", "with") && !ts.At(i+1).Is("ordinality"):
				*top = bracket{query: true}
			case t.Is("from") && !before.Is("distinct"), t.Is("update") && i == 0:
				top.inFrom = top.query
			case t.Is("where", "group", "having", "order", "limit", "union", "intersect", "except", "set", "values", "returning") && !before.Is("for"):
				top.inFrom = false
			}
			if !yield(i, open[len(open)-1].inFrom) {
				return
			}
		}
	}
}

// Changes returns every table that a Write may change, or false if it may change any.
func (d Dialect) Changes(s Statement) (subjects []Subject, known bool) {
	if s.Verb == "TRUNCATE" && s.Tokens.Index("cascade") >= 0 {
		return nil, false
	}
	subjects = s.writes
	if d.mysqlGrammar && (s.Verb == "UPDATE" || s.Verb == "DELETE") { // each table that it joins, which it may call by an alias
		end := slices.IndexFunc(s.Tokens, func(t Token) bool { return t.Is("set", "where") })
		if end < 0 {
			end = len(s.Tokens)
		}
		for _, joined := range (Statement{Tokens: s.Tokens[:end], Verb: s.Verb}).Reads() {
			if !updateModifiers[joined.Table] && !slices.ContainsFunc(s.writes, func(w Subject) bool { return w.Table == joined.Table }) {
				subjects = append(slices.Clip(subjects), joined)
			}
		}
	}
	return subjects, true
}

var updateModifiers = wordSet("low_priority ignore")

// MainTable returns the table that a statement of any kind is about. It may be one that a WITH names.
func (s Statement) MainTable() string {
	if len(s.writes) > 0 && s.Verb != "SELECT" {
		return s.writes[len(s.writes)-1].Table
	}
	return s.outermost(func(Token, string) bool { return true })
}

// outermost returns the first table among the fewest brackets that counts, given the keyword before it.
func (s Statement) outermost(counts func(keyword Token, table string) bool) (table string) {
	depth, least := 0, len(s.Tokens)
	for i, t := range s.Tokens {
		if depth += t.nesting(); depth >= least || !t.Is("from", "into", "update", "copy") || s.Tokens.At(i-1).Is("distinct", "for") {
			continue
		}
		name, rest := tableName(s.Tokens[i+1:])
		if isFunction := t.Is("from") && rest.StartsWith("("); name != "" && !isFunction && counts(t, name) {
			table, least = name, depth
		}
	}
	return table
}

// LocalTables returns the names that WITH gives, each with the byte at which its query ends.
// It finds them by their form: name [(columns)] AS [[NOT] MATERIALIZED] (.
func (s Statement) LocalTables() map[string]int {
	local := map[string]int{}
	var open []string // for each open bracket, the name that it defines, if any
	var beforeBracket Token
	for i, t := range s.Tokens {
		switch {
		case t.Is("("):
			as := i - 1
			for s.Tokens.At(as).Is("not", "materialized") {
				as--
			}
			var name Token
			if s.Tokens.At(as).Is("as") {
				if name = s.Tokens.At(as - 1); name.Is(")") {
					name = beforeBracket
				}
			}
			open, beforeBracket = append(open, name.Name()), s.Tokens.At(i-1)
		case t.Is(")") && len(open) > 0:
			if name := open[len(open)-1]; name != "" {
				local[name] = t.At
			}
			open = open[:len(open)-1]
		}
	}
	return local
}

// written returns the tables that the verb at the front of tokens changes.
func (d Dialect) written(tokens Tokens) (subjects []Subject) {
	const mostModifiers = 6 // LOW_PRIORITY QUICK IGNORE, SQLite's OR REPLACE, or the aliases of a DELETE
	verb, rest := tokens[0], tokens[1:]
	keyword := slices.IndexFunc(rest[:min(len(rest), mostModifiers)], func(t Token) bool { return t.Is("into", "from") })
	switch {
	case verb.Is("select"):
		return nil
	case verb.Is("truncate"):
		rest = rest.Skip("table")
	case keyword >= 0 && !verb.Is("update") && rest[keyword].Is("from") == verb.Is("delete"):
		rest = rest[keyword+1:]
	case d.mysqlGrammar:
		rest = rest.Skip("low_priority", "high_priority", "delayed", "ignore")
	}
	for {
		var table string
		if table, rest = tableName(rest); table != "" {
			subjects = append(subjects, Subject{table, strings.ToUpper(verb.Text), verb.At})
		}
		if !rest.StartsWith(",") {
			return subjects
		}
		rest = rest[1:]
	}
}

// tableName reads [ONLY] [schema.]table from the front of tokens.
func tableName(tokens Tokens) (name string, rest Tokens) {
	if tokens.StartsWith("only") && tokens.At(1).isName() && !tokens.At(1).Is("set", "where", "values") { // in MySQL it may be the name
		tokens = tokens[1:]
	}
	for range 2 { // a database and a schema
		if len(tokens) > 2 && tokens[1].Is(".") {
			tokens = tokens[2:]
		}
	}
	if !tokens.At(0).isName() {
		return "", tokens
	}
	return tokens[0].Name(), tokens[1:]
}

// isName takes in strings, since MySQL's ANSI_QUOTES and SQLite write names so.
func (t Token) isName() bool { return t.Kind == Word || t.Kind == QuotedName || t.Kind == String }

// Table is a table with the columns that a statement lists for it, if any.
type Table struct {
	Name    string
	Columns []string
}

// tableAtEnd reads the "table" or "table (columns)" that tokens end in.
func tableAtEnd(tokens Tokens) *Table {
	table, last := &Table{}, len(tokens)-1
	if tokens.At(last).Is(")") {
		for last--; last >= 0 && !tokens[last].Is("("); last-- {
			if !tokens[last].Is(",") {
				table.Columns = append(table.Columns, tokens[last].Name())
			}
		}
		slices.Reverse(table.Columns)
		last--
	}
	table.Name = tokens.At(last).Name()
	return table
}

// Creates returns the table that a CREATE TABLE makes, or nil.
func (s Statement) Creates() *Table {
	if s.Verb != "CREATE" {
		return nil
	}
	open := s.Tokens.Index("(")
	if open < 0 || s.Tokens[:open].Index("table") < 0 {
		return nil
	}
	table := &Table{Name: s.Tokens[open-1].Name()}
	for i, depth := open+1, 1; i < len(s.Tokens) && depth > 0; i++ {
		t := s.Tokens[i]
		if depth += t.nesting(); depth == 1 && t.isName() && s.Tokens[i-1].Is("(", ",") && !t.Is("constraint", "primary", "unique", "foreign", "check") {
			table.Columns = append(table.Columns, t.Name())
		}
	}
	return table
}
