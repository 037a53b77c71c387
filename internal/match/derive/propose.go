package derive

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
)

// proposal is the search of one test.
type proposal struct {
	*Test
	checks    []learned.Check
	rules     []learned.Rule
	given     []field // so far
	explained []string
	sources   map[learned.Relation]map[string]field
}

// Propose returns the relations that hold in a round of the unchanged app. A later round may yet refute one.
// The rules free the signatures that were as recorded, as they will not be with another key.
func (t *Test) Propose() ([]learned.Check, []learned.Rule) {
	p := &proposal{Test: t, sources: map[learned.Relation]map[string]field{}}
	for _, m := range t.Messages {
		if m.given() {
			p.given = append(p.given, t.fieldsIn(m)...)
		} else {
			p.search(m)
		}
	}
	return p.checks, p.rules
}

func (p *proposal) add(c learned.Check) {
	if !slices.Contains(p.checks, c) {
		p.checks = append(p.checks, c)
	}
}

func (p *proposal) search(m Message) {
	p.explained = nil
	unchanged := m.Live.Equal(m.Recorded)
	recorded := sync.OnceValue(func() map[string]bool {
		values := map[string]bool{}
		for _, f := range fieldsOf(m.Name, m.Recorded) {
			for _, value := range slices.Concat(tokensOf(f.text), passwordHashesIn(f.text), jwtPattern.FindAllString(f.text, -1)) {
				values[value] = true
			}
		}
		return values
	})
	for _, f := range p.fieldsIn(m) {
		isSignature := signatureName.MatchString(f.name())
		if f.opened || unchanged && !isSignature || strings.EqualFold(f.at, "header.Etag") {
			continue
		}
		for _, token := range p.issued(m, []string{f.text}) {
			p.searchJWT(f, token)
		}
		for _, hash := range passwordHashesIn(f.text) {
			if !recorded()[hash] && !p.wasGiven(m, hash) {
				p.searchPassword(f, hash)
			}
		}
		digests := digestsIn(f.text)
		for _, token := range slices.Sorted(maps.Keys(digests)) {
			if steady := recorded()[token]; (!steady || isSignature) && !p.isExplained(token) && p.affords(f.text) && !p.wasGiven(m, token) {
				p.searchDigest(m, f, token, digests[token], steady)
			}
		}
	}
	for _, f := range p.credentials(m) {
		if !p.isExplained(f.text) {
			if c, ok := p.explainCredential(f, p.given); ok {
				p.add(c)
			}
		}
	}
	for _, hidden := range m.Hidden {
		if !p.isExplained(hidden.Text) && !p.wasGiven(m, hidden.Text) {
			p.add(field{in: m.Name, at: AnyItem(hidden.Key)}.check(learned.Unverified))
		}
	}
}

func (p *proposal) isExplained(text string) bool {
	return slices.ContainsFunc(p.explained, func(value string) bool { return strings.Contains(text, value) || strings.Contains(value, text) })
}

func (p *proposal) searchJWT(f field, token string) {
	if p.Settings.keyOf(func(value string) bool { return value == token }) != "" { // it is an API key
		return
	}
	p.explained = append(p.explained, token)
	c, j := f.check(learned.SignedJWT), parseJWT(token)
	if c.Key = p.Settings.keyOf(j.signedWith); c.Key == "" {
		if at := slices.IndexFunc(p.givenKeys(), func(key field) bool { return j.signedWith(key.text) }); at >= 0 {
			c.Key = p.givenKeys()[at].String()
		} else {
			c.Is = learned.Unverified
		}
	}
	if !lacksKey(token) {
		p.add(c)
	}
}

// givenKeys lists the latest values that the app was handed and that may be keys, as a webhook's secret in a row is.
func (p *proposal) givenKeys() (keys []field) {
	const most = 16
	for _, f := range slices.Backward(p.given) {
		if !f.opened && len(keys) < most && (sensitive.LooksLikeKey(f.text) || sensitive.WithholdingOf(f.name()) == sensitive.Always) {
			keys = append(keys, f)
		}
	}
	return keys
}

func (p *proposal) searchPassword(f field, hash string) {
	p.explained = append(p.explained, hash)
	c := f.check(learned.Unverified)
	for _, password := range passwordFields(slices.DeleteFunc(slices.Clone(p.given), func(f field) bool { return f.in != learned.Request })) {
		if c.Of == "" && p.isHashOf(hash, password.text) {
			c.Is, c.Of = learned.Password, password.String()
		}
	}
	p.add(c)
}

func (p *proposal) searchDigest(m Message, f field, token, digest string, steady bool) {
	name := hashOfSize[len(digest)]
	if p.sources[name] == nil && !steady {
		p.sources[name] = p.digestsOfFields(name)
	}
	if source, found := p.sources[name][digest]; found && !steady {
		c := f.check(name)
		c.Of, p.explained = source.String(), append(p.explained, token)
		p.add(c)
		return
	}
	c, found := p.findHMAC(m, f, digest, p.givenKeys())
	if !found {
		return
	}
	p.explained = append(p.explained, token)
	if p.add(c); steady && strings.HasPrefix(c.Key, "$") {
		p.rules = append(p.rules, learned.Rule{In: c.In, At: f.at, Form: learned.Token, Value: token})
	}
}
