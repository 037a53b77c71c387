package sqltext

import (
	"slices"
	"strings"
)

// postgresCommand adds to a statement's kind what only a PostgreSQL session cares about.
func postgresCommand(s Statement) Command {
	switch {
	case s.Kind == Begin:
		return Command{Kind: Begin, Subject: strings.ToLower(postgresValue(s.Args))}
	case s.Kind == Finish && s.Args.StartsWith("and", "chain"):
		return Command{Kind: Chain}
	case s.Kind == Finish && !s.Args.StartsWith("prepared"), s.Tokens.StartsWith("prepare", "transaction"):
		return Command{Kind: Finish}
	}
	rest := s.Tokens[1:]
	switch first := s.Tokens[0].Name(); first {
	case "select", "with":
		return postgresSelect(s)
	case "show":
		if !isAppSetting(strings.ReplaceAll(postgresValue(rest), " ", "")) {
			return Command{Kind: Show}
		}
	case "set":
		return postgresSet(rest)
	case "reset":
		if rest.StartsWith("all") {
			return Command{Kind: Reset, Subject: "settings"}
		}
		return postgresSet(rest)
	case "discard":
		return Command{Kind: Reset, Subject: strings.ToLower(postgresValue(rest))}
	case "close":
		if rest.StartsWith("all") {
			return Command{Kind: Reset, Subject: "cursors"}
		}
	case "declare":
		if rest.Index("with", "hold") >= 0 {
			return Command{Subject: "hold"}
		}
	case "deallocate":
		return Command{Kind: Deallocate}
	case "listen", "unlisten":
		switch {
		case rest.StartsWith("*"):
			return Command{Kind: Reset, Subject: "channels"}
		case len(rest) == 1 && first == "listen":
			return Command{Kind: Listen, Subject: rest[0].Name()}
		case len(rest) == 1:
			return Command{Kind: Unlisten, Subject: rest[0].Name()}
		}
	case "copy":
		if rest.Index("from", "stdin") >= 0 {
			return Command{Kind: CopyIn}
		}
	}
	return Command{}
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

// postgresSet reads what follows SET or RESET.
func postgresSet(rest Tokens) Command {
	rest = rest.Skip("session")
	if len(rest) == 0 || rest[0].Is("local", "transaction", "constraints") {
		return Command{}
	}
	for setting, words := range spelledOut {
		if rest.StartsWith(words...) {
			return setCommand(setting, postgresValue(rest[len(words):]))
		}
	}
	setting := rest[0].Name()
	for rest = rest[1:]; len(rest) > 1 && rest[0].Is("."); rest = rest[2:] {
		setting += "." + rest[1].Name()
	}
	return setCommand(setting, postgresValue(rest.Skip("to", "=")))
}

func setCommand(setting, value string) Command {
	if isAppSetting(setting) {
		return Command{}
	}
	return Command{Kind: Set, Settings: []Setting{{strings.ToLower(setting), value}}}
}

func isAppSetting(setting string) bool {
	owner, _, dotted := strings.Cut(strings.ToLower(setting), ".")
	return dotted && !slices.Contains(tunables, owner)
}

// postgresFacts are what a SELECT may ask of the server or the session without being a call.
var postgresFacts = []string{
	"version", "current_schema", "current_schemas", "current_database", "current_catalog",
	"current_user", "session_user", "pg_is_in_recovery",
}

// fillers may stand beside those.
var fillers = []string{"select", "as", "pg_catalog", "true", "false", "int", "integer", "text", "oid"}

func postgresSelect(s Statement) Command {
	tokens := s.Tokens
	if len(tokens) == 2 && tokens[1].Is("1") {
		return Command{Kind: Ping}
	}
	if readsOnlyTypes(s) {
		return Command{Kind: ReadTypes}
	}
	c, asks, hasValues := Command{Kind: Show}, false, false
	for i, t := range tokens {
		switch args := tokens[i+1:]; {
		case t.Kind == Symbol, t.Is("1"), t.Is(fillers...), i > 0 && tokens[i-1].Is("as"):
		case t.Kind != Word && t.Kind != QuotedName:
			hasValues = true
		case t.Is("regtype", "to_regtype") && (c.Kind == Show || c.Kind == ReadTypes):
			c.Kind = ReadTypes
		case t.Is(postgresFacts...), t.Is("current_setting") && len(args) > 1 && args[1].Kind == String && !isAppSetting(args[1].Name()):
			asks = true
		case t.Is("pg_advisory_unlock_all") && c.Kind == Show:
			c = Command{Kind: Reset, Subject: "locks"}
		case t.Is("set_config") && c.Kind == Show && len(args) > 6 && args[1].Kind == String && args[5].Is("false"):
			c = setCommand(args[1].Name(), postgresValue(args[3:4]))
		default:
			return Command{}
		}
	}
	if c.Kind == Show && hasValues && !asks { // more than a ping such as SELECT 1+1
		return Command{}
	}
	return c
}

// typeCatalogues are the tables from which drivers learn types. The first five mark such a query.
var typeCatalogues = []string{"pg_type", "pg_range", "pg_enum", "pg_namespace", "pg_attribute", "pg_attrdef", "pg_class", "pg_proc", "pg_collation"}

// readsOnlyTypes reports whether a query reads types, and no table but their catalogues.
func readsOnlyTypes(s Statement) bool {
	tokens := s.Tokens
	if !slices.ContainsFunc(tokens, func(t Token) bool { return t.Is(typeCatalogues[:5]...) }) {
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

// postgresValue spells a setting's value or a transaction's modes, which may be a list.
func postgresValue(tokens Tokens) string { return strings.ReplaceAll(tokens.spell(), " ,", ",") }
