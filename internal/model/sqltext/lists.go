package sqltext

import (
	"slices"
	"strings"
)

// maxNesting is how deep in brackets lists are looked for. Below that, order counts.
const maxNesting = 32

// listReader finds the lists of one statement whose order means nothing. In doubt, it does.
// Its methods append the terms of a stretch of tokens to out.
type listReader struct {
	*normalForm
	first   int  // the statement's first token
	alone   bool // it is the text's only statement
	verb    Token
	closers []int // for each token, the last of those that it opens as a bracket or a CASE, or else itself
	effects []int // for each token, how many before it call an unknown function or use a variable
	depth   int
}

// stretch is the tokens from one index up to another.
type stretch struct{ from, to int }

func (r *listReader) statement(out []term, s Statement, hidesCode bool) []term {
	all := stretch{r.first, r.first + len(s.Tokens)}
	r.verb = s.Tokens[max(0, slices.IndexFunc(s.Tokens, func(t Token) bool { return t.Kind == Word }))]
	if hidesCode || !r.verb.Is(mainVerbs...) && !r.verb.Is("with", "explain", "declare", "copy") || !r.matchBrackets(s.Tokens) {
		return r.plain(out, all)
	}
	r.effects = make([]int, len(s.Tokens)+1)
	for _, i := range s.unknownCalls() {
		if !s.Tokens[i].Is("uuid", "gen_random_uuid", "uuid_generate_v4") {
			r.effects[i+1]++
		}
	}
	for i, t := range s.Tokens {
		if r.effects[i+1] += r.effects[i]; r.dialect.mysqlGrammar && (t.Text == "@" || t.Is("nextval") || t.Is("value") && s.Tokens.At(i+1).Is("for")) {
			r.effects[i+1]++
		}
	}
	return r.clauses(out, all)
}

// matchBrackets reports false if they are not balanced.
func (r *listReader) matchBrackets(ts Tokens) bool {
	r.closers = make([]int, len(ts))
	var open []int
	for i, t := range ts {
		r.closers[i] = r.first + i
		opener, before := Token{}, ts.At(i-1)
		if len(open) > 0 {
			opener = ts[open[len(open)-1]]
		}
		switch {
		case t.Is("(", "["), t.Is("case") && !before.Is("."):
			open = append(open, i)
		case t.Is(")") && opener.Is("("), t.Is("]") && opener.Is("["), t.Is("end") && opener.Is("case") && endsOperand(before): // in MySQL it may be a name
			r.closers[open[len(open)-1]], open = r.first+i, open[:len(open)-1]
		case t.Is(")", "]"):
			return false
		}
	}
	return len(open) == 0
}

func endsOperand(t Token) bool {
	return t.Is(")", "]", "?") || t.Kind != Symbol && !t.Is("case", "when", "then", "else", "and", "or", "not", "between", "like")
}

// after returns the index after the token at i, with all that it opens.
func (r *listReader) after(i int) int { return r.closers[i-r.first] + 1 }

func (r *listReader) inside(i int) stretch { return stretch{i + 1, r.after(i) - 1} }

// is reports whether the token at i is one of these keywords or symbols, and not a column that is named so.
func (r *listReader) is(i int, words ...string) bool {
	return r.tokens.At(i).Is(words...) && (r.tokens[i].Kind != Word || r.tokens.At(i-1).Text != ".")
}

// find returns the first of these words that is in no bracket, or the end of s.
func (r *listReader) find(s stretch, words ...string) int {
	for i := s.from; i < s.to; i = r.after(i) {
		switch {
		case !r.is(i, words...):
		case r.is(i, "left", "right") && r.is(i+1, "("), r.is(i, "from") && r.is(i-1, "distinct"), r.is(i, "set") && r.is(i-1, "character"),
			r.is(i, "group") && r.is(i-1, "within"), r.is(i, "for") && r.is(i-1, "value", "collation"):
		default:
			return i
		}
	}
	return s.to
}

// split cuts s at a separator. The AND of a BETWEEN is none.
func (r *listReader) split(s stretch, separator string) (parts []stretch) {
	from, between := s.from, 0
	for i := s.from; i < s.to; i = r.after(i) {
		switch {
		case r.is(i, "between"):
			between++
		case between > 0 && r.is(i, "and"):
			between--
		case r.is(i, separator):
			parts, from = append(parts, stretch{from, i}), i+1
		}
	}
	return append(parts, stretch{from, s.to})
}

func (r *listReader) plain(out []term, s stretch) []term {
	for i := s.from; i < s.to; i++ {
		out = append(out, term{token: i})
	}
	return out
}

// clauseWords end a list of columns, of assignments or of conditions.
var clauseWords = strings.Fields(`from where group having window order limit offset fetch for lock procedure into returning union intersect
	except on do when then using set update join inner left right full cross natural straight_join`)

// clauses reads a statement, or whatever is in brackets.
func (r *listReader) clauses(out []term, s stretch) []term {
	for i := s.from; i < s.to; {
		t, rest := r.tokens[i], stretch{i + 1, s.to}
		if t.Kind != Word || r.is(i-1, ".") || r.after(i) > i+1 {
			out, i = r.operand(out, i, r.clauses), r.after(i)
			continue
		}
		out = append(out, term{token: i})
		switch {
		case t.Is("select", "returning"):
			out, i = r.columns(out, i, s)
		case t.Is("where", "having", "on"):
			rest.to = r.find(rest, clauseWords...)
			rest.to = r.find(rest, ",")
			out, i = r.condition(out, rest), rest.to
		case t.Is("set") && !r.is(i-1, "character") && !r.verb.Is("select"), t.Is("update") && r.is(i-1, "key") && r.is(i-2, "duplicate"):
			rest.to = r.find(rest, "from", "where", "returning", "order", "limit", "on", "when", "as")
			out, i = r.assignments(out, rest), rest.to
		case t.Is("insert", "replace") && (!r.is(i+1, "(") || r.is(i-1, "then")):
			out, i = r.insertion(out, rest)
		default:
			i++
		}
	}
	return out
}

// operand reads the token at i with all that it opens. read is for the content of plain brackets.
func (r *listReader) operand(out []term, i int, read func([]term, stretch) []term) []term {
	end := r.after(i)
	if end == i+1 || r.depth == maxNesting {
		return r.plain(out, stretch{i, end})
	}
	r.depth++
	out = append(out, term{token: i})
	switch content := r.inside(i); {
	case r.is(i+1, "select", "with", "values", "table"):
		out = r.clauses(out, content)
	case r.is(i, "(") && r.is(i-1, "in") && r.find(content, "union", "intersect", "except", "order", "limit") == content.to,
		r.is(i, "[") && r.is(i-1, "array") && r.isQuantified(stretch{i - 1, end}):
		out = r.list(out, &list{separator: ", ", free: true}, r.split(content, ","), r.expression)
	default:
		if r.tokens[i+1].isValue() && r.isQuantified(stretch{i + 1, i + 2}) {
			r.arrays[i+1] = true
		}
		out = read(out, content)
	}
	r.depth--
	return append(out, term{token: end - 1})
}

// isQuantified reports whether s, with any cast, is all that ANY or ALL has in its brackets.
func (r *listReader) isQuantified(s stretch) bool {
	if r.dialect.mysqlGrammar || !r.is(s.from-1, "(") || !r.is(s.from-2, "any", "some", "all") || r.is(s.from-3, "select", "(") {
		return false
	}
	cast := r.tokens[s.to:r.inside(s.from-1).to]
	return len(cast) == 0 || cast.StartsWith(":", ":") && !slices.ContainsFunc(cast, func(t Token) bool {
		return t.Kind != Word && t.Kind != QuotedName && !t.Is(":", ".", "[", "]")
	})
}

func (r *listReader) expression(out []term, s stretch) []term {
	for i := s.from; i < s.to; i = r.after(i) {
		out = r.operand(out, i, r.clauses)
	}
	return out
}

// list reads parts as the items of l. It keeps their order if one is empty, or may have an effect on the next.
func (r *listReader) list(out []term, l *list, parts []stretch, read func([]term, stretch) []term) []term {
	if len(parts) == 1 && !l.columns {
		return read(out, parts[0])
	}
	l.items = make([]item, len(parts))
	for i, part := range parts {
		terms := read(make([]term, 0, min(part.to-part.from, 8)), part)
		l.items[i] = item{terms, r.spell(terms), i, r.tokens[part.from:part.to]}
		l.free = l.free && len(parts) > 1 && len(terms) > 0 && !r.hasEffect(part)
	}
	l.sort()
	return append(out, term{list: l})
}

func (r *listReader) hasEffect(s stretch) bool {
	return r.effects[s.to-r.first] > r.effects[s.from-r.first]
}

func (r *listReader) condition(out []term, s stretch) []term {
	// XOR binds between AND and OR, and what || means in MySQL depends on a setting.
	if r.find(s, clauseWords...) < s.to || r.find(s, ",", "xor") < s.to || r.dialect.mysqlGrammar && r.find(s, "|") < s.to {
		return r.expression(out, s)
	}
	return r.list(out, &list{separator: " or ", free: true}, r.split(s, "or"), func(out []term, s stretch) []term {
		return r.list(out, &list{separator: " and ", free: true}, r.split(s, "and"), r.predicate)
	})
}

func (r *listReader) predicate(out []term, s stretch) []term {
	for i := s.from; i < s.to; i = r.after(i) {
		if r.is(i, "(") && (i == s.from || r.is(i-1, "not")) {
			out = r.operand(out, i, r.condition)
		} else {
			out = r.operand(out, i, r.clauses)
		}
	}
	return out
}

// columns reads the list after the keyword at i, in a query that spans s.
func (r *listReader) columns(out []term, i int, s stretch) (terms []term, end int) {
	body := stretch{i + 1, s.to}
	for body.from < s.to && (r.tokens[body.from].Kind == Hint || r.isSelectOption(body.from)) {
		out, body.from = r.operand(out, body.from, r.clauses), r.after(body.from)
	}
	body.to = r.find(body, clauseWords...)
	parts := r.split(body, ",")
	if r.isReadByName(i, s, parts) {
		return r.list(out, &list{separator: ", ", free: true}, parts, r.expression), body.to
	}
	// Of the others, only the columns that the app gets can be put into another order.
	free := r.alone && r.depth == 0 && !r.verb.Is("explain", "declare", "copy") &&
		(r.is(i, "returning") || r.find(s, "insert", "replace", "into", "union", "intersect", "except") == s.to && !r.usesPositions(stretch{i, s.to})) &&
		(body.to == s.to || r.is(body.to, "from", "where", "order", "limit")) &&
		!slices.ContainsFunc(parts, func(part stretch) bool { return r.is(part.to-1, "*") })
	return r.list(out, &list{separator: ", ", free: free, columns: true}, parts, r.expression), body.to
}

// isReadByName reports whether the SELECT at i, which spans s, is a table in a FROM whose columns all have names and are used by them alone.
func (r *listReader) isReadByName(i int, s stretch, columns []stretch) bool {
	alias := s.to + 1
	if r.is(alias, "as") {
		alias++
	}
	if i != s.from || !r.is(i-1, "(") || !r.is(i-2, "from", "join") || r.is(i-3, "distinct") || !r.tokens.At(alias).isName() || r.is(alias+1, "(") ||
		r.find(s, "into", "union", "intersect", "except") < s.to || r.usesPositions(s) {
		return false
	}
	names := map[string]bool{}
	for _, column := range columns {
		name := strings.ToLower(r.tokens.At(column.to - 1).Name())
		if !r.is(column.to-2, "as") || names[name] {
			return false
		}
		names[name] = true
	}
	for j, t := range r.tokens {
		wholeRow := j != alias && t.isName() && strings.EqualFold(t.Name(), r.tokens[alias].Name()) && !r.is(j+1, ".")
		if wholeRow || t.Is("*") && !(r.is(j-1, "(") && r.is(j+1, ")")) {
			return false
		}
	}
	return true
}

func (r *listReader) isSelectOption(i int) bool {
	if r.is(i, "distinct", "all") || r.is(i, "on") && r.is(i-1, "distinct") || r.is(i-1, "on") && r.is(i-2, "distinct") {
		return true
	}
	return r.dialect.mysqlGrammar && r.is(i, "distinctrow", "high_priority", "straight_join", "sql_calc_found_rows", "sql_cache", "sql_no_cache",
		"sql_small_result", "sql_big_result", "sql_buffer_result")
}

// usesPositions reports whether a query may name a column by its number, as in ORDER BY 1.
func (r *listReader) usesPositions(s stretch) bool {
	inList := false
	for i := s.from; i < s.to; {
		switch t := r.tokens[i]; {
		case r.is(i, "by"), r.is(i, "on") && r.is(i-1, "distinct"):
			inList = true
		case r.is(i, "from", "having", "limit", "offset") && !r.is(i-1, "distinct"):
			inList = false
		case inList && t.isValue() && r.is(i-1, "by", ",", "(", "+", "distinct", "all"):
			return true
		}
		if inList && r.is(i, "(") && r.is(i-1, "by", "on", ",", "(", "+", "rollup", "cube", "sets", "row", "distinct", "all") {
			i++
		} else {
			i = r.after(i)
		}
	}
	return false
}

// assignments keep their order if two set one column, or if MySQL, which makes them one by one, reads what another has set.
func (r *listReader) assignments(out []term, s stretch) []term {
	parts, free := r.split(s, ","), true
	setter := map[string]int{}
	for i, part := range parts {
		target := stretch{part.from, r.find(part, "=")}
		switch {
		case target.to == part.to || target.to == target.from:
			free = false
		case r.dialect.mysqlGrammar:
			target.from = target.to - 1
		}
		for _, t := range r.tokens[target.from:target.to] {
			if name := strings.ToLower(t.Name()); t.isName() {
				_, again := setter[name]
				free, setter[name] = free && !again, i
			}
		}
	}
	for i, part := range parts {
		free = free && !r.readsAssigned(part, setter, i)
	}
	return r.list(out, &list{separator: ", ", free: free}, parts, r.expression)
}

// readsAssigned reports whether, in MySQL, s names a column that another item than its own sets.
func (r *listReader) readsAssigned(s stretch, setter map[string]int, own int) bool {
	for i := s.from; i < s.to && r.dialect.mysqlGrammar; i++ {
		if t := r.tokens[i]; t.isName() && (t.Kind != String || t.Text[0] == '"') && !r.is(i+1, ".") && !(i > s.from && r.is(i-1, "(") && r.is(i-2, "values")) {
			if other, assigned := setter[strings.ToLower(t.Name())]; assigned && other != own {
				return true
			}
		}
	}
	return false
}

// insertion reads "table (columns) VALUES (…), (…)" with the columns sorted, and each row likewise. Of anything else it reads nothing.
func (r *listReader) insertion(out []term, s stretch) (terms []term, end int) {
	open := r.find(s, "(", "select", "set")
	if open == s.to || !r.is(open, "(") || r.is(open-1, "values", "value", "partition") {
		return out, s.from
	}
	keyword := r.after(open)
	if r.is(keyword, "overriding") {
		keyword += 3
	}
	if !r.is(keyword, "values", "value") {
		return out, s.from
	}
	columns := r.split(r.inside(open), ",")
	setter, order := map[string]int{}, make([]int, len(columns))
	for i, column := range columns {
		if column.to != column.from+1 {
			return out, s.from
		}
		setter[strings.ToLower(r.tokens[column.from].Name())], order[i] = i, i
	}
	slices.SortFunc(order, func(a, b int) int {
		return strings.Compare(strings.ToLower(r.tokens[columns[a].from].Name()), strings.ToLower(r.tokens[columns[b].from].Name()))
	})
	rows, brackets := [][]stretch{columns}, []int{open}
	for end = keyword; end+1 < s.to && (end == keyword || r.is(end, ",")) && r.is(end+1, "("); end = r.after(end + 1) {
		row := r.split(r.inside(end+1), ",")
		if len(row) != len(columns) || r.hasEffect(r.inside(end+1)) || r.readsAssigned(r.inside(end+1), setter, -1) {
			return out, s.from
		}
		rows, brackets = append(rows, row), append(brackets, end+1)
	}
	// What follows must not depend on the columns' positions, as a UNION or MySQL's "AS new (a, b)" does.
	if next := end; len(setter) != len(columns) || end == keyword ||
		next < s.to && !r.is(next, "on", "returning", "when") && !(r.is(next, "as") && !r.is(next+2, "(")) {
		return out, s.from
	}
	copied := s.from
	for n, row := range rows {
		out = r.plain(out, stretch{copied, brackets[n] + 1})
		for i, from := range order {
			out = append(r.expression(out, row[from]), term{token: row[i].to}) // a comma, and at last the bracket
		}
		copied = r.after(brackets[n])
	}
	return out, end
}
