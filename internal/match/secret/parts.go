package secret

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
)

// partsOf is what is replaced of a secret.
func partsOf(at field, value string) []string {
	if at.Shape.Fits([]byte(value)) {
		if compact := sensitive.Compact(value); at.Shape.Grouped() && compact != value && (len(compact) > 9 || !isGuessable(compact)) {
			return []string{value, compact} // as apps store it
		}
		return []string{value}
	}
	switch object, signature, encoded := encodedObject(value); {
	case encoded && at.Kind <= sensitive.Token:
		return slices.DeleteFunc(randomRun.FindAllString(string(object)+" "+signature, -1), func(run string) bool { return !sensitive.LooksRandom(run) })
	case at.Kind == sensitive.Listed:
		return []string{value, strings.ToLower(value)} // as apps store an address
	case at.Kind != sensitive.Password || strings.HasPrefix(value, "$") || strings.Count(value, "$")+strings.Count(value, ":")/2 > 1 && len(value) > 40:
		if parts := samlParts(value); len(parts) > 0 {
			return parts
		}
		return secretParts(value)
	}
	return []string{value}
}

// samlParts is what is replaced of a SAML message in base64, which stays XML. There is
// none if the base64 is wrapped, since a part could then lie across two lines.
func samlParts(value string) (parts []string) {
	if !strings.HasPrefix(value, "P") || strings.ContainsAny(value, " \r\n") { // "<" is its first byte
		return nil
	}
	xml, _ := base64.RawStdEncoding.AppendDecode(nil, []byte(strings.TrimRight(value, "=")))
	for _, text := range sensitive.SAMLSecrets(xml) {
		for line := range strings.Lines(strings.NewReplacer("&#13;", "", "&#xD;", "").Replace(text)) {
			if line = strings.TrimSpace(line); isValue(line) && reachOf(line) == everywhere && !strings.Contains(line, "&") {
				parts = append(parts, line)
			}
		}
	}
	return parts
}

// secretParts leaves out of a token what an app reads in it, or puts before each:
// a JWT's header and claims, a hash's parameters, a time, a prefix such as sk_live_.
func secretParts(token string) (parts []string) {
	if rest := sensitive.Unlabelled(token); shortToken.MatchString(rest) && strings.ContainsAny(rest, "0123456789") && reachOf(rest) == everywhere {
		return []string{rest}
	}
	separators := ".:|$"
	if strings.HasPrefix(token, "$") { // a hash, in whose alphabet the dot is a digit
		token, separators = sensitive.Unlabelled(token), ":|$"
	}
	for part := range strings.FieldsFuncSeq(token, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if rest := sensitive.Unlabelled(part); len(rest) >= 16 && sensitive.LooksRandom(rest) && !uuid.MatchString(part) {
			part = rest
		}
		if len(part) >= 8 && !strings.HasPrefix(part, "eyJ") && strings.Trim(part, "0123456789") != "" && !sensitive.IsHashParameters(part) {
			parts = append(parts, part)
		}
	}
	if strings.Contains(token, " ") || !slices.ContainsFunc(parts, func(part string) bool { return len(part) >= 16 && sensitive.LooksRandom(part) }) {
		return []string{token}
	}
	return parts
}

var randomRun = regexp.MustCompile(`[\w+-]{16,}`)

var toURLAlphabet = strings.NewReplacer("+", "-", "/", "_", "=", "")

// encodedObject opens a session that is JSON in base64, perhaps with "--" and a signature.
// An app reads its fields, so only what is random in it is secret.
func encodedObject(token string) (object []byte, signature string, ok bool) {
	if !strings.HasPrefix(token, "eyJ") {
		return nil, "", false
	}
	encoded, signature, _ := strings.Cut(token, "--")
	object, err := base64.RawURLEncoding.DecodeString(toURLAlphabet.Replace(encoded))
	return object, signature, err == nil && json.Valid(object)
}
