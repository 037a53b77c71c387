package sqltext

import (
	"iter"
	"slices"
	"strings"
)

// Dialect holds what differs between servers.
type Dialect struct {
	dollars        bool // $1 is a parameter, $tag$…$tag$ a string
	nestedComments bool
	Backslashes    bool // a backslash escapes in every string, not only in E'…'
	hashComments   bool // # opens a comment, and -- does only before white space
	nameQuote      byte // the other of " and ` quotes a string, or nothing
	mysqlGrammar   bool // a verb may have modifiers such as IGNORE, and BEGIN and END also enclose a procedure
}

// The dialects, with their servers' default settings.
var (
	Postgres = Dialect{dollars: true, nestedComments: true, nameQuote: '"'}
	MySQL    = Dialect{Backslashes: true, hashComments: true, nameQuote: '`', mysqlGrammar: true}
)

// TokenKind is the class of a token.
type TokenKind uint8

// A Hint is a comment that the server acts on: /*+ … */ or /*! … */.
const (
	Space TokenKind = iota
	Comment
	Hint
	Word
	QuotedName
	String
	Number
	Parameter
	Symbol
)

// Token is a piece of SQL, as written, that starts at byte At.
type Token struct {
	Kind TokenKind
	Text string
	At   int
}

// Is reports whether the token is one of these keywords or symbols, in any letter case.
func (t Token) Is(words ...string) bool {
	for _, word := range words {
		if len(word) == len(t.Text) && strings.EqualFold(t.Text, word) {
			return true
		}
	}
	return false
}

// Name returns what a word, quoted name or plain string spells. Words fold to lower case.
func (t Token) Name() string {
	if t.Kind != QuotedName && t.Kind != String || len(t.Text) < 2 {
		return strings.ToLower(t.Text)
	}
	quote := t.Text[:1]
	return strings.ReplaceAll(t.Text[1:len(t.Text)-1], quote+quote, quote)
}

// Literal returns what a string in single quotes spells, and the letter before it, if any.
func (d Dialect) Literal(t Token) (prefix, value string, ok bool) {
	prefix, _, ok = strings.Cut(t.Text[:min(len(t.Text), 2)], "'")
	if t.Text = t.Text[len(prefix):]; t.Kind != String || !ok || len(t.Text) < 2 || !strings.HasSuffix(t.Text, "'") || strings.ContainsAny(prefix, `"$`) {
		return "", "", false
	}
	if d.Backslashes {
		return prefix, t.Unquote(), true
	} else if prefix == "E" || prefix == "e" { // the two that drivers write; the others stay as they are
		return prefix, strings.NewReplacer(`\\`, `\`, `''`, `'`).Replace(t.Text[1 : len(t.Text)-1]), true
	}
	return prefix, t.Name(), true
}

// Tokens is a run of tokens, without white space and comments.
type Tokens []Token

// At returns the token at an index, or outside the run one that is no word or symbol.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// StartsWith reports whether these words come first, in this order.
func (ts Tokens) StartsWith(words ...string) bool {
	return len(ts) >= len(words) && slices.EqualFunc(ts[:len(words)], words, func(t Token, word string) bool { return t.Is(word) })
}

// Index returns where these words first come in a row, or -1.
func (ts Tokens) Index(words ...string) int {
	for i := range ts {
		if ts[i:].StartsWith(words...) {
			return i
		}
	}
	return -1
}

// Skip returns what follows all the leading tokens that are among words.
func (ts Tokens) Skip(words ...string) Tokens {
	for len(ts) > 0 && ts[0].Is(words...) {
		ts = ts[1:]
	}
	return ts
}

// spell joins tokens with spaces, without their quotes and in lower case but for what was quoted.
func (ts Tokens) spell() string {
	words := make([]string, len(ts))
	for i, t := range ts {
		words[i] = t.Name()
	}
	return strings.Join(words, " ")
}

// nesting is what a token adds to the depth of brackets.
func (t Token) nesting() int {
	switch t.Text {
	case "(":
		return 1
	case ")":
		return -1
	}
	return 0
}

// Tokens yields tokens that together are exactly sql.
func (d Dialect) Tokens(sql string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for at := 0; at < len(sql); {
			kind, size := d.next(sql[at:])
			if !yield(Token{kind, sql[at : at+size], at}) {
				return
			}
			at += size
		}
	}
}

func (d Dialect) next(s string) (TokenKind, int) {
	c, second := s[0], byteAt(s, 1)
	switch {
	case isSpace(c):
		return Space, span(s, 1, isSpace)
	case c == '-' && second == '-' && (!d.hashComments || byteAt(s, 2) <= ' '), c == '#' && d.hashComments:
		return Comment, span(s, 1, func(c byte) bool { return c != '\n' && c != '\r' })
	case c == '/' && second == '*':
		if third := byteAt(s, 2); third == '+' || third == '!' || strings.HasPrefix(s, "/*M!") {
			return Hint, d.blockComment(s)
		}
		return Comment, d.blockComment(s)
	case c == d.nameQuote:
		return QuotedName, quoted(s, 0, false)
	case c == '\'' || c == '"':
		return String, quoted(s, 0, d.Backslashes)
	case second == '\'' && strings.IndexByte("eEbBxXnN", c) >= 0:
		return String, quoted(s, 1, d.Backslashes || c == 'e' || c == 'E')
	case isDigit(c) || c == '.' && isDigit(second):
		return Number, number(s)
	case c == '$' && d.dollars:
		return dollar(s)
	case isLetter(c):
		return Word, span(s, 1, func(c byte) bool { return isAlphanumeric(c) || c == '$' })
	}
	return Symbol, 1
}

func (d Dialect) blockComment(s string) int {
	depth := 1
	for i := 2; i+1 < len(s); i++ {
		if s[i:i+2] == "*/" {
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		} else if d.nestedComments && s[i:i+2] == "/*" {
			depth, i = depth+1, i+1
		}
	}
	return len(s)
}

func quoted(s string, open int, backslashes bool) int {
	for i := open + 1; i < len(s); i++ {
		if s[i] == '\\' && backslashes || s[i] == s[open] && byteAt(s, i+1) == s[open] {
			i++
		} else if s[i] == s[open] {
			return i + 1
		}
	}
	return len(s)
}

func number(s string) int {
	end := span(s, 1, func(c byte) bool { return isAlphanumeric(c) || c == '.' })
	if sign := byteAt(s, end); s[end-1]|0x20 == 'e' && (sign == '+' || sign == '-') && isDigit(byteAt(s, end+1)) {
		return span(s, end+1, isDigit)
	}
	return end
}

func dollar(s string) (TokenKind, int) {
	if isDigit(byteAt(s, 1)) {
		return Parameter, span(s, 1, isDigit)
	}
	end := span(s, 1, isAlphanumeric)
	if byteAt(s, end) != '$' {
		return Symbol, 1
	}
	tag := s[:end+1]
	if body := strings.Index(s[len(tag):], tag); body >= 0 {
		return String, body + 2*len(tag)
	}
	return String, len(s)
}

func span(s string, from int, in func(byte) bool) int {
	for from < len(s) && in(s[from]) {
		from++
	}
	return from
}

func byteAt(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

func isSpace(c byte) bool        { return c == ' ' || c >= '\t' && c <= '\r' }
func isDigit(c byte) bool        { return c >= '0' && c <= '9' }
func isLetter(c byte) bool       { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
