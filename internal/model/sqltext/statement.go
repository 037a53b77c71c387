// Package sqltext is the one place where SQL is understood.
//
// A Dialect splits text into tokens, and Parse groups them into Statements. From a
// statement, ordering learns which tables it acts on, and masking which column each
// value is for. Matching takes a call's key, its normal form, from the same tokens,
// and Align writes a live statement in the layout and order of a recorded one.
// A Query tells the protocols what each statement means to a session, by the rules
// in postgres.go and mysql.go.
//
// This is no full parser: it follows brackets and a few keywords, in linear
// time, and accepts any text. What it does not recognise is of the kind Other.
package sqltext

import "strings"

// Kind is what a statement does.
type Kind uint8

// The kinds of statement.
const (
	Other      Kind = iota
	Select          // with no write in its WITH; it may still lock rows, or call a function that writes
	Write           // INSERT, UPDATE, DELETE, MERGE, REPLACE or TRUNCATE, perhaps inside a WITH
	Begin           // a transaction
	Finish          // COMMIT or ROLLBACK
	Savepoint       // makes one
	Release         // a savepoint
	RollbackTo      // a savepoint

	// Only a Command has the kinds below. Most are the housekeeping of drivers and pools.

	Chain      // COMMIT or ROLLBACK, AND CHAIN
	Ping       // SELECT 1
	Show       // reads the server's settings or version
	ReadTypes  // from PostgreSQL's catalogue
	Set        // changes settings for the session
	Use        // a database
	Reset      // returns the connection to a clean state
	Deallocate // drops a prepared statement
	Listen
	Unlisten
	CopyIn   // COPY FROM STDIN
	LoadFile // LOAD DATA LOCAL
)

// Statement is one statement of a text.
type Statement struct {
	Tokens Tokens // never empty
	Kind   Kind
	Verb   string // in upper case, such as SELECT or ROLLBACK TO; that after any WITH
	// Args is what follows the keywords of a Begin or a Finish: READ ONLY, AND CHAIN.
	Args Tokens

	writes     []Subject
	firstParam int // how many ? the text has before this statement
}

// Parse splits sql at semicolons, and leaves out empty statements.
func (d Dialect) Parse(sql string) (statements []Statement) {
	var s Statement
	params := 0
	end := func() {
		if s.Tokens != nil {
			d.classify(&s)
			statements = append(statements, s)
		}
		s = Statement{firstParam: params}
	}
	for t := range d.Tokens(sql) {
		if t.Text == "?" {
			params++
		}
		if t.Text == ";" {
			end()
		} else if t.Kind > Hint {
			s.Tokens = append(s.Tokens, t)
		}
	}
	end()
	return statements
}

var mainVerbs = []string{"select", "insert", "update", "delete", "merge", "replace", "truncate"}

func (d Dialect) classify(s *Statement) {
	start := s.Tokens.Skip("(")
	first := start.At(0)
	if first.Kind == Word {
		s.Verb = strings.ToUpper(first.Text)
	}
	switch {
	case first.Is("with"):
		d.readWith(s, start)
	case first.Is(mainVerbs...):
		s.writes = d.written(start)
	default:
		d.readTransactionControl(s)
	}
	if len(s.writes) > 0 {
		s.Kind = Write
	} else if s.Verb == "SELECT" {
		s.Kind = Select
	}
}

// readWith finds the verb of each query that a WITH names, and that of the statement after them.
func (d Dialect) readWith(s *Statement, tokens Tokens) {
	awaitsVerb := []bool{true} // for the statement, and for each open bracket
	for i, t := range tokens {
		switch depth, before := len(awaitsVerb)-1, tokens.At(i-1); {
		case t.Is("("):
			awaitsVerb = append(awaitsVerb, before.Is("as", "materialized"))
		case t.Is(")"):
			awaitsVerb = awaitsVerb[:max(depth, 1)]
		case awaitsVerb[depth] && t.Is(mainVerbs...) && !before.Is("with", "recursive", ",", "by", "for"): // there it is a name, or a lock
			awaitsVerb[depth] = false
			s.writes = append(s.writes, d.written(tokens[i:])...)
			if depth == 0 {
				s.Verb = strings.ToUpper(t.Text)
			}
		}
	}
}

func (d Dialect) readTransactionControl(s *Statement) {
	first, rest := s.Tokens[0], s.Tokens[1:].Skip("work", "transaction")
	switch {
	case first.Is("begin") && (len(rest) == 0 || !d.mysqlGrammar), s.Tokens.StartsWith("start", "transaction"):
		s.Kind, s.Args = Begin, rest
	case first.Is("rollback") && rest.StartsWith("to"):
		s.Kind, s.Verb = RollbackTo, "ROLLBACK TO"
	case first.Is("commit", "rollback"), first.Is("end", "abort") && !d.mysqlGrammar:
		s.Kind, s.Args = Finish, rest
	case first.Is("savepoint"):
		s.Kind = Savepoint
	case first.Is("release"):
		s.Kind = Release
	}
}
