package postgres

import (
	"slices"
	"strings"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/wire"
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
	tokens []sqltext.Token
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
	q := &query{sql: dialect.MaskPasswords(dialect.WithoutComments(sql), wire.Masked)}
	for _, tokens := range dialect.Statements(q.sql) {
		c := classify(tokens)
		// A session looks no further than this, and a bulk INSERT has very many tokens.
		c.tokens = slices.Clone(tokens[:min(len(tokens), 8)])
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

func classify(tokens []sqltext.Token) command {
	rest := tokens[1:]
	switch first := tokens[0].Name(); first {
	case "select", "with":
		return classifySelect(tokens)
	case "show":
		if !isAppSetting(strings.ReplaceAll(spell(rest), " ", "")) {
			return command{verb: show}
		}
	case "set":
		return classifySet(rest)
	case "reset":
		if startsWith(rest, "all") {
			return command{verb: reset, subject: "settings"}
		}
		return classifySet(rest)
	case "discard":
		return command{verb: reset, subject: strings.ToLower(spell(rest))}
	case "close":
		if startsWith(rest, "all") {
			return command{verb: reset, subject: "cursors"}
		}
	case "declare":
		if contains(rest, "with", "hold") {
			return command{subject: "hold"}
		}
	case "deallocate":
		return command{verb: deallocate}
	case "begin", "start":
		return command{verb: begin, value: strings.ToLower(spell(skip(rest, "work", "transaction")))}
	case "commit", "end", "rollback", "abort":
		return classifyFinish(skip(rest, "work", "transaction"))
	case "prepare":
		if startsWith(rest, "transaction") {
			return command{verb: finish}
		}
	case "listen", "unlisten":
		switch {
		case startsWith(rest, "*"):
			return command{verb: reset, subject: "channels"}
		case len(rest) == 1 && first == "listen":
			return command{verb: listen, subject: rest[0].Name()}
		case len(rest) == 1:
			return command{verb: unlisten, subject: rest[0].Name()}
		}
	case "copy":
		if contains(rest, "from", "stdin") {
			return command{verb: copyIn}
		}
	}
	return command{}
}

func classifyFinish(rest []sqltext.Token) command {
	switch {
	case startsWith(rest, "to"):
		return command{verb: rollbackTo}
	case startsWith(rest, "and", "chain"):
		return command{verb: chain}
	case startsWith(rest, "prepared"):
		return command{}
	}
	return command{verb: finish}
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
func classifySet(rest []sqltext.Token) command {
	rest = skip(rest, "session")
	if len(rest) == 0 || rest[0].Is("local", "transaction", "constraints") {
		return command{}
	}
	for setting, words := range spelledOut {
		if startsWith(rest, words...) {
			return command{verb: set, subject: setting, value: spell(rest[len(words):])}
		}
	}
	setting := rest[0].Name()
	for rest = rest[1:]; len(rest) > 1 && rest[0].Is("."); rest = rest[2:] {
		setting += "." + rest[1].Name()
	}
	return setCommand(setting, spell(skip(rest, "to", "=")))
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

func classifySelect(tokens []sqltext.Token) command {
	if len(tokens) == 2 && tokens[1].Is("1") {
		return command{verb: ping}
	}
	if readsOnlyTypes(tokens) {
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
func readsOnlyTypes(tokens []sqltext.Token) bool {
	if !slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Is(typeCatalogues[:5]...) }) {
		return false
	}
	local := localTables(tokens)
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
		source := skip(tokens[i+1:], "lateral", "pg_catalog", ".")
		if len(source) == 0 || !source[0].Is(typeCatalogues...) && !source[0].Is("(", "unnest", "generate_series") && !local[source[0].Name()] {
			return false
		}
	}
	return true
}

// localTables finds the names that WITH gives: name [(columns)] AS [[NOT] MATERIALIZED] (.
func localTables(tokens []sqltext.Token) map[string]bool {
	local := map[string]bool{}
	var beforeBracket sqltext.Token
	for i := 1; i < len(tokens); i++ {
		name := tokens[i-1]
		if tokens[i].Is("(") {
			beforeBracket = name
		}
		if tokens[i].Is("as") && startsWith(skip(tokens[i+1:], "not", "materialized"), "(") {
			if name.Is(")") {
				name = beforeBracket
			}
			local[name.Name()] = true
		}
	}
	return local
}

func startsWith(tokens []sqltext.Token, words ...string) bool {
	return len(tokens) >= len(words) && slices.EqualFunc(tokens[:len(words)], words, func(t sqltext.Token, word string) bool { return t.Is(word) })
}

func contains(tokens []sqltext.Token, words ...string) bool {
	for i := range tokens {
		if startsWith(tokens[i:], words...) {
			return true
		}
	}
	return false
}

func skip(tokens []sqltext.Token, words ...string) []sqltext.Token {
	for len(tokens) > 0 && tokens[0].Is(words...) {
		tokens = tokens[1:]
	}
	return tokens
}

// spell writes tokens without their quotes.
func spell(tokens []sqltext.Token) string {
	words := make([]string, len(tokens))
	for i, t := range tokens {
		words[i] = t.Name()
	}
	return strings.ReplaceAll(strings.Join(words, " "), " ,", ",")
}
