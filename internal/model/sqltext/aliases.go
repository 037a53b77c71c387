package sqltext

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// An alias is spelled by what it stands for, wherever renaming it cannot change the statement's meaning. In doubt it counts as written.

// aliases has the spelling of each token that is one, by the byte at which it starts. An AS that may be left out is spelled "".
type aliases map[int]string

const aliasMark = "@"

func (d Dialect) aliasesOf(ts Tokens) aliases {
	found := aliases{}
	if !ts.At(0).Is("select", "insert", "update", "delete", "with") || slices.ContainsFunc(ts, func(t Token) bool { return t.Kind == Hint || t.Is(";") }) {
		return found
	}
	uses := map[string][]int{}
	for i, t := range ts {
		if t.Kind == Word || t.Kind == QuotedName {
			name := strings.ToLower(t.Name())
			uses[name] = append(uses[name], i)
		}
	}
	d.findTableAliases(ts, uses, found)
	d.findColumnAliases(ts, uses, found)
	return found
}

// exactName is a name as the server compares it.
func (d Dialect) exactName(t Token) string {
	if t.Kind == Word && d.mysqlGrammar {
		return t.Text
	}
	return t.Name()
}

func (d Dialect) mayBeAlias(t Token) bool {
	word := lowerASCII(t.Text)
	if d.mysqlGrammar {
		return t.Kind == QuotedName || t.Kind == Word && !mysqlReserved[word] && !mysqlNeedsQuotes[word] && !mysqlKeywords[word]
	}
	return t.Kind == QuotedName || t.Kind == Word && !postgresKeywords[word] && !t.Is("excluded", "old", "new")
}

// findTableAliases takes those that are given once, and otherwise only stand before the dot of a column.
func (d Dialect) findTableAliases(ts Tokens, uses map[string][]int, found aliases) {
	type given struct{ at, depth int }
	depths, closers, open := make([]int, len(ts)), map[int]int{}, []int(nil)
	for i, t := range ts {
		if depths[i] = len(open); t.Is("(") {
			open = append(open, i)
		} else if t.Is(")") && len(open) > 0 {
			closers[open[len(open)-1]], open = i, open[:len(open)-1]
		}
	}
	byTable, starts := map[string][]given{}, map[int]bool{}
	for _, source := range ts.sources() {
		start := len(ts) - len(source)
		table, rest := tableName(source)
		at := len(ts) - len(rest)
		if starts[start] = true; source.StartsWith("(") && source.At(1).Is("select", "with") {
			at = closers[start] + 1
		} else if table == "" {
			continue
		}
		if ts.At(at).Is("as") {
			at++
		}
		if at > start && d.mayBeAlias(ts.At(at)) && !ts.At(at+1).Is("(", ".") {
			byTable[table] = append(byTable[table], given{at, depths[start]})
		}
	}
	for table, all := range byTable {
		// Subqueries may change places, so their aliases of one table cannot be numbered.
		if len(all) > 1 && slices.ContainsFunc(all, func(g given) bool { return g.depth > 0 }) {
			continue
		}
		for n, g := range all {
			places := uses[strings.ToLower(ts[g.at].Name())]
			if slices.ContainsFunc(places, func(i int) bool {
				qualifies := ts.At(i+1).Is(".") && !ts.At(i-1).Is(".", ":", "@") && !ts.At(i+3).Is("(", ".") && !starts[i] && !ts.At(i-1).Is("into")
				return i != g.at && (!qualifies || d.exactName(ts[i]) != d.exactName(ts[g.at]))
			}) {
				continue
			}
			for _, i := range places {
				found[ts[i].At] = aliasMark + table + "#" + strconv.Itoa(n)
			}
			if before := ts[g.at-1]; before.Is("as") {
				found[before.At] = ""
			}
		}
	}
}

// findColumnAliases takes those of the columns that the app gets, if nothing but ORDER BY uses them. The reply then has the new names.
func (d Dialect) findColumnAliases(ts Tokens, uses map[string][]int, found aliases) {
	if !ts.StartsWith("select") {
		return
	}
	var ends []int // of the columns
	depth, inList, ordering := 0, true, map[int]bool{}
	for i, inOrder := 0, false; i <= len(ts); i++ {
		t := ts.At(i)
		if depth += t.nesting(); depth > 0 || t.Kind == Word && ts.At(i-1).Is(".") {
			continue
		}
		closes := i == len(ts) || t.Is("from") && !ts.At(i-1).Is("distinct")
		switch {
		case t.Is("union", "intersect", "except", "into"), inList && (closes || t.Is(",")) && ts.At(i-1).Is("*"):
			return
		case inList && (closes || t.Is(",")):
			ends, inList = append(ends, i), !closes
		case t.Is("by"):
			inOrder = ts.At(i - 1).Is("order")
		case inOrder && ts.At(i-1).Is("by", ",") && (i+1 == len(ts) || ts.At(i+1).Is(",", "asc", "desc", "nulls", "limit", "offset")):
			ordering[i] = true
		}
	}
	// Columns that differ only in their values are told apart by their aliases.
	alike, expressions := map[string]int{}, make([]string, len(ends))
	for n, end := range ends {
		from := 1
		if n > 0 {
			from = ends[n-1] + 1
		}
		for _, t := range ts[from:max(from, end-2)] {
			if !t.isValue() && !t.Is("distinct") {
				expressions[n] += cmp.Or(found[t.At], strings.ToLower(t.Name())) + " "
			}
		}
		if ts.At(end - 2).Is("as") {
			alike[expressions[n]]++
		}
	}
	ordered := 0
	for n, end := range ends {
		at := end - 1
		if !ts.At(at-1).Is("as") || !d.mayBeAlias(ts.At(at)) || alike[expressions[n]] > 1 {
			continue
		}
		places, spelling := uses[strings.ToLower(ts[at].Name())], aliasMark
		// A column of that name in a table, as in u.name AS name, is not the alias.
		places = slices.DeleteFunc(slices.Clone(places), func(i int) bool { return ts.At(i-1).Is(".") && !slices.Contains(ends, i+1) })
		if slices.ContainsFunc(places, func(i int) bool { return i != at && (!ordering[i] || d.exactName(ts[i]) != d.exactName(ts[at])) }) {
			continue
		}
		if len(places) > 1 {
			ordered++
			spelling += strconv.Itoa(ordered)
		}
		for _, i := range places {
			found[ts[i].At] = spelling
		}
	}
}
