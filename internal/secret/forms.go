package secret

import (
	"bytes"
	"regexp"
	"strings"
)

// form is a secret that is known by its looks. The pattern is tried where one
// of the starts is, and its group, if it has one, is the secret.
type form struct {
	name    string
	starts  []string
	pattern *regexp.Regexp
}

func newForm(name, pattern string, starts ...string) form {
	return form{name, starts, regexp.MustCompile(`^(?:` + pattern + `)`)}
}

var forms = []form{
	newForm("jwt", `eyJ[\w-]+\.[\w-]+\.([\w-]{16,})`, "eyJ"),
	newForm("key", `(?:[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|npm_|shpat_|hf_|sk-)[\w-]{16,}`,
		"sk_", "rk_", "whsec_", "gh", "github_pat_", "glpat-", "xox", "npm_", "shpat_", "hf_", "sk-"),
	newForm("key", `(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|SG\.[\w-]{16,}\.[\w-]{16,}|ya29\.[\w-]{20,}`, "AKIA", "ASIA", "AIza", "SG.", "ya29."),
	newForm("webhook", `/(?:services/T\w+/B\w+/|api/webhooks/\d+/|bot\d{6,}:)([\w-]{20,})`, "/services/T", "/api/webhooks/", "/bot"),
	newForm("hash", `\$2[aby]\$\d\d\$[\w./]{53}|\$argon2\w+\$[\w=,$+/]{30,}`, "$2", "$argon2"),
	newForm("hash", `(?:pbkdf2|scrypt)[\w:-]*\$[\w=,$+/.]{30,}`, "pbkdf2", "scrypt"),
	newForm("key", `://(\w{16,}):?@`, "://"), // as in Sentry's DSN
	newForm("authorization", `Bearer [\w.~+/-]{16,}=*|Basic [\w+/]{8,}=*`, "Bearer ", "Basic "),
}

var (
	userInfo   = newForm("password", `://[^\s:/@"'<>]*:([^\s/@"<>]+)@`, "://")
	dsnLogin   = regexp.MustCompile(`(?:^|[\s"'=])[\w.-]+:([^\s"]+)@(?:tcp|unix)\(`) // of Go's MySQL driver
	privateKey = newForm("private key", `-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([^-]+)`, "-----BEGIN ")
)

// forms walks the secrets in text that need no name.
func (w walker) forms(text []byte) {
	for _, f := range forms {
		f.each(text, func(value []byte) {
			if f.name == "jwt" || looksRandom(string(value[bytes.IndexByte(value, ' ')+1:])) {
				w.credential(field{f.name, token}, value, maxLayers)
			}
		})
	}
	w.links(text)
	userInfo.each(text, func(value []byte) {
		unescaped(value, percent, func(value []byte) { w.visit(field{userInfo.name, password}, value) })
	})
	if bytes.Contains(text, []byte("@tcp(")) || bytes.Contains(text, []byte("@unix(")) {
		for _, match := range dsnLogin.FindAllSubmatch(text, -1) {
			w.visit(field{userInfo.name, password}, match[1])
		}
	}
	privateKey.each(text, func(body []byte) {
		unescaped(body, backslash, func(body []byte) {
			for line := range bytes.FieldsSeq(body) {
				w.visit(field{privateKey.name, listed}, line)
			}
		})
	})
}

// letsIn is the part of a URL's path which says that the link lets its holder in.
var letsIn = regexp.MustCompile(`[/_-](?:reset|recover|verify|confirm|activate|invite|magic)(?:[_-]?(?:password|email|account|link))?[/?]`)

// links walks the keys in links that reset a password, or the like.
func (w walker) links(text []byte) {
	const longest = 2 << 10
	for {
		_, rest, found := bytes.Cut(text, []byte("://"))
		if !found {
			return
		}
		link := upTo(rest[:min(len(rest), longest)], " \t\r\n\"'<>\\)")
		text = rest[len(link):]
		at := letsIn.FindIndex(link[:min(len(link), len(upTo(link, "?"))+1)])
		if at == nil {
			continue
		}
		for part := range bytes.FieldsFuncSeq(link[at[1]:], func(r rune) bool { return strings.ContainsRune("/?&=#", r) }) {
			if part = bytes.TrimRight(part, ".,"); looksLikeKey(string(part)) {
				w.visit(field{"link", doubtful}, part)
			}
		}
	}
}

// maxForm is the length of the longest secret that is known by its form.
const maxForm = 16 << 10

func (f form) each(text []byte, found func(value []byte)) {
	for _, start := range f.starts {
		for at := 0; at < len(text); at++ {
			next := bytes.Index(text[at:], []byte(start))
			if next < 0 {
				break
			}
			if at += next; at > 0 && isLetter(start[0]) && inWord(text[:at]) {
				continue
			}
			if match := f.pattern.FindSubmatchIndex(text[at:min(len(text), at+maxForm)]); match != nil {
				found(text[at+match[len(match)-2] : at+match[len(match)-1]])
				at += match[1] - 1
			}
		}
	}
}

// inWord reports whether text ends in a word or in base64, rather than in an escape.
func inWord(text []byte) bool {
	n := len(text)
	last := text[n-1]
	return sextets[last] != 0 && last != '/' && (n < 2 || text[n-2] != '\\') && (n < 3 || text[n-3] != '%')
}
