// Package derive holds a value that a recording leaves free, or hides, to what the app makes it from.
//
// A digest, an HMAC, a JWT and a password's hash are functions of other values in their test and of the
// app's settings. A credential is a setting, a copy of what the app was handed, or a constant. Propose finds
// such relations in a round of the unchanged app, and Verify holds any later round to them. Both go by the
// live values alone, so CI may have other keys.
package derive

import (
	"fmt"
	"slices"
	"strings"

	"provenflow/internal/model/learned"
)

// Outcome is what a round shows of a check.
type Outcome int

const (
	Absent Outcome = iota // the value did not come, which is for the comparison to judge
	Holds
	Unknown // its key or its input is not at hand, so the value has only its form
	Broken
)

// Verify checks one value.
func (t *Test) Verify(c learned.Check) Outcome {
	outcome := t.verify(c)
	// Of several settings that had one value, the app may read just the one that is now missing.
	if outcome == Broken && strings.HasPrefix(c.Key, "$") && slices.ContainsFunc(strings.Fields(c.Key), func(name string) bool { return len(t.Settings.valuesOf(name)) == 0 }) {
		return Unknown
	}
	return outcome
}

func (t *Test) verify(c learned.Check) Outcome {
	m, came := t.message(c)
	switch {
	case !came || m.given():
		return Absent
	case c.Is == learned.Setting || c.Is == learned.Copy || c.Is == learned.Constant:
		return t.verifyCredential(c, m)
	}
	switch texts := textsAt(t.fieldsIn(m), c.At); {
	case c.Is == learned.Unverified && slices.ContainsFunc(t.issued(m, texts), lacksKey):
		return Broken
	case c.Is == learned.Unverified:
		return Unknown
	case len(texts) == 0:
		return Absent
	case c.Is == learned.SignedJWT:
		return t.verifyJWT(c, m, texts)
	case c.Is == learned.Password:
		return t.verifyPassword(c, texts)
	default:
		return t.verifyDigest(c, m, texts)
	}
}

// wasGiven reports whether a value is in what the app was handed before a message.
func (t *Test) wasGiven(before Message, value string) bool {
	for _, m := range t.Messages {
		if m.Name == before.Name {
			break
		}
		if m.given() && slices.ContainsFunc(t.fieldsIn(m), func(f field) bool { return strings.Contains(f.text, value) }) {
			return true
		}
	}
	return false
}

// Describe says what a broken check asks and what came instead, without any value.
func Describe(c learned.Check) (want, got string) {
	key := strings.Join(strings.Fields(c.Key), " or ")
	switch hash, keyed := strings.CutPrefix(strings.ToUpper(string(c.Is)), strings.ToUpper(learned.HMAC)); {
	case c.Is == learned.Setting:
		return "the value of " + key, "another value"
	case c.Is == learned.Copy:
		return "the value of " + c.Of, "another value"
	case c.Is == learned.Constant:
		return "the value that was recorded", "another, which is no setting of its own"
	case c.Is == learned.SignedJWT:
		return "a JWT signed with " + key, "one signed with another key"
	case c.Is == learned.Unverified:
		return "a JWT signed with a key", "one whose key is not set"
	case c.Is == learned.Password:
		return "a hash of " + c.Of, "a hash of something else"
	case keyed:
		return fmt.Sprintf("the HMAC-%s of %s%s with %s", hash, c.Prefix, c.Of, key), "one of another text, or with another key"
	default:
		return "the " + hash + " of " + c.Of, "another value"
	}
}
