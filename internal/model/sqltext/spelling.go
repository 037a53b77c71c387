package sqltext

import "strings"

// spellings returns the tokens of a statement as the normal form writes them: in one case where
// the server knows none, and after a space unless one there would change their meaning.
func (d Dialect) spellings(sql string, s Statement, aliases aliases) []string {
	ts := s.Tokens
	spellings := make([]string, len(ts))
	defines := ts[0].Is("create", "alter", "drop", "rename", "grant", "revoke", "lock", "load")
	operatorEnd := 0 // of the PostgreSQL operator that is being read
	for i, inFrom := range ts.fromClauses() {
		t, before := ts[i], ts.At(i-1)
		text, touches, joined := t.Text, i > 0 && before.end() == t.At, false
		switch {
		case aliases[t.At] != "":
			text = aliases[t.At]
		case t.Kind == QuotedName && d.bare(ts, i) != "" && before.Text != "@":
			text = d.bare(ts, i)
		case t.Kind == Hint:
			text = "/*?*/"
		case t.Kind == Parameter, t.Text == "?" && d.mysqlGrammar:
			text = "$"
		case t.Kind == String && before.Kind == String && !d.mysqlGrammar && strings.Contains(sql[before.end():t.At], "\n"):
			text = "\n?" // only so does it continue the string before
		case t.isValue():
			text = "?"
		case t.Kind == Word && (!d.mysqlGrammar || i == 0 || ts.isMySQLKeyword(i, inFrom, defines)):
			text, joined = lowerASCII(text), touches && before.Text == "@" && d.mysqlGrammar
		case d.mysqlGrammar && t.Text == "(":
			joined = touches && before.Kind == Word && spaceMatters[lowerASCII(before.Text)]
		case d.mysqlGrammar:
			joined = touches && (before.Text == "@" || t.Kind == Symbol && before.Kind == Symbol && mysqlOperators[sql[before.At:t.end()]])
		case t.Kind == Symbol:
			if joined = t.At < operatorEnd || touches && before.Text == ":" && t.Is(":", "="); !joined {
				operatorEnd = t.At + postgresOperator(sql[t.At:])
			}
		}
		if spellings[i] = text; joined {
			spellings[i] = noSpace + text
		}
	}
	return spellings
}

// noSpace marks a spelling that is joined to the one before. No token starts with it, as it is white space.
const noSpace = "\t"

func (t Token) end() int { return t.At + len(t.Text) }

// isValue reports whether a token is a literal or a parameter. A Shape has ? for its literals.
func (t Token) isValue() bool {
	return t.Kind == String || t.Kind == Number || t.Kind == Parameter || t.Text == "?"
}

// lowerASCII leaves other letters alone, as PostgreSQL does.
func lowerASCII(word string) string {
	lower := []byte(word)
	for i, c := range lower {
		if c >= 'A' && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

// postgresOperator measures the operator that s starts with: =- is two, but #- is one.
func postgresOperator(s string) int {
	const longestName = 63
	s = s[:min(len(s), longestName)]
	run := s[:span(s, 0, func(c byte) bool { return strings.IndexByte("+-*/<>=~!@#%^&|`", c) >= 0 })]
	if !strings.ContainsAny(run, "~!@#%^&|`") {
		run = strings.TrimRight(run, "+-")
	}
	return len(run)
}

// isMySQLKeyword reports whether the word at i cannot be the name of a table or an alias, whose case counts.
func (ts Tokens) isMySQLKeyword(i int, inFrom, defines bool) bool {
	word, before, calls := lowerASCII(ts[i].Text), ts.At(i-1), ts.At(i+1).Text == "("
	switch {
	case before.Is(".", "@") || ts.At(i+1).Text == ".":
		return false
	case mysqlReserved[word], ts.At(i-2).Is("for") && mysqlKeywords[word]:
		return true
	case defines, before.Is("as", "from", "join", "straight_join", "into", "update", "table", "insert", "replace", "ignore", "delete", "truncate", "describe", "use"):
		return false
	case calls:
		return pureFunctions[word] || mysqlKeywords[word]
	}
	return mysqlKeywords[word] && (!inFrom || before.isValue() || before.Is("for", "in", "share", "skip", "on"))
}

var (
	mysqlOperators = wordSet("<= >= <> != => := << >> && || ->")

	// spaceMatters before the bracket of these functions: with one, MySQL looks for a stored function.
	spaceMatters = wordSet(`adddate bit_and bit_or bit_xor cast count curdate curtime date_add date_sub extract group_concat max mid min
		now position session_user std stddev stddev_pop stddev_samp subdate substr substring sum sysdate system_user trim variance var_pop var_samp`)

	// mysqlReserved words are never names.
	mysqlReserved = wordSet(`add all alter and as asc between bigint binary blob both by cascade case char character check collate column
		constraint convert create cross current_date current_time current_timestamp current_user decimal default delayed delete desc distinct
		distinctrow div double drop dual else except exists false float for force foreign from group having high_priority if ignore in index
		inner insert int integer intersect interval into is join key keys leading left like limit localtime localtimestamp lock low_priority
		match mod natural not null on or order outer over partition primary range read recursive references regexp release replace restrict right
		rlike rows select separator set smallint sql_calc_found_rows straight_join table then tinyint to trailing true union unique unsigned update
		use using utc_date utc_time utc_timestamp values varchar when where with write xor`)

	// mysqlKeywords are names too, where a name can stand.
	mysqlKeywords = wordSet(`against any boolean columns commit committed current day duplicate end escape fetch fields first following
		found_rows full global hour isolation last_insert_id level locked microsecond minute mode month names next nowait offset only preceding
		quarter repeatable returning rollback rollup row savepoint second serializable session share skip some sql_no_cache status tables
		transaction unbounded uuid value variables week window work year`)
)
