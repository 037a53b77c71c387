package httpmsg

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"provenflow/internal/wire"
)

var (
	// credentialEndings end the name of a credential, once all but its letters
	// are dropped: X-Api-Key, api_key, X-Hub-Signature-256.
	credentialEndings = []string{
		"authorization", "authentication", "token", "secret", "password", "passwd", "signature", "credential", "credentials",
		"apikey", "accesskey", "accesskeyid", "secretkey", "privatekey", "authkey", "appkey", "applicationkey", "licensekey",
		"subscriptionkey", "functionskey", "masterkey", "clientassertion", "hmac", "jwt", "hmacsha", "signaturesha", "signaturev", "signatureed",
	}
	// credentialNames name one only by themselves: "sig" does, "design" does not.
	credentialNames = []string{"sig", "auth", "xauth", "pwd"}
	// doubtfulNames are an API key for one service, and what to look up for another.
	doubtfulNames = []string{"key", "x-key", "appid"}
	keyForm       = regexp.MustCompile(`^[\w.+=-]{16,}$`)
	// cursors make a token a place in a list, or a name for the request, which the reply depends on.
	cursors = []string{"page", "paging", "pagination", "next", "prev", "continuation", "cursor", "sync", "delta", "skip", "resume", "starting", "idempoten", "requesttoken"}
)

// IsCredential reports whether a header or query parameter carries a
// credential. The name decides, but for a bare "key", where the value's form does.
func IsCredential(name, value string) bool {
	if isDoubtful(name) {
		return keyForm.MatchString(value)
	}
	joined := strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) }), "")
	if slices.ContainsFunc(cursors, func(c string) bool { return strings.Contains(joined, c) }) && strings.HasSuffix(joined, "token") {
		return false
	}
	return slices.Contains(credentialNames, joined) ||
		slices.ContainsFunc(credentialEndings, func(e string) bool { return strings.HasSuffix(joined, e) })
}

func isDoubtful(name string) bool { return slices.Contains(doubtfulNames, strings.ToLower(name)) }

// schemes are the first words of a credential that are kept. Any other may be part of the secret.
var schemes = []string{
	"basic", "bearer", "digest", "token", "apikey", "api-key", "key", "oauth", "negotiate", "ntlm", "dpop", "jwt", "bot",
	"signature", "hmac", "sharedkey", "sharedkeylite", "aws", "aws4-hmac-sha256", "ssws", "splunk",
}

// Mask reduces a credential to its presence and scheme.
func Mask(value string) string {
	scheme, rest, _ := strings.Cut(value, " ")
	switch known := slices.Contains(schemes, strings.ToLower(scheme)); {
	case value == "" || wire.Missing(value) || known && (rest == "" || wire.Missing(rest)):
		return value
	case known:
		return scheme + " " + wire.Masked
	}
	return wire.Masked
}
