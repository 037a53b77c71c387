package httpmsg

import (
	"slices"
	"strings"
	"unicode"

	"provenflow/internal/wire"
)

var (
	// credentialEndings end the name of a credential, however its words are joined.
	credentialEndings = []string{
		"authorization", "authentication", "token", "secret", "password", "passwd", "signature", "credential", "credentials",
		"apikey", "accesskey", "accesskeyid", "secretkey", "privatekey", "authkey", "appkey", "applicationkey", "licensekey",
		"subscriptionkey", "functionskey", "masterkey", "clientassertion",
	}
	// credentialWords name one wherever they stand as a word: X-Hub-Signature-256.
	credentialWords = []string{"signature", "secret", "hmac", "jwt"}
	// credentialNames name one only by themselves: "key" does, Idempotency-Key does not.
	credentialNames = []string{"key", "xkey", "sig", "auth", "xauth", "pwd", "appid"}
	// cursors make a token a place in a list, or a name for the request, which the reply depends on.
	cursors = []string{"page", "paging", "pagination", "next", "prev", "continuation", "cursor", "sync", "delta", "skip", "resume", "starting", "idempoten", "requesttoken"}
)

// IsCredential reports whether a header or query parameter of this name carries a credential.
func IsCredential(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	joined := strings.Join(words, "")
	if slices.ContainsFunc(cursors, func(c string) bool { return strings.Contains(joined, c) }) && strings.HasSuffix(joined, "token") {
		return false
	}
	return slices.Contains(credentialNames, joined) ||
		slices.ContainsFunc(credentialEndings, func(e string) bool { return strings.HasSuffix(joined, e) }) ||
		slices.ContainsFunc(words, func(w string) bool { return slices.Contains(credentialWords, w) })
}

// schemes are the first words of a credential that are kept. Any other may be part of the secret.
var schemes = []string{
	"basic", "bearer", "digest", "token", "apikey", "api-key", "key", "oauth", "negotiate", "ntlm", "dpop", "jwt", "bot",
	"signature", "hmac", "sharedkey", "sharedkeylite", "aws", "aws4-hmac-sha256", "ssws", "splunk",
}

// Mask reduces a credential to its presence and scheme.
func Mask(value string) string {
	scheme, rest, _ := strings.Cut(value, " ")
	switch known := slices.Contains(schemes, strings.ToLower(scheme)); {
	case value == "" || known && rest == "":
		return value
	case known:
		return scheme + " " + wire.Masked
	}
	return wire.Masked
}
