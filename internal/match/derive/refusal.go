package derive

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

// signedValue ends in a signature, as a JWT, a signed cookie and a webhook's header do.
var signedValue = regexp.MustCompile(`[\w=%-]{4,}(?:\.|--|:|\||%3A|%7C|,v\d=)[\w+/%-]{20,}`)

const shortestHash = 20

// RefusesStandIn reports whether the app must refuse a test's request just because it holds a stand-in, so that the
// test would pass without the check that refused the real value. Each Message is Live with the real secrets, and
// Recorded as it is stored. refused says that the recorded response is a refusal. isGenerated is true of a
// stored text with a variable in it, for which a replay has a value of its own.
func (t *Test) RefusesStandIn(refused bool, isGenerated func(stored string) bool) bool {
	var sent, read []field // real values of which the replay has only stand-ins
	var passedOn []tree.Node
	for _, m := range t.Messages {
		real, stored := t.fieldsIn(m), fieldsOf(m.Name, m.Recorded)
		for i := range min(len(real), len(stored)) {
			switch {
			case real[i].opened || real[i].text == stored[i].text:
			case m.Name == learned.Request && strings.EqualFold(real[i].at, "header.Authorization") && !isGenerated(stored[i].text):
				sent = append(sent, partsOf(real[i])...)
			case m.Name == learned.Request:
				sent = append(sent, storedParts(real[i], stored[i], isGenerated)...)
			case m.given() && !isGenerated(stored[i].text):
				read = append(read, real[i])
			}
		}
		if !m.given() {
			passedOn = append(passedOn, m.Live)
		}
	}
	passwords := passwordFields(sent)
	for _, f := range read {
		hashes := passwordHashesIn(f.text)
		for _, password := range passwords {
			// Of a hash in another format we cannot tell whether the password was the right one.
			unknown := len(hashes) == 0 && len(f.text) >= shortestHash && sensitive.NewNames(nil).Field(password.name()).Kind >= sensitive.Password
			if unknown && refused || slices.ContainsFunc(hashes[:min(len(hashes), 1)], func(hash string) bool { return t.isHashOf(hash, password.text) }) {
				return true
			}
		}
	}
	return refused && slices.ContainsFunc(sent, func(f field) bool {
		signed := signedValue.FindString(f.text)
		return (signed != "" || signatureName.MatchString(f.name())) && !tree.Holds(cmp.Or(signed, f.text), passedOn...)
	})
}

// storedParts returns the cookies of a header, or else the whole field, that have a stand-in and no variable.
func storedParts(real, stored field, isGenerated func(string) bool) (parts []field) {
	reals, storeds := []string{real.text}, []string{stored.text}
	if strings.EqualFold(real.at, "header.Cookie") {
		reals, storeds = strings.Split(real.text, ";"), strings.Split(stored.text, ";")
	}
	for i := range min(len(reals), len(storeds)) {
		if real.text = reals[i]; reals[i] != storeds[i] && !isGenerated(storeds[i]) {
			parts = append(parts, real)
		}
	}
	return parts
}
