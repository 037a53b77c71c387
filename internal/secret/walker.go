package secret

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"

	"provenflow/internal/httpmsg"
	"provenflow/internal/wire"
)

// walker finds the values that a name or a form marks as secret.
type walker struct {
	*names
	visit   func(f field, value []byte) // may change the value, which is decoded
	prose   bool                        // a log, where "password: x" is a field too
	aliases map[string]field            // by a GraphQL variable's name, the argument that it is for
	asked   setting                     // by the query whose rows these are
}

func (w walker) field(name string) field { return w.within(field{}, name) }

func (w walker) within(parent field, name string) field {
	if f, ok := w.aliases[name]; ok {
		return f
	}
	return w.names.within(parent, name)
}

// value walks the whole value of a field.
func (w walker) value(f field, value []byte, depth int) {
	switch {
	case strings.EqualFold(f.name, "Cookie"):
		for cookie := range bytes.SplitSeq(value, []byte(";")) {
			w.cookie(cookie)
		}
	case strings.EqualFold(f.name, "Set-Cookie"):
		cookie, _, _ := bytes.Cut(value, []byte(";"))
		w.cookie(cookie)
	case strings.EqualFold(f.name, "Sec-WebSocket-Protocol"): // the one header in which a browser can put a token
		for protocol := range bytes.SplitSeq(value, []byte(",")) {
			w.value(field{"protocol", vague}, bytes.TrimSpace(protocol), depth)
		}
	case f.kind == plain || isDocument(value):
		w.text(value, depth)
	case f.kind == vague:
		w.text(value, depth)
		w.visit(f, value)
	case f.kind <= token && endsIn(letters(f.name), authEndings) && parameterList.Match(value):
		w.parameters(f, value, depth)
	case f.kind == doubtful && endsIn(letters(f.name), authEndings): // after a scheme of any name
		w.credential(f, value[bytes.LastIndexByte(value, ' ')+1:], depth)
	case f.kind == token:
		w.credential(f, value, depth)
	default:
		w.visit(f, value)
	}
}

var (
	authEndings   = []string{"auth", "authentication", "authorization"}
	parameterList = regexp.MustCompile(`^(?:[\w-]+ )?[\w-]+=(?:"[^"]*"|[^=,; ][^,; ]*)[,;] ?[\w-]+=`)
	parameter     = regexp.MustCompile(`([\w-]+)=(?:"([^"]*)"|([^,; ]*))`)
)

// parameters walks a credential that is a list of name=value, as those of Digest, AWS and Sentry are.
func (w walker) parameters(f field, list []byte, depth int) {
	for _, match := range parameter.FindAllSubmatch(list, -1) {
		at := w.field(string(match[1]))
		if at.kind == plain {
			at = field{f.name, vague}
		}
		for _, value := range match[2:] {
			unescaped(value, percent, func(value []byte) { w.value(at, value, depth+1) })
		}
	}
}

// isDocument reports whether a value has secrets inside it, rather than being one.
func isDocument(value []byte) bool {
	return bytes.HasPrefix(value, []byte(`{"`)) || bytes.Contains(value, []byte("://")) || bytes.Contains(value, []byte("-----BEGIN "))
}

func (w walker) cookie(cookie []byte) {
	if name, value, ok := bytes.Cut(bytes.TrimSpace(cookie), []byte("=")); ok {
		f := w.field(string(name))
		if f.kind <= doubtful && len(value) >= 8 && sessionCookie.MatchString(f.name) {
			f.kind = token
		}
		f.kind = max(f.kind, doubtful)
		unescaped(bytes.Trim(value, `"`), percent, func(value []byte) { w.value(field{f.name + " cookie", f.kind}, value, 1) })
	}
}

var sessionCookie = regexp.MustCompile(`(?i)sess|sid$|auth`)

// credential walks a value that may start with a scheme, such as Bearer.
func (w walker) credential(f field, value []byte, depth int) {
	scheme := strings.TrimSuffix(httpmsg.Mask(string(value)), wire.Masked)
	rest := value[len(scheme):]
	login, err := base64.StdEncoding.DecodeString(string(rest))
	switch user, pass, ok := bytes.Cut(login, []byte(":")); {
	case strings.EqualFold(scheme, "Basic ") && ok && err == nil:
		before := string(login)
		if len(pass) >= minSecret {
			w.visit(field{"password", password}, pass)
		}
		if len(pass) < minSecret || looksRandom(string(user)) { // the key is the user name
			w.visit(f, user)
		}
		if string(login) != before {
			base64.StdEncoding.Encode(rest, login)
		}
	case scheme != "" && bytes.Contains(rest, []byte(", ")):
		w.parameters(f, rest, depth)
	default:
		w.visit(f, rest)
	}
}
