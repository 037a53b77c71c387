package learn

import (
	"encoding/binary"
	"net/url"
	"slices"
	"strings"
	"time"

	"provenflow/internal/model/learned"
)

// Session holds the variables of one replay of one set. It is not safe for
// concurrent use, and neither are its scopes.
type Session struct {
	Machine Machine
	// Reveal, if set, gives recorded text with real secrets in place of their stand-ins.
	Reveal func(string) string
	// RevealOwn does so only for those that can be keys of the app's. The others are data, which it must repeat.
	RevealOwn func(string) string
	// Slack is how much further than usual the app's clock may run in a test.
	Slack time.Duration
	// AnyOrder makes every list in the body of a response unordered.
	AnyOrder bool

	spellings map[string]spelling  // by recorded text
	lengths   map[uint32][]int     // of the spellings that start with these bytes, longest first
	starts    []uint64             // a bit per hashed key of lengths, so that most bytes need no look-up
	owners    map[string]*variable // by live value
	instants  map[int64]*instant   // by recorded microsecond
	wholes    *Session             // see bindWhole
	slowest   time.Duration        // the longest that any scope took, recorded or live
	journal   []func()             // undoes, in order, what the current comparison concluded
}

type variable struct {
	form           learned.Form
	recorded, live string // live is empty until it is bound
	assumed        bool   // live is the recorded value, which was sent before the app had made one
	in, at         string // these are as in its learned.Rule
	size           int
	shared         bool
}

// spelling is one way to write a variable, such as percent-encoded.
type spelling struct {
	*variable
	spell func(string) string // nil for the value as it was learned
}

// NewSession starts a replay with no variable known.
func NewSession() *Session {
	return &Session{
		spellings: map[string]spelling{},
		lengths:   map[uint32][]int{},
		owners:    map[string]*variable{},
		instants:  map[int64]*instant{},
	}
}

// Declare makes the variables among rules known to every scope.
func (s *Session) Declare(rules []learned.Rule) {
	for _, rule := range rules {
		s.declare(rule)
	}
	s.journal = nil
}

// Replace makes a recorded token stand for a live one, as if the app had issued that.
func (s *Session) Replace(recorded, live string) {
	s.declare(learned.Rule{Form: learned.JWT, Value: recorded})
	s.bind(s.spellings[recorded].variable, live)
	s.journal = nil
}

func (s *Session) declare(rule learned.Rule) {
	if !rule.Followed() {
		return
	}
	if known, ok := s.spellings[rule.Value]; ok && known.spell == nil {
		if rule.Shared && !known.shared {
			known.shared = true
			s.journal = append(s.journal, func() { known.shared = false })
		}
		return
	}
	v := &variable{form: rule.Form, recorded: rule.Value, in: rule.In, at: rule.At, size: rule.Size, shared: rule.Shared}
	s.index(rule.Value, spelling{variable: v})
	for _, spell := range respellings(rule.Form) {
		text := spell(rule.Value)
		if _, known := s.spellings[text]; !known && len(text) >= learned.MinVariable {
			s.index(text, spelling{v, spell})
		}
	}
}

func respellings(form learned.Form) []func(string) string {
	switch form {
	case learned.UUID:
		return []func(string) string{strings.ToUpper, strings.ToLower, func(id string) string { return strings.ReplaceAll(id, "-", "") }}
	case learned.Hex:
		return []func(string) string{strings.ToUpper, strings.ToLower, dashed}
	case learned.Token, learned.Code, learned.Secret, learned.Encoded, learned.Signed:
		return []func(string) string{url.QueryEscape, unescaped}
	case learned.ETag:
		return []func(string) string{func(tag string) string { return strings.ReplaceAll(tag, `"`, `\"`) }}
	}
	return nil
}

func dashed(hex string) string {
	if len(hex) != 32 {
		return hex
	}
	return strings.ToLower(hex[:8] + "-" + hex[8:12] + "-" + hex[12:16] + "-" + hex[16:20] + "-" + hex[20:])
}

func unescaped(token string) string {
	if plain, err := url.PathUnescape(token); err == nil {
		return plain
	}
	return token
}

const startBits = 20

func startOf(text string) (key, word uint32, bit uint64) {
	key = binary.LittleEndian.Uint32([]byte(text[:4]))
	hash := key * 2654435761 >> (32 - startBits)
	return key, hash / 64, 1 << (hash % 64)
}

func (s *Session) index(text string, sp spelling) {
	if s.starts == nil {
		s.starts = make([]uint64, 1<<startBits/64)
	}
	key, word, bit := startOf(text)
	s.starts[word] |= bit
	if at, known := slices.BinarySearchFunc(s.lengths[key], len(text), func(a, b int) int { return b - a }); !known {
		s.lengths[key] = slices.Insert(s.lengths[key], at, len(text))
	}
	put(s, s.spellings, text, sp)
}

// put sets a map's entry in a way that can be undone.
func put[K comparable, V any](s *Session, m map[K]V, key K, value V) {
	old, had := m[key]
	m[key] = value
	s.journal = append(s.journal, func() {
		if had {
			m[key] = old
		} else {
			delete(m, key)
		}
	})
}

func (s *Session) bind(v *variable, live string) {
	old, assumed := v.live, v.assumed
	v.live, v.assumed = live, false
	s.journal = append(s.journal, func() { v.live, v.assumed = old, assumed })
	if live != "" {
		put(s, s.owners, live, v)
	}
}

func (s *Session) checkpoint() (undo func()) {
	mark := len(s.journal)
	return func() {
		for _, step := range slices.Backward(s.journal[mark:]) {
			step()
		}
		s.journal = s.journal[:mark]
	}
}

// nextVariable finds the first variable in text at or after from, and the longest there.
func (s *Session) nextVariable(text string, from int) (hole, bool) {
	if s.starts == nil {
		return hole{}, false
	}
	for i := from; i+learned.MinVariable <= len(text); i++ {
		key, word, bit := startOf(text[i:])
		if s.starts[word]&bit == 0 {
			continue
		}
		for _, n := range s.lengths[key] {
			if i+n > len(text) {
				continue
			}
			if sp, ok := s.spellings[text[i:i+n]]; ok && (sp.form != learned.Code || standsAlone(text, i, i+n)) {
				return hole{start: i, end: i + n, Rule: learned.Rule{Form: sp.form, Size: sp.size}, spelling: sp}, true
			}
		}
	}
	return hole{}, false
}

// standsAlone tells a code from the same characters inside a longer word or number.
func standsAlone(text string, start, end int) bool {
	before := text[:start]
	escaped := len(before) >= 3 && before[len(before)-3] == '%' || len(before) >= 2 && before[len(before)-2] == '\\'
	fraction := lastByte(before) == '.' && isDigit(lastByte(before[:start-1]))
	return (!isAlnum(lastByte(before)) || escaped) && !fraction && !isAlnum(nextByte(text, end))
}

// forget unbinds the variables among rules, and all times.
func (s *Session) forget(rules []learned.Rule) {
	for _, rule := range rules {
		if sp := s.spellings[rule.Value]; rule.Followed() && sp.variable != nil && sp.form != learned.Secret {
			s.bind(sp.variable, "")
		}
	}
	instants := s.instants
	s.instants = map[int64]*instant{}
	s.journal = append(s.journal, func() { s.instants = instants })
}

// now is how the spelling reads in this run, if its variable is bound.
func (sp spelling) now() (string, bool) {
	switch {
	case sp.variable == nil || sp.live == "":
		return "", false
	case sp.spell != nil:
		return sp.spell(sp.live), true
	}
	return sp.live, true
}
