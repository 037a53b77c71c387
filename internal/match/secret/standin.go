package secret

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"

	"provenflow/internal/model/sensitive"
)

// learn gives each part of a secret a stand-in, and a name that says whether it may be the app's own.
func (f *Finder) learn(s source, at field, value string) {
	if object, _, encoded := encodedObject(value); encoded && at.Kind <= sensitive.Token {
		f.looking(given).text(object, 1)
	}
	if !at.Shape.Fits([]byte(value)) {
		at.Shape = sensitive.ShapeOf(value)
	}
	name := at.Name
	switch {
	case at.Shape != nil && (at.Shape.Personal || !f.configured[value]):
		name = at.Shape.Name
	case at.Shape != nil:
		name += " setting"
	case at.InTable && !f.configured[value], at.Kind == sensitive.Token && !f.configured[value] && sensitive.IsConstant(name, value):
		name += sensitive.WordMark
	}
	for _, part := range partsOf(at, value) {
		p := f.table.get(part)
		if p == nil {
			p = f.add(at, name, part, f.standIn(at, part))
		}
		if s == given && !p.digested && (at.Shape != nil || at.Kind == sensitive.Password) && strings.ContainsFunc(p.to, isReplaced) {
			f.addDigests(at, name, p)
		}
	}
}

func (f *Finder) add(at field, name, value, standIn string) *pair {
	p := f.table.add(value, standIn)
	p.field, f.fields[p], f.spare = f.withoutIDs(strings.TrimSuffix(at.Name, sensitive.WordMark)), f.withoutIDs(name), append(f.spare, p)
	return p
}

var idInName = regexp.MustCompile(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:alnum:]]{8,}`)

// withoutIDs makes a field's name fit to be committed. A key of Redis or of a map may itself hold a secret, known yet or not.
func (f *Finder) withoutIDs(name string) string {
	return idInName.ReplaceAllStringFunc(name, func(word string) string {
		if f.table.get(word) != nil || strings.ContainsAny(word, asciiClasses[0]) && sensitive.LooksRandom(word) || sensitive.LooksLikeKey(word) {
			return "id"
		}
		return word
	})
}

// addDigests hides a secret's unsalted hashes, which give a short one away. Each stands in as
// that hash of the stand-in, so an app that computes it is held to the right value.
func (f *Finder) addDigests(at field, name string, p *pair) {
	p.digested = true
	for _, newHash := range []func() hash.Hash{md5.New, sha1.New, sha256.New, sha512.New} {
		sum := func(text string) string {
			h := newHash()
			io.WriteString(h, text)
			return hex.EncodeToString(h.Sum(nil))
		}
		if value := sum(p.from); f.table.get(value) == nil {
			f.add(at, name+" hash"+sensitive.WordMark, value, sum(p.to))
		}
	}
}

// draw makes a new stand-in. Values that differ only in case, or in how their digits are grouped, get stand-ins that do.
func (f *Finder) draw(at field, value string) string {
	const tries = 5000 // a short number has few stand-ins
	key := strings.ToLower(value)
	if at.Shape != nil {
		key = sensitive.Compact(key)
	}
	var standIn string
	for try := range tries {
		rng := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, f.seed, try, key))))
		if at.Shape != nil {
			standIn = at.Shape.StandIn(value, rng, func(part string) string { return standInFor(part, rng) })
		} else {
			standIn = standInFor(value, rng)
		}
		if standIn != value && !f.standIns[standIn] && f.table.get(standIn) == nil && (reachOf(value) != wholeNumber || reachOf(standIn) == wholeNumber) {
			break
		}
	}
	f.standIns[standIn] = true
	return standIn
}
