package secret

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"

	"provenflow/internal/model/sensitive"
)

type field = sensitive.Field

// names is what a swap knows of the names of fields.
type names struct {
	*sensitive.Names
	tables map[string][]string // the columns of each that was seen created
}

func newNames(fields *sensitive.Fields) *names {
	return &names{sensitive.NewNames(fields), map[string][]string{}}
}

// walker finds the values that a name or a form marks as secret.
type walker struct {
	*names
	visit   func(f field, value []byte) // may change the value, which is decoded
	leave   func(f field, value []byte) // if set, is told of what is public or may be personal
	prose   bool                        // a log, where "password: x" is a field too
	about   string                      // the path or statement of the request
	query   string                      // the same, for the rows of its reply
	aliases map[string]field            // by a GraphQL variable's name, the argument that it is for
	table   sensitive.Table             // of those rows
	opened  int                         // how many binary structures it is inside of
	asked   setting                     // by the query whose rows these are
}

func (w walker) field(name string) field { return w.within(field{}, name) }

func (w walker) within(parent field, name string) field {
	if f, ok := w.aliases[name]; ok {
		return f
	}
	return sensitive.Near(w.Within(parent, name), w.about)
}

// in is the walker for a request with this path or statement.
func (w walker) in(about string) walker {
	const longest = 256
	if w.about == "" {
		w.about = about[:min(len(about), longest)]
	}
	return w
}

func (w walker) notice(f field, value []byte) {
	if w.leave != nil && (f.Personal || f.Public) && len(value) > 0 {
		w.leave(f, value)
	}
}

// number walks a value that is written with no quotes, so that only digits can take its place.
func (w walker) number(f field, value []byte) {
	if w.notice(f, value); f.Kind >= sensitive.Password || f.Shape.Fits(value) {
		w.visit(f, value)
	}
}

// value walks the whole value of a field.
func (w walker) value(f field, value []byte, depth int) {
	w.notice(f, value)
	switch syntax := f.Syntax(); {
	case f.Public:
	case f.Shape.Fits(bytes.TrimSpace(value)):
		w.visit(f, bytes.TrimSpace(value))
	case syntax == sensitive.Cookies:
		for cookie := range bytes.SplitSeq(value, []byte(";")) {
			w.cookie(cookie)
		}
	case syntax == sensitive.SetCookie:
		cookie, _, _ := bytes.Cut(value, []byte(";"))
		w.cookie(cookie)
	case syntax == sensitive.CommaList:
		for protocol := range bytes.SplitSeq(value, []byte(",")) {
			w.value(sensitive.As("protocol", sensitive.Vague), bytes.TrimSpace(protocol), depth)
		}
	case w.binaryStructure(f, value), f.Kind == sensitive.Plain:
		w.textOf(f, value, depth)
	case w.structure(f, value, depth):
	case isDocument(value):
		w.text(value, depth)
	case f.Kind == sensitive.Vague:
		w.text(value, depth)
		w.visit(f, value)
	case f.Kind <= sensitive.Token && parameterList.Match(value) && f.IsLogin():
		w.parameters(f, value, depth)
	case f.Kind == sensitive.Doubtful && f.IsLogin(): // after a scheme of any name
		w.credential(f, value[bytes.LastIndexByte(value, ' ')+1:], depth)
	case f.Kind == sensitive.Token:
		w.credential(f, value, depth)
	default:
		w.visit(f, value)
	}
}

var (
	parameterList = regexp.MustCompile(`^(?:[\w-]+ )?[\w-]+=(?:"[^"]*"|[^=,; ][^,; ]*)[,;] ?[\w-]+=`)
	parameter     = regexp.MustCompile(`([\w-]+)=(?:"([^"]*)"|([^,; ]*))`)
)

// parameters walks a credential that is a list of name=value, as those of Digest, AWS and Sentry are.
func (w walker) parameters(f field, list []byte, depth int) {
	for _, match := range parameter.FindAllSubmatch(list, -1) {
		at := w.field(string(match[1]))
		if !at.Tells() {
			at = sensitive.As(f.Name, sensitive.Vague)
		}
		for _, value := range match[2:] {
			unescaped(value, percent, func(value []byte) { w.value(at, value, depth+1) })
		}
	}
}

// isDocument reports whether a value has secrets inside it, rather than being one.
func isDocument(value []byte) bool {
	return bytes.Contains(value, []byte("://")) || bytes.Contains(value, []byte("-----BEGIN "))
}

func (w walker) cookie(cookie []byte) {
	if name, value, ok := bytes.Cut(bytes.TrimSpace(cookie), []byte("=")); ok {
		f := w.Cookie(string(name), value)
		unescaped(bytes.Trim(value, `"`), percent, func(value []byte) { w.value(f, value, 1) })
	}
}

// forms walks the secrets in text that need no name.
func (w walker) forms(name string, text []byte) {
	sensitive.Forms(name, text, func(found sensitive.Find) {
		unescaped(text[found.Start:found.End], found.Escapes, func(value []byte) {
			switch found.Kind {
			case sensitive.Token:
				w.credential(found.Field, value, maxLayers)
			case sensitive.Listed: // a block, whose lines are wrapped in many ways
				for line := range bytes.FieldsSeq(value) {
					w.visit(found.Field, line)
				}
			default:
				w.visit(found.Field, value)
			}
		})
	})
}

// credential walks a value that may start with a scheme, such as Bearer.
func (w walker) credential(f field, value []byte, depth int) {
	scheme := strings.TrimSuffix(sensitive.Mask(string(value)), sensitive.Masked)
	rest := value[len(scheme):]
	login, err := base64.StdEncoding.DecodeString(string(rest))
	switch user, pass, ok := bytes.Cut(login, []byte(":")); {
	case strings.EqualFold(scheme, "Basic ") && ok && err == nil:
		before := string(login)
		if len(pass) >= minSecret {
			w.visit(sensitive.As("password", sensitive.Password), pass)
		}
		if len(pass) < minSecret || sensitive.LooksRandom(string(user)) { // the key is the user name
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
