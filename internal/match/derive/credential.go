package derive

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
)

var (
	scheme    = regexp.MustCompile(`^([A-Za-z][\w-]*) +(\S.*)$`)
	parameter = regexp.MustCompile(`(?:^|[,;&] *)([A-Za-z][\w-]*)=(?:"([^"]*)"|([^\s",&=][^\s",&]*))`)

	// A signature is computed, and what is unsteady is new in each call. Neither can be held to a constant.
	signatureName = regexp.MustCompile(`(?i)(?:sig|signature|mac|hash|digest|checksum|assertion|^response|^v\d)(?:[_-]?(?:sha|v)?\d*)$`)
	unsteadyName  = regexp.MustCompile(`(?i)nonce$|timestamp$|^(?:ts?|nc|date|created|expires)$`)
)

// partsOf splits a credential into the values that each have a source of their own.
func partsOf(f field) (parts []field) {
	part := func(name, text string) field { return field{in: f.in, at: f.at + "." + name, text: text} }
	if match := scheme.FindStringSubmatch(f.text); match != nil {
		f.text = match[2]
		if user, password, ok := strings.Cut(decoded(f.text), ":"); ok && strings.EqualFold(match[1], "Basic") {
			return []field{part("user", user), part("password", password)}
		}
	}
	for _, match := range parameter.FindAllStringSubmatch(f.text, -1) {
		text := match[2] + match[3]
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
		if match[1] == "Credential" { // AWS puts the day and the service after the key's id
			text, _, _ = strings.Cut(text, "/")
		}
		parts = append(parts, part(match[1], text))
	}
	if len(parts) == 0 {
		return []field{f}
	}
	return parts
}

// credentials lists the parts of what a message's recording has masked or left free.
func (t *Test) credentials(m Message) (parts []field) {
	for _, place := range []string{"header", "query"} {
		for _, recorded := range m.Recorded.Get(place).Kids {
			if live := m.Live.Get(place).Get(recorded.Key).Text; strings.Contains(recorded.Text, sensitive.Masked) && !strings.Contains(live, sensitive.Masked) && recorded.Key != "Referer" {
				parts = append(parts, partsOf(field{in: m.Name, at: place + "." + recorded.Key, text: live})...)
			}
		}
	}
	for _, own := range m.Own {
		parts = append(parts, field{in: m.Name, at: AnyItem(own.Key), text: own.Text})
	}
	return slices.DeleteFunc(parts, func(f field) bool { return f.text == "" })
}

// explainCredential says where the app has a credential from.
func (t *Test) explainCredential(f field, given []field) (c learned.Check, ok bool) {
	if c = f.check(learned.Setting); unsteadyName.MatchString(f.name()) {
		return c, false
	}
	if c.Key = t.Settings.keyOf(func(value string) bool { return value == f.text }); c.Key != "" {
		return c, true
	}
	if at := slices.IndexFunc(given, func(source field) bool { return !source.opened && copies(f.text, source.text) }); at >= 0 {
		c.Is, c.Of = learned.Copy, given[at].String()
		return c, true
	}
	isLong := len(f.text) >= sensitive.MinRandom
	if isLong && signatureName.MatchString(f.name()) {
		return f.check(learned.Unverified), true
	}
	c.Is, c.Digest = learned.Constant, learned.ShortDigest(f.at, f.text)
	if sensitive.LooksRandom(f.text) || len(digestsIn(f.text)) > 0 { // it may be from a file or a vault that we do not know
		c.On = t.Machine
	}
	return c, true
}

func copies(credential, source string) bool {
	return len(credential) >= sensitive.MinRandom && strings.Contains(source, credential)
}

func (t *Test) verifyCredential(c learned.Check, m Message) Outcome {
	texts := textsAt(t.credentials(m), c.At)
	var fits func(text string) bool
	switch sources := t.resolve(c, cmp.Or(c.Of, c.Key)); {
	case c.Is == learned.Constant && (c.On == "" || c.On == t.Machine):
		fits = func(text string) bool { return learned.ShortDigest(c.At, text) == c.Digest || t.Settings.isSpare(text) }
	case c.Is == learned.Copy && len(sources) > 0:
		fits = func(text string) bool {
			return slices.ContainsFunc(sources, func(source string) bool { return copies(text, source) })
		}
	case c.Is == learned.Setting && len(sources) > 0:
		fits = func(text string) bool { return slices.Contains(sources, text) }
	default:
		return Unknown
	}
	switch {
	case slices.ContainsFunc(texts, fits):
		return Holds
	case len(texts) == 0 && c.Is != learned.Copy: // as when CI's dummy has no parts
		return Unknown
	}
	return Broken
}
