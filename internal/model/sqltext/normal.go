package sqltext

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// Normal returns what is left of sql without its layout, its values, and the order of the lists whose order
// means nothing, which it shows in braces. It is the key of a call: Align can pair only texts that have the same.
func (d Dialect) Normal(sql string) string { return d.normal(sql).key }

// normalForm is a text's tokens in their normal order. It never changes once it is built.
type normalForm struct {
	dialect   Dialect
	sql, key  string
	tokens    Tokens
	spellings []string     // of each token
	params    map[int]int  // by token, its index among the parameters
	arrays    map[int]bool // the tokens that are arrays whose order means nothing
	aliases   aliases
	terms     []term
}

// term is a token, by its index, or a list.
type term struct {
	token int
	list  *list
}

// list is the items between commas, ANDs or ORs.
type list struct {
	items     []item // in the order of their keys, if it is free
	separator string
	free      bool // its order means nothing
	columns   bool // of a SELECT or a RETURNING. If it is free too, they are those of the reply
}

type item struct {
	terms    []term
	key      string
	position int // in the list as it was written
	tokens   Tokens
}

// recent keeps the forms of short texts, since an app sends the same few again and again.
var (
	recent [512]atomic.Pointer[normalForm]
	seed   = maphash.MakeSeed()
)

const longestRecent = 4096

func (d Dialect) normal(sql string) *normalForm {
	if len(sql) > longestRecent {
		return d.newNormalForm(sql)
	}
	slot := &recent[maphash.String(seed, sql)%uint64(len(recent))]
	f := slot.Load()
	if f == nil || f.sql != sql || f.dialect != d {
		f = d.newNormalForm(sql)
		slot.Store(f)
	}
	return f
}

func (d Dialect) newNormalForm(sql string) *normalForm {
	f := &normalForm{dialect: d, sql: sql, params: map[int]int{}, arrays: map[int]bool{}}
	for t := range d.Tokens(sql) {
		if t.Kind >= Hint {
			f.tokens = append(f.tokens, t)
		}
	}
	for len(f.tokens) > 0 && f.tokens[len(f.tokens)-1].Text == ";" {
		f.tokens = f.tokens[:len(f.tokens)-1]
	}
	f.aliases = d.aliasesOf(f.tokens)
	f.tokens = slices.DeleteFunc(f.tokens, func(t Token) bool {
		spelling, isAlias := f.aliases[t.At]
		return isAlias && spelling == ""
	})
	for i, t := range f.tokens {
		if t.Kind == Parameter {
			n, _ := strconv.Atoi(t.Text[1:])
			f.params[i] = n - 1
		} else if t.Text == "?" && d.mysqlGrammar {
			f.params[i] = len(f.params)
		}
	}
	hidesCode := d.hidesCode(sql)
	f.terms = make([]term, 0, len(f.tokens))
	for from, to := 0, 0; from < len(f.tokens); from = to + 1 {
		for to = from; to < len(f.tokens) && f.tokens[to].Text != ";"; to++ {
		}
		if to > from {
			s := Statement{Tokens: f.tokens[from:to]}
			f.spellings = append(f.spellings, d.spellings(sql, s, f.aliases)...)
			r := listReader{normalForm: f, first: from, alone: to-from == len(f.tokens)}
			f.terms = r.statement(f.terms, s, hidesCode)
		}
		if to < len(f.tokens) {
			f.spellings, f.terms = append(f.spellings, ";"), append(f.terms, term{token: to})
		}
	}
	f.key = f.spell(f.terms)
	return f
}

func (f *normalForm) spell(terms []term) string {
	if len(terms) == 1 && terms[0].list == nil {
		return f.spellings[terms[0].token]
	}
	var out strings.Builder
	for _, t := range terms {
		text, joined := "", false
		if t.list == nil {
			text, joined = strings.CutPrefix(f.spellings[t.token], noSpace)
		}
		if !joined && out.Len() > 0 {
			out.WriteByte(' ')
		}
		if out.WriteString(text); t.list != nil {
			t.list.spell(&out)
		}
	}
	return out.String()
}

func (l *list) spell(out *strings.Builder) {
	if l.free {
		out.WriteByte('{')
		defer out.WriteByte('}')
	}
	for i, item := range l.items {
		if i > 0 {
			out.WriteString(l.separator)
		}
		out.WriteString(item.key)
	}
}

// sort leaves items with one key in the order in which they were written.
func (l *list) sort() {
	byKey := func(a, b item) int { return strings.Compare(a.key, b.key) }
	if l.free && !slices.IsSortedFunc(l.items, byKey) {
		slices.SortFunc(l.items, func(a, b item) int {
			if order := byKey(a, b); order != 0 {
				return order
			}
			return a.position - b.position
		})
	}
}
