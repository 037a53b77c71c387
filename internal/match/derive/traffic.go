package derive

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/codec"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
	"provenflow/urlshape"
)

// Message is a test's request or response, or one side of a call.
type Message struct {
	Name           string // as a learned.Check has it
	Live, Recorded tree.Node
	// Twin is equal for the messages of calls that a replay cannot tell apart.
	Twin string
	// Own has the live value of each learned.Secret in it, with its path for a key.
	Own []tree.Node
	// Hidden has the same for the generated values that the recording hides as hashes or signatures.
	Hidden []tree.Node
}

// given reports whether the app was handed the message.
func (m Message) given() bool {
	return m.Name == learned.Request || strings.HasSuffix(m.Name, learned.Reply)
}

// field is one value of a message.
type field struct {
	in, at string
	text   string
	opened bool // the values inside it are fields too
}

func (f field) String() string { return f.in + "." + f.at }

// name is the last part of the path.
func (f field) name() string { return sensitive.LastPart(f.at) }

// check returns one about this field.
func (f field) check(is learned.Relation) learned.Check {
	if f.in == learned.Response {
		return learned.Check{At: f.at, Is: is}
	}
	return learned.Check{In: f.in, At: f.at, Is: is}
}

var (
	listIndex = regexp.MustCompile(`\[\d+\]`)
	formText  = regexp.MustCompile(`^[\w%.\[\]+-]+=\S*$`)
)

// AnyItem writes a path as a check has it.
func AnyItem(path string) string { return listIndex.ReplaceAllString(path, "[]") }

const deepestOpened = 3

func fieldsOf(in string, message tree.Node) (fields []field) {
	var walk func(at string, n tree.Node, depth int)
	walk = func(at string, n tree.Node, depth int) {
		for _, kid := range n.Kids {
			switch {
			case n.Kind == tree.List:
				walk(at+"[]", kid, depth)
			case sensitive.LooksRandom(kid.Key):
				walk(at+"."+urlshape.Value, kid, depth)
			default:
				walk(strings.TrimPrefix(at+"."+shape.Key(kid.Key), "."), kid, depth)
			}
		}
		if n.Text == "" || n.Kind == tree.Bool {
			return
		}
		inside, opens := tree.Node{}, false
		if depth < deepestOpened {
			inside, opens = open(n.Text, in == learned.Request && at == "body")
		}
		fields = append(fields, field{in, at, n.Text, opens})
		walk(at, inside, depth+1)
	}
	walk("", message, 0)
	return fields
}

func open(text string, mayBeForm bool) (tree.Node, bool) {
	if n, ok := tree.FromJSON(text); ok {
		return n, true
	}
	if mayBeForm && formText.MatchString(text) {
		values, _ := url.ParseQuery(text)
		form := map[string]string{}
		for name := range values {
			form[name] = values.Get(name)
		}
		return tree.StringMap(form), true
	}
	n, _, ok := codec.Open(text)
	return n, ok && len(n.Kids) > 0
}

// A token is at least as long as a one-time code, and no longer than a large key.
const shortestToken, longestToken = 6, 512

// tokensOf lists the runs of text that may each be one generated value, in any of the usual alphabets.
func tokensOf(text string) (tokens []string) {
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	for _, symbols := range []string{"", "-_", "+/"} {
		outside := func(r rune) bool {
			return (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9') && !strings.ContainsRune(symbols, r)
		}
		for run := range strings.FieldsFuncSeq(strings.ReplaceAll(text, `\x`, " "), outside) {
			if len(run) < shortestToken || len(run) > longestToken || symbols != "" && !strings.ContainsAny(run, symbols) {
				continue
			}
			if len(run) >= sensitive.MinRandom || strings.Trim(run, "0123456789") == "" {
				tokens = append(tokens, run)
			}
		}
	}
	return tokens
}

var toURLAlphabet = strings.NewReplacer("+", "-", "/", "_", "=", "")

// decoded returns the bytes that text spells in hex or in base64, or "".
func decoded(text string) string {
	data, err := hex.DecodeString(text)
	if err != nil {
		data, err = base64.RawURLEncoding.DecodeString(toURLAlphabet.Replace(text))
	}
	if err != nil {
		return ""
	}
	return string(data)
}

// Test is what the app was sent and what it made in one test, in order.
type Test struct {
	Messages []Message
	Settings *Settings
	Machine  string // the learn.Machine's ID

	fields    map[string][]field
	passwords map[[2]string]bool // the hashes that were tried, each with its password
	work      int                // bytes hashed in search of a key
}

func (t *Test) fieldsIn(m Message) []field {
	if t.fields == nil {
		t.fields = map[string][]field{}
	}
	if _, known := t.fields[m.Name]; !known {
		t.fields[m.Name] = fieldsOf(m.Name, m.Live)
	}
	return t.fields[m.Name]
}

// message finds the one that a check is in.
func (t *Test) message(c learned.Check) (Message, bool) {
	at := slices.IndexFunc(t.Messages, func(m Message) bool { return m.Name == cmp.Or(c.In, learned.Response) })
	if at < 0 {
		return Message{}, false
	}
	return t.Messages[at], true
}

func textsAt(fields []field, path string) (texts []string) {
	for _, f := range fields {
		if f.at == path {
			texts = append(texts, f.text)
		}
	}
	return texts
}

// resolve returns the values of a field that a check names, or of a setting. A message other than its own may be a twin.
func (t *Test) resolve(c learned.Check, name string) (texts []string) {
	if strings.HasPrefix(name, "$") {
		return t.Settings.valuesOf(name)
	}
	for _, m := range t.Messages {
		path, inside := strings.CutPrefix(name, m.Name+".")
		if !inside {
			continue
		}
		for _, other := range t.Messages {
			if other.Name == m.Name || m.Name != c.In && m.Twin != "" && other.Twin == m.Twin {
				texts = append(texts, textsAt(t.fieldsIn(other), path)...)
			}
		}
	}
	return texts
}
