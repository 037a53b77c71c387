package sqltext

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"provenflow/internal/model/tree"
)

// Bound is a text with the list of its parameters' values, if they are known.
type Bound struct {
	SQL    string
	Params tree.Node
}

// Alignment tells how a live text is a recorded one in another layout or order.
type Alignment struct {
	SQL string // the recorded text, with the live one's literals and hints in their places
	// Columns has, for each column that the live text asks for, its place in the recorded reply. It is nil if none has moved.
	Columns []int
	// Labels has the live name of each recorded column that has another: a new alias or, in MySQL, which names a column as
	// it was written, a new spelling. Tables has the new aliases of tables.
	Labels, Tables map[string]string

	places []place // of the parameters
	now    func(string) string
}

// place is one use of a parameter, with its index in each text.
type place struct {
	recorded, live int
	unordered      bool // an array there may have any order
}

// Align returns nil if the texts are different statements, or if nothing needs aligning. No value is compared: each is only
// put in its place. Alike items of a list are paired by their values, with now saying what a recorded one is in this run.
func (d Dialect) Align(recorded, live Bound, now func(string) string) *Alignment {
	if recorded.SQL == live.SQL && (recorded.Params.Equal(live.Params) || !d.mayHaveAlikeItems(live.SQL)) {
		return nil
	}
	a := aligner{recorded: side{d.normal(recorded.SQL), recorded.Params.Kids, now}, Alignment: Alignment{Labels: map[string]string{}, Tables: map[string]string{}, now: now}}
	a.live = side{a.recorded.normalForm, live.Params.Kids, func(value string) string { return value }}
	if live.SQL != recorded.SQL {
		a.live.normalForm = d.normal(live.SQL)
	}
	a.literals = make([]string, len(a.recorded.tokens))
	if a.recorded.key != a.live.key || !a.pair(a.recorded.terms, a.live.terms) {
		return nil
	}
	var out strings.Builder
	copied := 0
	for i, t := range a.recorded.tokens {
		if literal := a.literals[i]; literal != "" && literal != t.Text {
			out.WriteString(recorded.SQL[copied:t.At])
			out.WriteString(literal)
			copied = t.end()
		}
	}
	a.SQL = out.String() + recorded.SQL[copied:]
	maps.DeleteFunc(a.Labels, func(was, is string) bool { return was == is })
	return &a.Alignment
}

func (d Dialect) mayHaveAlikeItems(sql string) bool {
	for t := range d.Tokens(sql) {
		if t.Kind == Word && t.Is("in", "any", "some", "all", "and", "or") {
			return true
		}
	}
	return false
}

// side is one of the two texts.
type side struct {
	*normalForm
	values []tree.Node
	now    func(string) string
}

type aligner struct {
	Alignment
	recorded, live side
	literals       []string // for each recorded token
}

func (a *aligner) pair(recorded, live []term) bool {
	return slices.EqualFunc(recorded, live, func(was, is term) bool {
		if was.list == nil || is.list == nil {
			return was.list == is.list && a.pairTokens(was.token, is.token)
		}
		return a.pairLists(was.list, is.list)
	})
}

func (a *aligner) pairTokens(was, is int) bool {
	if a.recorded.spellings[was] != a.live.spellings[is] {
		return false
	}
	if name, liveName := a.recorded.tokens[was].Unquote(), a.live.tokens[is].Unquote(); strings.Contains(a.live.aliases[a.live.tokens[is].At], "#") && name != liveName {
		a.Tables[name] = liveName
	}
	unordered := a.recorded.arrays[was] && a.live.arrays[is]
	switch t := a.live.tokens[is]; {
	case t.Kind == Parameter, t.Text == "?" && a.live.dialect.mysqlGrammar:
		a.places = append(a.places, place{a.recorded.params[was], a.live.params[is], unordered})
	case unordered && t.Text[0] == '\'':
		a.literals[was] = alignArray(a.recorded.tokens[was].Text, t.Text, "'", a.now)
	case t.isValue(), t.Kind == Hint:
		a.literals[was] = t.Text
	}
	return true
}

func (a *aligner) pairLists(was, is *list) bool {
	if len(was.items) != len(is.items) || was.free != is.free || was.columns != is.columns || was.separator != is.separator {
		return false
	}
	partners := is.items
	if was.free && !was.columns { // alike columns stay in order, since a description does not tell them apart
		partners = a.partners(was.items, is.items)
	}
	positions := make([]int, len(partners))
	for i, item := range was.items {
		if !a.pair(item.terms, partners[i].terms) || was.columns && !a.label(item.tokens, partners[i].tokens) {
			return false
		}
		positions[item.position] = partners[i].position
	}
	if was.free && was.columns {
		a.Columns = tree.Inverse(positions)
	}
	return true
}

// partners returns the live items in the order of the recorded ones. Only those with one key change places.
func (a *aligner) partners(was, is []item) []item {
	partners := slices.Clone(is)
	for from, to := 0, 0; from < len(was); from = to {
		for to < len(was) && was[to].key == was[from].key {
			to++
		}
		if to-from == 1 {
			continue
		}
		want, got := make([]uint64, to-from), make([]uint64, to-from)
		for i := range want {
			want[i], got[i] = a.recorded.hash(was[from+i].terms), a.live.hash(is[from+i].terms)
		}
		for i, partner := range tree.Pair(want, got) {
			partners[from+i] = is[from+partner]
		}
	}
	return partners
}

// hash sums up the values in some terms. It only suggests partners, whose values are compared afterwards.
func (s side) hash(terms []term) (hash uint64) {
	for _, t := range terms {
		var part uint64
		if t.list != nil {
			for i, item := range t.list.items {
				if t.list.free {
					i = 0
				}
				part += maphash.Comparable(seed, [2]uint64{uint64(i), s.hash(item.terms)})
			}
		} else if token := s.tokens[t.token]; !token.isValue() {
			continue
		} else if n, isParam := s.params[t.token]; !isParam {
			part = maphash.String(seed, s.now(strings.Trim(token.Text, `'"`)))
		} else if n >= 0 && n < len(s.values) {
			for text := range s.values[n].Texts() {
				part += maphash.String(seed, s.now(text))
			}
		}
		hash = maphash.Comparable(seed, [2]uint64{hash, part})
	}
	return hash
}

// label notes both names that a column may get: its whole text, and its last word. It reports false if a name now has two spellings.
func (a *aligner) label(was, is Tokens) bool {
	if a.live.normalForm == a.recorded.normalForm || len(was) == 0 {
		return true
	}
	note := func(was, is string) bool {
		earlier, noted := a.Labels[was]
		a.Labels[was] = is
		return !noted || earlier == is
	}
	last, liveLast := was[len(was)-1], is[len(is)-1]
	isName := (last.Kind == Word || last.Kind == QuotedName) && !last.Is("end")
	if !a.live.dialect.mysqlGrammar {
		return !isName || note(last.Name(), liveLast.Name())
	}
	return (!isName || note(last.Unquote(), liveLast.Unquote())) && (isName && len(was) == 1 || note(a.recorded.sql[was[0].At:last.end()], a.live.sql[is[0].At:liveLast.end()]))
}

// Renumbered reports whether any parameter has another index in the live text.
func (a *Alignment) Renumbered() bool {
	return slices.ContainsFunc(a.places, func(p place) bool { return p.recorded != p.live })
}

// Recorded returns a list of live parameters in the order of the recorded one. It
// reports false if that would lose one, as when two that differ are for one place.
func (a *Alignment) Recorded(recorded, live tree.Node) (tree.Node, bool) {
	moved, ok := a.move(live, func(p place) (from, to int) { return p.live, p.recorded })
	if !ok || len(moved.Kids) != len(recorded.Kids) || !slices.ContainsFunc(a.places, func(p place) bool { return p.unordered }) {
		return moved, ok
	}
	ordered := map[int]bool{}
	for _, p := range a.places {
		ordered[p.recorded] = ordered[p.recorded] || !p.unordered
	}
	return moved.Map(func(i int, value tree.Node) tree.Node {
		if isOrdered, used := ordered[i]; used && !isOrdered {
			value.Text = alignArray(recorded.Kids[i].Text, value.Text, "", a.now)
		}
		return value
	}), true
}

// Live returns a list that has something for each recorded parameter, such as its type, in the order of the live ones.
func (a *Alignment) Live(recorded tree.Node) (tree.Node, bool) {
	return a.move(recorded, func(p place) (from, to int) { return p.recorded, p.live })
}

func (a *Alignment) move(list tree.Node, ends func(place) (from, to int)) (tree.Node, bool) {
	if !a.Renumbered() {
		return list, true
	}
	moved, used, size := make([]tree.Node, len(a.places)), make([]bool, len(list.Kids)), 0
	for _, p := range a.places {
		from, to := ends(p)
		if from < 0 || from >= len(used) || to < 0 || to >= len(moved) || moved[to].Exists() && !moved[to].Equal(list.Kids[from]) {
			return list, false
		}
		moved[to], used[from], size = list.Kids[from], true, max(size, to+1)
	}
	list.Kids = moved[:size]
	return list, !slices.Contains(used, false) && !slices.ContainsFunc(list.Kids, func(n tree.Node) bool { return !n.Exists() })
}

// alignArray puts the members of a live PostgreSQL array, {a,"b c"} between quotes, into the order of a recorded one.
func alignArray(recorded, live, quote string, now func(string) string) string {
	was, is := arrayMembers(recorded, quote), arrayMembers(live, quote)
	if len(was) != len(is) || len(is) < 2 {
		return live
	}
	want, got := make([]string, len(was)), make([]string, len(is))
	for i := range was {
		want[i], got[i] = now(strings.Trim(was[i], `"`)), strings.Trim(is[i], `"`)
	}
	for i, partner := range tree.Pair(want, got) {
		was[i] = is[partner]
	}
	return quote + "{" + strings.Join(was, ",") + "}" + quote
}

// arrayMembers returns nil for anything but an array of one dimension with commas between its members.
func arrayMembers(text, quote string) (members []string) {
	text, opens := strings.CutPrefix(text, quote+"{")
	text, closes := strings.CutSuffix(text, "}"+quote)
	if !opens || !closes {
		return nil
	}
	from, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '(':
			return nil
		case c == ',':
			members, from = append(members, text[from:i]), i+1
		}
	}
	return append(members, text[from:])
}
