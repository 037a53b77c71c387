package derive

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
)

var jwtPattern = regexp.MustCompile(`eyJ[\w-]+\.eyJ[\w-]+\.[\w-]{16,}`)

// missingKeys are what an app signs with when its key is not set.
var missingKeys = []string{"", "undefined", "null", "None", "nil", "<nil>"}

type jwt struct {
	signed, signature string
	family            string // HS, RS, PS, ES or Ed
	hash              crypto.Hash
}

func parseJWT(token string) jwt {
	last := strings.LastIndexByte(token, '.')
	header, _ := tree.FromJSON(decoded(token[:strings.IndexByte(token, '.')]))
	algorithm := header.Get("alg").Text + "  "
	signature, _ := base64.RawURLEncoding.DecodeString(token[last+1:])
	hash := map[string]crypto.Hash{"384": crypto.SHA384, "512": crypto.SHA512}[strings.TrimSpace(algorithm[2:])]
	return jwt{token[:last], string(signature), algorithm[:2], cmp.Or(hash, crypto.SHA256)}
}

func (j jwt) mac(key string) string { return sum(hmac.New(j.hash.New, []byte(key)), j.signed) }

// signedWith takes a shared key, or either half of a pair in PEM.
func (j jwt) signedWith(key string) bool {
	if j.family == "HS" {
		return slices.ContainsFunc(keysOf(key), func(key string) bool { return j.mac(key) == j.signature })
	}
	digest, signature := []byte(sum(j.hash.New(), j.signed)), []byte(j.signature)
	switch public := publicKey(key).(type) {
	case *rsa.PublicKey:
		if j.family == "PS" {
			return rsa.VerifyPSS(public, j.hash, digest, signature, nil) == nil
		}
		return rsa.VerifyPKCS1v15(public, j.hash, digest, signature) == nil
	case *ecdsa.PublicKey:
		half := len(signature) / 2
		return ecdsa.Verify(public, digest, new(big.Int).SetBytes(signature[:half]), new(big.Int).SetBytes(signature[half:]))
	case ed25519.PublicKey:
		return ed25519.Verify(public, []byte(j.signed), signature)
	}
	return false
}

func publicKey(text string) crypto.PublicKey {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		if block, _ = pem.Decode([]byte(decoded(text))); block == nil {
			return nil
		}
	}
	if private, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
		return private.Public()
	}
	if private, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
		return private.Public()
	}
	private, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	if signer, ok := private.(crypto.Signer); ok {
		return signer.Public()
	}
	public, _ := x509.ParsePKIXPublicKey(block.Bytes)
	return public
}

// issued lists the JWTs among texts that the app was not handed.
func (t *Test) issued(m Message, texts []string) []string {
	return slices.DeleteFunc(jwtPattern.FindAllString(strings.Join(texts, " "), -1), func(token string) bool { return t.wasGiven(m, token) })
}

func lacksKey(token string) bool { return slices.ContainsFunc(missingKeys, parseJWT(token).signedWith) }

func (t *Test) verifyJWT(c learned.Check, m Message, texts []string) Outcome {
	tokens, keys := t.issued(m, texts), t.resolve(c, c.Key)
	switch {
	case len(tokens) == 0 && c.In == "":
		return Absent
	case len(keys) == 0:
		return Unknown
	case !slices.ContainsFunc(tokens, lacksKey) && slices.ContainsFunc(tokens, func(token string) bool { return slices.ContainsFunc(keys, parseJWT(token).signedWith) }):
		return Holds
	}
	return Broken
}

// A JWT from before the recording is stored with a stand-in for its signature, and the app would refuse it for that
// alone. If its key is among the settings, it is signed anew, so that it is taken or refused for what it says.

// Resignable returns a check for each JWT in a request, with its real values, that a setting has signed.
func Resignable(request tree.Node, settings *Settings, appIssues func(signed string) bool) (checks []learned.Check) {
	for _, f := range fieldsOf(learned.Request, request) {
		for _, token := range jwtPattern.FindAllString(f.text, -1) {
			c, j := f.check(learned.SignedJWT), parseJWT(token)
			if f.opened || j.family != "HS" || appIssues(j.signed) {
				continue
			}
			c.Key = settings.keyOf(func(key string) bool { return j.mac(key) == j.signature })
			if key, found := settings.inUse(c.Key); found && j.mac(key) == j.signature {
				c.Digest = learned.ShortDigest("", j.signed)
				checks = append(checks, c)
			}
		}
	}
	return checks
}

// Resign returns the JWT of a request that a check is about, and the same signed with the key as it is now. Both are empty if either is missing.
func Resign(c learned.Check, request tree.Node, settings *Settings) (recorded, live string) {
	key, found := settings.inUse(c.Key)
	for _, token := range jwtPattern.FindAllString(strings.Join(textsAt(fieldsOf(learned.Request, request), c.At), " "), -1) {
		if j := parseJWT(token); found && learned.ShortDigest("", j.signed) == c.Digest {
			return token, j.signed + "." + base64.RawURLEncoding.EncodeToString([]byte(j.mac(key)))
		}
	}
	return "", ""
}
