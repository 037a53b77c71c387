package sensitive

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	re    = regexp.MustCompile
	words = strings.Fields
)

// Kind is what a field's name says of its value.
type Kind uint8

// Each kind says more than the one before.
const (
	Plain    Kind = iota
	Vague         // a secret if it is one random word: a "key", a "code", a part of "credentials"
	Doubtful      // a secret if it looks random: a cookie, a signature
	Token         // made by a program, perhaps of several parts
	Password      // chosen by a person
	Listed        // a secret whatever it holds, as those that keploy.yml names are
)

// Field is where a value stands.
type Field struct {
	Name     string
	Kind     Kind
	Shape    *Shape // a value that fits it is a secret, whatever the kind
	Personal bool   // it may hold personal data, which is not masked
	Public   bool   // keploy.yml says to leave it alone
	InTable  bool   // only its table says that it is a secret
}

// As is a field of a kind that its place gives it.
func As(name string, kind Kind) Field { return Field{Name: name, Kind: kind} }

// Tells reports whether the name bears on whether its value is masked.
func (f Field) Tells() bool { return f.Kind != Plain || f.Shape != nil || f.Public }

// Outranks reports whether f says more than other does.
func (f Field) Outranks(other Field) bool { return f.Kind > other.Kind || f.Tells() && !other.Tells() }

// TakesNumber reports whether a plain number there may be a secret.
func (f Field) TakesNumber() bool { return f.Kind >= Password || f.Shape != nil }

// IsLogin reports whether the value may start with a scheme, or be a list of parameters.
func (f Field) IsLogin() bool { return loginName.MatchString(letters(f.Name)) }

// Syntax is how a field's value is made of several, each of which may be a secret.
type Syntax uint8

// The zero Syntax is that of a single value.
const (
	Cookies   Syntax = iota + 1 // a=1; b=2
	SetCookie                   // a=1; and then attributes
	CommaList                   // a, b
)

// Syntax is what the name says of it, be that a header's or a key's in JSON or a log.
func (f Field) Syntax() Syntax {
	switch {
	case strings.EqualFold(f.Name, "Cookie"):
		return Cookies
	case strings.EqualFold(f.Name, "Set-Cookie"):
		return SetCookie
	case strings.EqualFold(f.Name, "Sec-WebSocket-Protocol"): // the one header in which a browser can put a token
		return CommaList
	}
	return 0
}

// Fields is the secrets section of keploy.yml.
type Fields struct {
	Secret []string `yaml:"fields"`
	Public []string `yaml:"public"`
}

// Check names the first entry that could never be a field's name, and so would do nothing.
func (f Fields) Check() error {
	for i, list := range [][]string{f.Secret, f.Public} {
		for _, name := range list {
			if letters(name) == "" || strings.ContainsAny(name, ",;") {
				return fmt.Errorf("secrets.%s: %q is not one name: write a list, as in [email, phone]", []string{"fields", "public"}[i], name)
			}
		}
	}
	return nil
}

type scope uint8

const (
	inTraffic scope = iota
	inSettings
	inCookies
)

// nameRule is a row of byName. A name fits it by any one of ends, is, word and pattern.
type nameRule struct {
	ends, is, word string         // lists of what the name ends in, is, or has as its last whole words
	pattern        *regexp.Regexp // for the name as it is spelled
	unless         *regexp.Regexp
	unlessHolds    string
	only           scope
	near           *regexp.Regexp // the request's path or statement must match it

	kind      Kind
	qualified Kind // the kind where a qualifier follows
	withheld  Withholding
	shape     *Shape
	personal  bool
}

// lists holds the words of each list in byName and byTable.
var lists = func() map[string][]string {
	lists := map[string][]string{}
	all := slices.Clone(byName)
	for _, r := range byTable {
		all = append(all, r.table)
	}
	for _, r := range all {
		for _, list := range []string{r.ends, r.is, r.word, r.unlessHolds} {
			lists[list] = words(list)
		}
	}
	return lists
}()

// fits reports whether a name fits, given the letters to compare.
func (r *nameRule) fits(name, letters string) bool {
	fits := r.is != "" && slices.Contains(lists[r.is], letters) ||
		r.ends != "" && slices.ContainsFunc(lists[r.ends], func(end string) bool { return strings.HasSuffix(letters, end) }) ||
		r.word != "" && slices.ContainsFunc(lists[r.word], func(word string) bool { return strings.HasSuffix(letters, word) && startsWord(name, letters, word) }) ||
		r.pattern != nil && r.pattern.MatchString(name)
	return fits && (r.unless == nil || !r.unless.MatchString(name)) &&
		!slices.ContainsFunc(lists[r.unlessHolds], func(part string) bool { return strings.Contains(letters, part) })
}

// startsWord reports whether the end of the letters of a name's last part is where a word starts: cardPin, and not spin.
func startsWord(name, letters, end string) bool {
	skip, before := len(letters)-len(end), ' '
	last := []rune(LastPart(name))
	for i, r := range last {
		if isAlnum(r) {
			if skip <= 0 {
				return !unicode.IsLetter(before) || unicode.IsDigit(r) ||
					unicode.IsUpper(r) && (!unicode.IsUpper(before) || i+1 < len(last) && unicode.IsLower(last[i+1]))
			}
			skip -= len(string(unicode.ToLower(r)))
		}
		before = r
	}
	return false
}

func isAlnum(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func keeping(name string, keep func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if !keep(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// letters is a name in lower case without its punctuation, so that api_key is apiKey.
func letters(name string) string { return keeping(name, isAlnum) }

// LastPart is the email of user[email] or users.email.
func LastPart(name string) string {
	name = strings.TrimRight(name, "[]")
	return name[strings.LastIndexAny(name, "[.:")+1:]
}

const digits = "0123456789"

func unqualified(name string) string {
	for {
		name = strings.TrimRight(name, digits)
		i := slices.IndexFunc(qualifiers, func(qualifier string) bool { return strings.HasSuffix(name, qualifier) })
		if i < 0 || strings.HasSuffix(name, "cvv") {
			return name
		}
		name = strings.TrimSuffix(name, qualifiers[i])
	}
}

// lookUp applies byName. about is the path or statement of the request that the name is in.
func lookUp(name string, in scope, about string) Field {
	f, decided := Field{Name: name}, false
	last := letters(LastPart(name))
	bare, stem, whole := strings.TrimRight(last, digits), unqualified(last), keeping(name, unicode.IsLetter)
	for i := range byName {
		r := &byName[i]
		switch {
		case r.only != inTraffic && r.only != in, r.near != nil && !r.near.MatchString(about):
		case r.shape != nil:
			if f.Shape == nil && (r.fits(name, bare) || r.near == nil && stem != bare && r.fits(name, stem)) {
				f.Shape = r.shape
			}
		case r.personal:
			f.Personal = r.fits(name, bare)
		case decided || r.withheld == IfRandom:
		case r.withheld == Always && r.fits(name, whole), r.fits(name, bare):
			f.Kind, decided = r.kind, true
		case stem != bare && r.qualified != Plain && r.fits(name, stem):
			f.Kind, decided = r.qualified, true
		}
	}
	return f
}

// Names classifies field names, and remembers the answers. It is not safe for concurrent use.
type Names struct {
	lists          Fields
	secret, public []string // as letters
	ends           []string // the name of user.name in secret, as a walk of traffic knows no whole paths
	known          map[string]Field
}

const (
	// MaxName is the length of the longest text that is read as a name.
	MaxName = 100
	// maxKnown bounds the memory taken by objects that are keyed by ids.
	maxKnown = 1 << 14
)

// NewNames adds the user's lists, which may be nil, to the table.
func NewNames(lists *Fields) *Names {
	n := &Names{known: map[string]Field{}}
	if lists != nil {
		n.lists = *lists
	}
	for _, name := range n.lists.Secret {
		n.secret, n.ends = append(n.secret, letters(name)), append(n.ends, letters(LastPart(name)))
	}
	for _, name := range n.lists.Public {
		n.public = append(n.public, letters(name))
	}
	return n
}

// HasPublic reports whether any field is to be left alone.
func (n *Names) HasPublic() bool { return len(n.public) > 0 }

// Field classifies a name in a request or a reply. It reads user[email] or users.email as one field inside another.
func (n *Names) Field(name string) Field {
	if len(n.secret)+len(n.public) == 0 && !hasTwoLetters(name) {
		return Field{Name: name}
	}
	f, ok := n.known[name]
	if ok {
		return f
	}
	name = strings.Clone(name)
	last := LastPart(name)
	cut := len(strings.TrimRight(name, "[]")) - len(last) - 1
	switch f = lookUp(name, inTraffic, ""); {
	case holds(n.secret, name), holds(n.ends, last):
		f.Kind = Listed
	case holds(n.public, name, last, unqualified(letters(last))):
		f = Field{Public: true}
	case f.Kind <= Vague && cut > 0 && len(name) <= MaxName:
		parent := n.Field(name[:cut])
		if f = Near(n.Within(parent, last), name); name[cut] == ':' && parent.Shape == code && f.Shape == nil { // a key such as otp:ann
			f.Shape = code
		}
	}
	if f.Name = name; len(n.known) < maxKnown {
		n.known[name] = f
	}
	return f
}

func holds(list []string, names ...string) bool {
	return len(list) > 0 && slices.ContainsFunc(names, func(name string) bool { return letters(name) != "" && slices.Contains(list, letters(name)) })
}

// hasTwoLetters holds for every name in the table, and for few of those that binary data has by chance.
func hasTwoLetters(name string) bool {
	count := 0
	for i := 0; i < len(name) && count < 2; i++ {
		if isLetter(name[i]) {
			count++
		}
	}
	return count == 2
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

// Near is f in a request with this path or statement, which may make a "code" one to log in with.
func Near(f Field, about string) Field {
	if (f.Kind == Vague || f.Kind == Token) && f.Shape == nil && about != "" {
		for i := range byName {
			if r := &byName[i]; f.Shape == nil && r.near != nil && r.fits(f.Name, letters(LastPart(f.Name))) && r.near.MatchString(about) {
				f.Shape = r.shape
			}
		}
	}
	return f
}

// Within is the field of that name inside another, which may pass its secrecy on.
func (n *Names) Within(parent Field, name string) Field {
	f := n.Field(name)
	if !parent.Tells() || f.Kind > Vague || f.Public {
		return f
	}
	word := letters(name)
	switch {
	case parent.Public && f.Shape == nil, slices.Contains(wrappers, word), parent.Kind == Listed && !strings.HasSuffix(word, "type") && f.Shape == nil:
		return parent
	case parent.Shape == card && word == "code":
		f.Shape = cvv
	case parent.Shape != nil && slices.Contains(shapeWrappers, word):
		f.Name, f.Shape = parent.Name, parent.Shape
	}
	switch {
	case parent.Kind == Listed && f.Shape != nil:
		f.Kind = Listed
	case parent.Kind == Plain, f.Kind == Vague, parent.Kind == Vague && n.Field(LastPart(parent.Name)).Kind == Vague:
	case descriptions.MatchString(name) && (parent.Kind == Vague || !strings.EqualFold(name, "id")): // a session's id is the session
	case f.Shape != nil:
		f.Kind = Vague
	default:
		f.Name, f.Kind = parent.Name, Vague
	}
	return f
}

// Setting classifies a name in the app's environment, command or config files.
// Such a value opens real services, so it is public only if it is listed as a VARIABLE, a --flag or a dotted.path.
func (n *Names) Setting(name string) Field {
	if slices.Contains(n.lists.Public, name) && (name == strings.ToUpper(name) || name[0] == '-' || strings.Contains(name, ".")) {
		return Field{Name: name, Public: true}
	}
	f := lookUp(name, inSettings, "")
	if holds(n.secret, name, LastPart(name)) {
		f.Kind = Listed
	} else if !f.Tells() && LastPart(name) != name && !holds(n.ends, LastPart(name)) {
		f = n.Field(name)
		f.Public = false
	}
	return f
}

// Cookie classifies the name of a cookie, any of which is a secret if it looks random.
func (n *Names) Cookie(name string, value []byte) Field {
	f := n.Field(name)
	if f.Public {
		return f
	}
	if f.Kind <= Doubtful && len(value) >= 8 {
		f.Kind = lookUp(name, inCookies, "").Kind
	}
	return Field{Name: name + " cookie", Kind: max(f.Kind, Doubtful), Shape: f.Shape}
}
