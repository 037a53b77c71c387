package secret

import (
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
)

// table replaces many texts at once, each by another of its length, in one pass.
type table struct {
	pairs   map[string]*pair // by folded text
	lengths map[uint64][]int // of the texts that start with these bytes, longest first
	starts  []uint64         // a bit per hashed key of lengths, so that most bytes need no look-up
	bytes   alphabet         // those that a known text may be written with, in any encoding
	inField int              // how many pairs only a field's name may show
	used    []*pair          // in the order of their first use
}

type pair struct {
	from, to string
	reach    reach
	field    string // where it was first found
	used     bool
	digested bool // its hashes are known too
	handed   bool // to the app, by a client or a dependency
	number   int  // among the secrets of its name
}

// fold makes a space and a plus alike, as they are in a form.
func fold(text string) string { return strings.ReplaceAll(text, "+", " ") }

const startBits = 20

// startOf is the folded start of text.
func startOf(text []byte) (key uint64) {
	for _, c := range text[:minEverywhere] {
		key = shifted(key, c)
	}
	return key
}

// shifted is the start of the text one byte further on, which ends in c.
func shifted(key uint64, c byte) uint64 {
	if c == '+' {
		c = ' '
	}
	return (key<<8 | uint64(c)) & (1<<(8*minEverywhere) - 1)
}

// placeOf is where a start has its bit in table.starts.
func placeOf(key uint64) (word, bit uint64) {
	hash := key * 0x9e3779b97f4a7c15 >> (64 - startBits)
	return hash / 64, 1 << (hash % 64)
}

func (t *table) get(text string) *pair { return t.pairs[fold(text)] }

func (t *table) add(from, to string) *pair {
	if t.pairs == nil {
		t.pairs, t.lengths, t.starts = map[string]*pair{}, map[uint64][]int{}, make([]uint64, 1<<startBits/64)
		t.bytes = plainText
	}
	p := &pair{from: from, to: to, reach: reachOf(from)}
	if t.pairs[fold(from)] = p; p.reach != everywhere || strings.Count(from, " ")+1 >= sensitive.FewestWords {
		t.inField++
	}
	if p.reach == namedField {
		return p
	}
	for _, c := range []byte(from) {
		t.bytes[c] = 1
	}
	key := startOf([]byte(from))
	word, bit := placeOf(key)
	t.starts[word] |= bit
	if at, known := slices.BinarySearchFunc(t.lengths[key], len(from), func(a, b int) int { return b - a }); !known {
		t.lengths[key] = slices.Insert(t.lengths[key], at, len(from))
	}
	return p
}

func (t *table) write(p *pair, text []byte) {
	if !p.used {
		p.used, t.used = true, append(t.used, p)
	}
	for i := range text {
		if p.from[i] != p.to[i] {
			text[i] = p.to[i]
		}
	}
}

// swap replaces each known text that stands in text as it is.
func (t *table) swap(text []byte) {
	var key uint64
	free := 0 // what is before it has been replaced
	for end, c := range text {
		key = shifted(key, c)
		at := end + 1 - minEverywhere
		if word, bit := placeOf(key); t.starts[word]&bit == 0 || at < free {
			continue
		}
		for _, n := range t.lengths[key] {
			if at+n > len(text) {
				continue
			}
			if p := t.get(string(text[at : at+n])); p != nil && p.reaches(text, at, at+n) {
				t.write(p, text[at:at+n])
				free = at + n
				break
			}
		}
	}
}

func (p *pair) reaches(text []byte, start, end int) bool {
	switch p.reach {
	case wholeValue:
		return standsAlone(text, start, end)
	case wholeNumber:
		return !continues(text, start-1, -1) && !continues(text, end, 1)
	}
	return true
}

// continues reports whether the byte beside a number makes it part of a word, a longer number or a fraction.
func continues(text []byte, at, step int) bool {
	is := func(at int, class func(byte) bool) bool { return at >= 0 && at < len(text) && class(text[at]) }
	return is(at, isLetter) || is(at, isDigit) || is(at+step, isDigit) && text[at] == '.'
}

// standsAlone reports whether a span is a whole value, and no key.
func standsAlone(text []byte, start, end int) bool {
	after := string(text[end:min(end+2, len(text))])
	return (start == 0 || strings.IndexByte(`"'=:>`, text[start-1]) >= 0) &&
		(after == "" || strings.IndexByte("\"'&;<@\r\n", after[0]) >= 0 && after != `":`)
}

// anywhere replaces each known text in every encoding.
func (t *table) anywhere(text string) string {
	if len(text) < minEverywhere || len(t.lengths) == 0 {
		return text
	}
	return edited(text, func(b []byte) {
		for start, end := range t.bytes.runs(b, minEverywhere) {
			// The byte on each side tells whether a value stands alone.
			inEveryEncoding(b[max(0, start-1):min(len(b), end+1)], maxLayers, t.swap)
		}
	})
}

// inNamedField is the visit that replaces what is too short or common to be replaced anywhere else.
func (t *table) inNamedField(f field, value []byte) {
	p := t.get(string(value))
	if p == nil && f.Kind >= sensitive.Password { // a recording may know only the start of a password in a form
		value = upTo(value, ";#',")
		p = t.get(string(value))
	}
	if p != nil && (p.reach != everywhere && f.Kind != sensitive.Vague && f.Kind != sensitive.Plain || f.Shape.Fits(value)) {
		t.write(p, value)
	}
}

func edited(text string, change edit) string {
	b := []byte(text)
	if change(b); string(b) == text {
		return text
	}
	return string(b)
}
