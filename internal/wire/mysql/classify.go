package mysql

import (
	"encoding/hex"
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/sqltext"
)

// verb is what a statement means to a session.
type verb uint8

const (
	work      verb = iota // anything of the app's own
	savepoint             // makes, releases or returns to one
	loadFile              // LOAD DATA LOCAL
	ping                  // SELECT 1
	lookUp                // reads the server's settings or version
	set                   // changes settings of the session
	use
	reset
	begin
	finish // COMMIT or ROLLBACK
)

// part is one statement of a query.
type part struct {
	verb     verb
	subject  string        // the database, the file, or a transaction's modes
	settings [][2]string   // names and values
	name     sqltext.Token // of a savepoint
	declares bool          // the savepoint is new
}

// query is SQL as it is stored.
type query struct {
	sql    string
	secret bool // it held a password
	parts  []part
}

// parseQuery rewrites strings and comments only if backslashes escape, as the tokens assume.
func parseQuery(sql string, backslashes bool) *query {
	if backslashes {
		sql = withHexStrings(dialect.WithoutComments(sql))
	}
	q := &query{sql: dialect.MaskPasswords(sql, sensitive.Masked)}
	q.secret = q.sql != sql
	for _, s := range dialect.Parse(q.sql) {
		q.parts = append(q.parts, classify(s))
	}
	// What these comments hold is executed.
	if len(q.parts) == 0 || strings.Contains(sql, "/*!") || strings.Contains(sql, "/*M!") {
		q.parts = []part{{}}
	}
	return q
}

// only reports whether every statement has one of these verbs.
func (q *query) only(verbs ...verb) bool {
	return !slices.ContainsFunc(q.parts, func(p part) bool { return !slices.Contains(verbs, p.verb) })
}

func (q *query) placeholders() (n int) {
	for t := range dialect.Tokens(q.sql) {
		if t.Text == "?" {
			n++
		}
	}
	return n
}

// withHexStrings writes binary ids that a driver has put into the text as x'…'.
func withHexStrings(sql string) string {
	var out strings.Builder
	for t := range dialect.Tokens(sql) {
		if t.Kind == sqltext.String && t.Text[0] == '\'' && len(t.Text) <= 2*maxHex+2 {
			if value := unquote(t); isShortBinary(value) {
				t.Text = " x'" + hex.EncodeToString([]byte(value)) + "'"
			}
		}
		out.WriteString(t.Text)
	}
	return out.String()
}

var unescaper = strings.NewReplacer(`\0`, "\x00", `\b`, "\b", `\n`, "\n", `\r`, "\r", `\t`, "\t", `\Z`, "\x1a", `\\`, `\`, `\'`, `'`, `\"`, `"`, `''`, `'`)

// unquote returns what a string or a name spells, in its own letter case.
func unquote(t sqltext.Token) string {
	switch {
	case t.Kind == sqltext.QuotedName:
		return t.Name()
	case t.Kind == sqltext.String && len(t.Text) >= 2:
		return unescaper.Replace(t.Text[1 : len(t.Text)-1])
	}
	return t.Text
}

// spelled joins tokens with spaces, in lower case but for what was quoted.
func spelled(tokens sqltext.Tokens) string {
	var out strings.Builder
	for _, t := range tokens {
		out.WriteString(" " + t.Name())
	}
	return strings.TrimPrefix(out.String(), " ")
}

const selectsOne = "select 1"

// longestPlumbing is more tokens than any driver's set-up statement has.
const longestPlumbing = 1000

// classify adds to a statement's kind what only a MySQL session cares about.
func classify(s sqltext.Statement) part {
	tokens := s.Tokens
	if s.Kind == sqltext.Write || len(tokens) > longestPlumbing {
		return part{}
	}
	words, last := spelled(tokens), tokens[len(tokens)-1]
	opens := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(words+" ", prefix+" ") })
	}
	switch {
	case words == selectsOne || words == selectsOne+" from dual":
		return part{verb: ping, subject: selectsOne}
	case words == "do 1":
		return part{verb: ping}
	case opens("select") && asksAboutServer(tokens[1:], true), words == "select 1 + 1 as result",
		opens("show variables", "show session variables", "show collation", "show character set"):
		return part{verb: lookUp}
	case opens("set"):
		return classifySet(tokens[1:])
	case opens("use") && len(tokens) == 2:
		return part{verb: use, subject: unquote(last)}
	case s.Kind == sqltext.Begin:
		return part{verb: begin, subject: spelled(s.Args)}
	case s.Kind == sqltext.Finish && len(s.Args) == 0:
		return part{verb: finish}
	case s.Kind == sqltext.Savepoint, s.Kind == sqltext.Release, s.Kind == sqltext.RollbackTo:
		return part{verb: savepoint, name: last, declares: s.Kind == sqltext.Savepoint}
	case opens("load"):
		if i := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Kind == sqltext.String }); i > 2 && tokens[i-2].Is("local") {
			return part{verb: loadFile, subject: unquote(tokens[i])}
		}
	}
	return part{}
}

var (
	// serverFacts are the functions by which drivers and ORMs get to know a server.
	serverFacts = []string{"version", "database", "schema", "user", "current_user", "connection_id"}
	// connectives are the other words that they use in doing so.
	connectives = []string{"as", "is", "not", "null", "limit", "concat", "replace", "convert_tz", "timediff", "now", "utc_timestamp", "if"}
	// volatile variables tell of earlier statements, or feed later ones with data.
	volatile = []string{"identity", "last_insert_id", "insert_id", "warning_count", "error_count", "timestamp", "in_transaction",
		"last_gtid", "gtid_executed", "gtid_next", "gtid_current_pos", "gtid_binlog_pos"}
)

// asksAboutServer reports whether an expression reads nothing but settings and constants.
func asksAboutServer(tokens sqltext.Tokens, mustAsk bool) bool {
	asks := false
	for i := 0; i < len(tokens); i++ {
		switch t := tokens[i]; {
		case t.Is("@"):
			name, size := systemVariable(tokens[i:])
			if size == 0 || slices.Contains(volatile, name) {
				return false
			}
			asks, i = true, i+size-1
		case t.Is("?"), t.Is("now", "utc_timestamp") && !slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Is("timediff") }):
			return false
		case t.Kind != sqltext.Word && t.Kind != sqltext.QuotedName, t.Is(connectives...), i > 0 && tokens[i-1].Is("as"):
		case t.Is(serverFacts...):
			asks = true
		default:
			return false
		}
	}
	return asks || !mustAsk
}

// systemVariable reads @@name or @@scope.name from the front of tokens, if it is there.
func systemVariable(tokens sqltext.Tokens) (name string, size int) {
	switch {
	case len(tokens) < 3 || !tokens[0].Is("@") || !tokens[1].Is("@"):
		return "", 0
	case len(tokens) >= 5 && tokens[3].Is("."):
		return tokens[4].Name(), 5
	}
	return tokens[2].Name(), 3
}

// classifySet is work unless all that it sets are the session's own system variables.
func classifySet(tokens sqltext.Tokens) part {
	p, depth, start := part{verb: set}, 0, 0
	for i, t := range append(slices.Clip(tokens), sqltext.Token{Text: ","}) {
		if t.Is("(") {
			depth++
		} else if t.Is(")") {
			depth--
		} else if t.Is(",") && (depth == 0 || i == len(tokens)) {
			name, value := assignment(tokens[start:i])
			if name == "" || slices.Contains(volatile, name) || name == "autocommit" && value != "0" && value != "1" {
				return part{}
			}
			p.settings, start = append(p.settings, [2]string{name, value}), i+1
		}
	}
	return p
}

// synonyms gives one spelling to the names and values that have several.
var synonyms = map[string]string{
	"on": "1", "true": "1", "off": "0", "false": "0", "only": "1", "write": "0",
	"tx_isolation": "transaction_isolation", "tx_read_only": "transaction_read_only",
}

func canonical(word string) string {
	if synonym, ok := synonyms[strings.ToLower(word)]; ok {
		return synonym
	}
	return word
}

// assignment returns no name for what is not a setting of the session.
func assignment(tokens sqltext.Tokens) (name, value string) {
	words := spelled(tokens)
	if level, ok := strings.CutPrefix(words, "session transaction isolation level "); ok {
		return "transaction_isolation", strings.ReplaceAll(level, " ", "-")
	} else if access, ok := strings.CutPrefix(words, "session transaction read "); ok {
		return "transaction_read_only", canonical(access)
	} else if strings.HasPrefix(words, "names ") || strings.HasPrefix(words, "character set ") {
		return "names", words
	}
	name, size := systemVariable(tokens)
	switch {
	case size == 5 && !tokens[2].Is("session", "local"), len(tokens) < 3:
		return "", ""
	case size > 0:
	case tokens[0].Is("session", "local"):
		name, size = tokens[1].Name(), 2
	case tokens[0].Kind == sqltext.Word && !tokens[0].Is("password"):
		name, size = tokens[0].Name(), 1
	}
	rest := tokens[size:]
	switch {
	case len(rest) < 2 || !rest[0].Is("=") || rest[1].Is("?") || len(rest) > 2 && !asksAboutServer(rest[1:], false):
		return "", ""
	case len(rest) == 2:
		return canonical(name), canonical(rest[1].Name())
	}
	for _, t := range rest[1:] {
		value += t.Text
	}
	return canonical(name), value
}
