package sqltext

import (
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

// Reads returns every table that a Select names after FROM or JOIN, also in its subqueries.
func (s Statement) Reads() (subjects []Subject) {
	local := s.LocalTables()
	for i, t := range s.Tokens {
		if !t.Is("from", "join") || s.Tokens.At(i-1).Is("distinct") {
			continue
		}
		name, rest := tableName(s.Tokens[i+1:])
		if end, isLocal := local[name]; name != "" && !rest.StartsWith("(") && (!isLocal || t.At < end) {
			subjects = append(subjects, Subject{Table: name, Verb: s.Verb})
		}
	}
	return subjects
}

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
