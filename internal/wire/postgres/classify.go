package postgres

import (
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/sqltext"
)

// verb is what a statement means to a session.
type verb uint8

const (
	work       verb = iota // anything of the app's own
	ping                   // SELECT 1
	show                   // reads a setting or the version
	lookUp                 // reads the type catalogue
	set                    // changes a setting for the session
	reset                  // returns the connection to a clean state
	deallocate             // drops a prepared statement
	begin
	finish // COMMIT or ROLLBACK
	chain  // the same, AND CHAIN
	rollbackTo
	listen
	unlisten
	copyIn
)

// command is one statement of a query.
type command struct {
	verb   verb
	tokens sqltext.Tokens
	// subject is the setting, the channel, what is reset, or "hold" for a cursor WITH HOLD.
	subject string
	// value is a setting's new value or a transaction's modes, as written.
	value string
}

// query is the text of a Query or Parse message, as it is stored.
type query struct {
	sql      string
	commands []command
}

func parseQuery(sql string) *query {
	q := &query{sql: dialect.MaskPasswords(dialect.WithoutComments(sql), sensitive.Masked)}
	for _, s := range dialect.Parse(q.sql) {
		c := classify(s)
		// A session looks no further than this, and a bulk INSERT has very many tokens.
		c.tokens = slices.Clone(s.Tokens[:min(len(s.Tokens), 8)])
		q.commands = append(q.commands, c)
	}
	return q
}

func (q *query) has(verbs ...verb) bool {
	return slices.ContainsFunc(q.commands, func(c command) bool { return slices.Contains(verbs, c.verb) })
}

// needsNoMock reports whether q is a ping or the like, whose answer is the same on every server.
func (q *query) needsNoMock() bool {
	return len(q.commands) == 0 || len(q.commands) == 1 && q.has(ping, deallocate, finish)
}

// classify adds to a statement's kind what only a PostgreSQL session cares about.
func classify(s sqltext.Statement) command {
	switch {
	case s.Kind == sqltext.Begin:
		return command{verb: begin, value: strings.ToLower(spell(s.Args))}
	case s.Kind == sqltext.RollbackTo:
		return command{verb: rollbackTo}
	case s.Kind == sqltext.Finish && s.Args.StartsWith("and", "chain"):
		return command{verb: chain}
	case s.Kind == sqltext.Finish && !s.Args.StartsWith("prepared"), s.Tokens.StartsWith("prepare", "transaction"):
		return command{verb: finish}
	}
	rest := s.Tokens[1:]
	switch first := s.Tokens[0].Name(); first {
	case "select", "with":
		return classifySelect(s)
	case "show":
		if !isAppSetting(strings.ReplaceAll(spell(rest), " ", "")) {
			return command{verb: show}
		}
	case "set":
		return classifySet(rest)
	case "reset":
		if rest.StartsWith("all") {
			return command{verb: reset, subject: "settings"}
		}
		return classifySet(rest)
	case "discard":
		return command{verb: reset, subject: strings.ToLower(spell(rest))}
	case "close":
		if rest.StartsWith("all") {
			return command{verb: reset, subject: "cursors"}
		}
	case "declare":
		if rest.Index("with", "hold") >= 0 {
			return command{subject: "hold"}
		}
	case "deallocate":
		return command{verb: deallocate}
	case "listen", "unlisten":
		switch {
		case rest.StartsWith("*"):
			return command{verb: reset, subject: "channels"}
		case len(rest) == 1 && first == "listen":
			return command{verb: listen, subject: rest[0].Name()}
		case len(rest) == 1:
			return command{verb: unlisten, subject: rest[0].Name()}
		}
	case "copy":
		if rest.Index("from", "stdin") >= 0 {
			return command{verb: copyIn}
		}
	}
	return command{}
}

// spelledOut are the settings that SET can name in words.
var spelledOut = map[string][]string{
	"timezone":              {"time", "zone"},
	"client_encoding":       {"names"},
	"search_path":           {"schema"},
	"session_authorization": {"authorization"},
	"default_isolation":     {"characteristics", "as", "transaction", "isolation", "level"},
	"default_access":        {"characteristics", "as", "transaction", "read"},
}

// tunables are extensions whose settings, unlike an app's own (app.tenant), are set per connection.
var tunables = []string{"hnsw", "ivfflat", "pg_trgm", "timescaledb", "citus", "postgis"}

// classifySet reads what follows SET or RESET.
func classifySet(rest sqltext.Tokens) command {
	rest = rest.Skip("session")
	if len(rest) == 0 || rest[0].Is("local", "transaction", "constraints") {
		return command{}
	}
	for setting, words := range spelledOut {
		if rest.StartsWith(words...) {
			return command{verb: set, subject: setting, value: spell(rest[len(words):])}
		}
	}
	setting := rest[0].Name()
	for rest = rest[1:]; len(rest) > 1 && rest[0].Is("."); rest = rest[2:] {
		setting += "." + rest[1].Name()
	}
	return setCommand(setting, spell(rest.Skip("to", "=")))
}

func setCommand(setting, value string) command {
	if isAppSetting(setting) {
		return command{}
	}
	return command{verb: set, subject: strings.ToLower(setting), value: value}
}

func isAppSetting(setting string) bool {
	owner, _, dotted := strings.Cut(strings.ToLower(setting), ".")
	return dotted && !slices.Contains(tunables, owner)
}

// serverFacts are what a SELECT may ask of the server or the session without being a call.
var serverFacts = []string{
	"version", "current_schema", "current_schemas", "current_database", "current_catalog",
	"current_user", "session_user", "pg_is_in_recovery",
}

// fillers may stand beside those.
var fillers = []string{"select", "as", "pg_catalog", "true", "false", "int", "integer", "text", "oid"}

func classifySelect(s sqltext.Statement) command {
	tokens := s.Tokens
	if len(tokens) == 2 && tokens[1].Is("1") {
		return command{verb: ping}
	}
	if readsOnlyTypes(s) {
		return command{verb: lookUp}
	}
	c, asks, hasValues := command{verb: show}, false, false
	for i, t := range tokens {
		switch args := tokens[i+1:]; {
		case t.Kind == sqltext.Symbol, t.Is("1"), t.Is(fillers...), i > 0 && tokens[i-1].Is("as"):
		case t.Kind != sqltext.Word && t.Kind != sqltext.QuotedName:
			hasValues = true
		case t.Is("regtype", "to_regtype") && (c.verb == show || c.verb == lookUp):
			c.verb = lookUp
		case t.Is(serverFacts...), t.Is("current_setting") && len(args) > 1 && args[1].Kind == sqltext.String && !isAppSetting(args[1].Name()):
			asks = true
		case t.Is("pg_advisory_unlock_all") && c.verb == show:
			c = command{verb: reset, subject: "locks"}
		case t.Is("set_config") && c.verb == show && len(args) > 6 && args[1].Kind == sqltext.String && args[5].Is("false"):
			c = setCommand(args[1].Name(), spell(args[3:4]))
		default:
			return command{}
		}
	}
	if c.verb == show && hasValues && !asks { // more than a ping such as SELECT 1+1
		return command{}
	}
	return c
}

// typeCatalogues are the tables from which drivers learn types. The first five mark such a query.
var typeCatalogues = []string{"pg_type", "pg_range", "pg_enum", "pg_namespace", "pg_attribute", "pg_attrdef", "pg_class", "pg_proc", "pg_collation"}

// readsOnlyTypes reports whether a query reads types, and no table but their catalogues.
func readsOnlyTypes(s sqltext.Statement) bool {
	tokens := s.Tokens
	if !slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Is(typeCatalogues[:5]...) }) {
		return false
	}
	local := s.LocalTables()
	inFrom := []bool{false} // for each open bracket: a comma there comes before another table
	for i, t := range tokens {
		last := len(inFrom) - 1
		switch {
		case t.Is("insert", "update", "delete", "merge", "into"):
			return false
		case t.Is("(", "["):
			inFrom = append(inFrom, false)
		case t.Is(")", "]"):
			inFrom = inFrom[:max(last, 1)]
		case t.Is("from", "select", "where", "group", "order"):
			inFrom[last] = t.Is("from")
		}
		if !t.Is("from", "join") && !(t.Is(",") && inFrom[last]) {
			continue
		}
		source := tokens[i+1:].Skip("lateral", "pg_catalog", ".")
		if len(source) == 0 || !source[0].Is(typeCatalogues...) && !source[0].Is("(", "unnest", "generate_series") && local[source[0].Name()] == 0 {
			return false
		}
	}
	return true
}

// spell writes tokens without their quotes.
func spell(tokens sqltext.Tokens) string {
	words := make([]string, len(tokens))
	for i, t := range tokens {
		words[i] = t.Name()
	}
	return strings.ReplaceAll(strings.Join(words, " "), " ,", ",")
}
