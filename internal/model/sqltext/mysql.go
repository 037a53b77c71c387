package sqltext

import (
	"slices"
	"strings"
)

var unescaper = strings.NewReplacer(`\0`, "\x00", `\b`, "\b", `\n`, "\n", `\r`, "\r", `\t`, "\t", `\Z`, "\x1a", `\\`, `\`, `\'`, `'`, `\"`, `"`, `''`, `'`)

// Unquote returns what a string or a name spells in MySQL, in its own letter case.
func (t Token) Unquote() string {
	switch {
	case t.Kind == QuotedName:
		return t.Name()
	case t.Kind == String && len(t.Text) >= 2:
		return unescaper.Replace(t.Text[1 : len(t.Text)-1])
	}
	return t.Text
}

// SelectsOne is the Subject of a MySQL Ping that returns a row.
const SelectsOne = "select 1"

// longestPlumbing is more tokens than any driver's set-up statement has.
const longestPlumbing = 1000

// mysqlCommand adds to a statement's kind what only a MySQL session cares about.
func mysqlCommand(s Statement) Command {
	tokens := s.Tokens
	if s.Kind == Write || len(tokens) > longestPlumbing {
		return Command{}
	}
	words := tokens.spell()
	opens := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(words+" ", prefix+" ") })
	}
	switch {
	case words == SelectsOne || words == SelectsOne+" from dual":
		return Command{Kind: Ping, Subject: SelectsOne}
	case words == "do 1":
		return Command{Kind: Ping}
	case opens("select") && asksAboutServer(tokens[1:], true), words == "select 1 + 1 as result",
		opens("show variables", "show session variables", "show collation", "show character set"):
		return Command{Kind: Show}
	case opens("set"):
		return mysqlSet(tokens[1:])
	case opens("use") && len(tokens) == 2:
		return Command{Kind: Use, Subject: tokens[1].Unquote()}
	case s.Kind == Begin:
		return Command{Kind: Begin, Subject: s.Args.spell()}
	case s.Kind == Finish && len(s.Args) == 0:
		return Command{Kind: Finish}
	case opens("load"):
		if i := slices.IndexFunc(tokens, func(t Token) bool { return t.Kind == String }); i > 2 && tokens[i-2].Is("local") {
			return Command{Kind: LoadFile, Subject: tokens[i].Unquote()}
		}
	}
	return Command{}
}

var (
	// mysqlFacts are the functions by which drivers and ORMs get to know a server.
	mysqlFacts = []string{"version", "database", "schema", "user", "current_user", "connection_id"}
	// connectives are the other words that they use in doing so.
	connectives = []string{"as", "is", "not", "null", "limit", "concat", "replace", "convert_tz", "timediff", "now", "utc_timestamp", "if"}
	// volatile variables tell of earlier statements, or feed later ones with data.
	volatile = wordSet(`identity last_insert_id insert_id warning_count error_count timestamp in_transaction
		last_gtid gtid_executed gtid_next gtid_current_pos gtid_binlog_pos`)
)

// asksAboutServer reports whether an expression reads nothing but settings and constants.
func asksAboutServer(tokens Tokens, mustAsk bool) bool {
	asks := false
	for i := 0; i < len(tokens); i++ {
		switch t := tokens[i]; {
		case t.Is("@"):
			name, size := systemVariable(tokens[i:])
			if size == 0 || volatile[name] {
				return false
			}
			asks, i = true, i+size-1
		case t.Is("?"), t.Is("now", "utc_timestamp") && !slices.ContainsFunc(tokens, func(t Token) bool { return t.Is("timediff") }):
			return false
		case t.Kind != Word && t.Kind != QuotedName, t.Is(connectives...), i > 0 && tokens[i-1].Is("as"):
		case t.Is(mysqlFacts...):
			asks = true
		default:
			return false
		}
	}
	return asks || !mustAsk
}

// systemVariable reads @@name or @@scope.name from the front of tokens, if it is there.
func systemVariable(tokens Tokens) (name string, size int) {
	switch {
	case len(tokens) < 3 || !tokens[0].Is("@") || !tokens[1].Is("@"):
		return "", 0
	case len(tokens) >= 5 && tokens[3].Is("."):
		return tokens[4].Name(), 5
	}
	return tokens[2].Name(), 3
}

// mysqlSet is the app's own work unless all that it sets are the session's own system variables.
func mysqlSet(tokens Tokens) Command {
	c, depth, start := Command{Kind: Set}, 0, 0
	for i, t := range append(slices.Clip(tokens), Token{Text: ","}) {
		if depth += t.nesting(); t.Is(",") && (depth == 0 || i == len(tokens)) {
			name, value := assignment(tokens[start:i])
			if name == "" || volatile[name] || name == "autocommit" && value != "0" && value != "1" {
				return Command{}
			}
			c.Settings, start = append(c.Settings, Setting{name, value}), i+1
		}
	}
	return c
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
func assignment(tokens Tokens) (name, value string) {
	words := tokens.spell()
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
	case tokens[0].Kind == Word && !tokens[0].Is("password"):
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
