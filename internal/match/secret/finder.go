package secret

import (
	"crypto/rand"
	"fmt"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

// Finder learns the secrets of one recording, and hides those that it knows.
type Finder struct {
	Swap
	standIn  func(at field, value string) string
	seed     string
	standIns map[string]bool
	fields   map[*pair]string // what each is named after
	numbered map[string]int
	spare    []*pair

	configured map[string]bool // what the app's settings hold under a secret's name, however plain
	constants  map[string]bool // what the app sent under a secret's name, but is its data
	public     map[string]bool // what stood in a public field
	account
}

// NewFinder starts with no secret known. fields are the names that keploy.yml lists.
func NewFinder(protocols call.Protocols, fields *sensitive.Fields) *Finder {
	f := &Finder{Swap: Swap{protocols: protocols, names: newNames(fields)}, seed: rand.Text(), standIns: map[string]bool{}, fields: map[*pair]string{}, numbered: map[string]int{}}
	f.standIn, f.configured, f.constants, f.public = f.draw, map[string]bool{}, map[string]bool{}, map[string]bool{}
	return f
}

// Found lists what is new since the last call: the secrets that were hidden, and spare ones, which
// have been replaced nowhere yet. Those were withheld from a call, and may occur in an earlier one.
func (f *Finder) Found() (hidden, spare []sensitive.Secret) {
	secrets := func(pairs []*pair) (list []sensitive.Secret) {
		for _, p := range pairs {
			name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(f.fields[p]), "-"), "-")
			if f.fields[p] = name; p.number == 0 {
				f.numbered[name]++
				p.number = f.numbered[name]
			}
			list = append(list, sensitive.Secret{Name: fmt.Sprint(name, "-", p.number), StandIn: p.to, Value: p.from})
		}
		return list
	}
	for _, p := range f.table.used {
		f.masked.add(p.field)
	}
	hidden, spare = secrets(f.table.used), secrets(slices.DeleteFunc(f.spare, func(p *pair) bool { return p.used }))
	f.table.used, f.spare = nil, nil
	return hidden, spare
}

// All lists every known secret, without names.
func (f *Finder) All() (secrets []sensitive.Secret) {
	for _, p := range f.table.pairs {
		secrets = append(secrets, sensitive.Secret{StandIn: p.to, Value: p.from})
	}
	return secrets
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// source is who wrote a value, which says how readily it is taken for a secret.
type source int

const (
	given    source = iota // to the app, by a client
	replied                // to the app, by a dependency
	sent                   // by the app to a dependency
	shown                  // by the app, in what is only displayed
	answered               // by the app, where "password" may as well hold a message about one
	refused                // the same, in an error
	held                   // in the environment or a login, where it may also be the name of something
)

// admits reports whether a value from this source, in that field, is taken for a secret.
func (s source) admits(f field, value string) bool {
	switch {
	case f.Shape.Fits([]byte(value)):
		return true
	case f.Kind == sensitive.Plain, f.Kind == sensitive.Vague && !sensitive.LooksLikeKey(value), !isValue(value), s != held && isData(f.Name, value):
		return false
	case f.InTable: // a UUID that is a row's id is seldom its token
		return !strings.EqualFold(sensitive.LastPart(f.Name), "id") || !uuid.MatchString(value)
	case f.Kind == sensitive.Vague && s == sent: // any value would then do for an id or a hash that the app computes
		return !digest.MatchString(value) && !uuid.MatchString(value)
	case sensitive.LooksRandom(value), f.Kind >= sensitive.Token && sensitive.IsBase32(value):
		return true
	case f.Kind == sensitive.Doubtful, s == refused, (s == replied || s == answered) && sensitive.IsWord(f.Name, value):
		return false
	case s == held:
		return reachOf(value) == everywhere && len(value) >= 8
	case s == answered && f.Kind != sensitive.Listed:
		return len(value) >= 8 && !strings.Contains(value, " ") && strings.ContainsAny(value, "0123456789")
	}
	return s == given || s == replied || f.Kind != sensitive.Token || len(value) >= minEverywhere
}

func isData(name, value string) bool {
	return sensitive.IsData(strings.TrimRight(name, "0123456789"), value)
}

// isConstant reports whether a value is data that the app was the first to send, which a replay must then repeat.
func (f *Finder) isConstant(s source, at field, value string) bool {
	if s != sent && !f.constants[value] || at.Kind != sensitive.Token || f.configured[value] || f.table.get(value) != nil || !sensitive.IsConstant(at.Name, value) {
		return false
	}
	f.constants[value] = true
	return true
}

// looking returns the walker that learns the secrets in what comes from s.
func (f *Finder) looking(s source) walker {
	return walker{names: f.names, leave: f.leave, visit: func(at field, value []byte) {
		if text := string(value); !f.public[text] && !f.isConstant(s, at, text) && s.admits(at, text) {
			f.learn(s, at, text)
		}
	}}
}

// Environment learns the credentials among NAME=value pairs, or in a command's words.
func (f *Finder) Environment(variables []string) {
	names := map[string]bool{}
	for _, variable := range variables {
		if name, value, _ := strings.Cut(variable, "="); !f.names.Setting(name).Tells() {
			names[value] = true
		}
	}
	for _, variable := range variables {
		w := f.looking(held)
		w.leave = f.notingPublic(held)
		visit := w.visit
		// A password that is also the user's or the database's name stays readable as that.
		w.visit = func(at field, value []byte) {
			f.configured[string(value)] = true
			if text := string(value); (!strings.HasPrefix(text, "/") || sensitive.IsBase64Key(text)) && (sensitive.LooksRandom(text) || !names[text] && strings.Count(variable, text) < 2) {
				visit(at, value)
			}
		}
		name, value, _ := strings.Cut(variable, "=")
		at := f.names.Setting(name)
		if w.value(at, []byte(value), 0); at.Public {
			continue
		}
		if address, err := url.Parse(value); err == nil && strings.HasPrefix(address.Scheme, "http") {
			for segment := range strings.SplitSeq(address.Path, "/") {
				visit(sensitive.As(name, sensitive.Vague), []byte(segment))
			}
		}
	}
	f.spare = nil // known from the start, so they are in no earlier call
}

// InCall learns the secrets of a call, and those that its protocol withheld.
func (f *Finder) InCall(c call.Call) {
	if c.Role != call.Owned && c.Role != call.Pushed {
		return
	}
	protocol := f.protocols.Of(&c)
	f.findPublic(sent, func(w walker) {
		w.request(protocol, c.Request)
		w.reply(protocol, c.Request, c.Reply)
	})
	for _, credential := range c.Withheld {
		at := sensitive.As(credential.Key, sensitive.Token)
		mayBeData := protocol.Credentials != nil && protocol.Credentials.MayBeData(c.Request, at.Name)
		if !mayBeData || !f.isConstant(sent, at, credential.Text) {
			f.looking(held).value(at, []byte(credential.Text), 0)
		}
	}
	f.looking(sent).request(protocol, c.Request)
	known, replySource := len(f.spare), replied
	if c.Reply.Get("error").Exists() || protocol.Refused != nil && protocol.Refused(c.Reply) {
		replySource = refused
	}
	f.looking(replySource).reply(protocol, c.Request, c.Reply)
	for _, p := range f.spare[known:] {
		p.handed = true
	}
	if protocol.KeyParts != nil {
		f.inKeys(protocol.KeyParts(tree.Arr(c.Request, c.Reply)))
	}
}

// inKeys learns the ID in a key such as session:ID. Hiding needs no such walk, since a random value is replaced everywhere.
func (f *Finder) inKeys(parts iter.Seq2[string, string]) {
	w := f.looking(sent)
	for name, value := range parts {
		if sensitive.LooksLikeKey(value) && w.field(name).Kind >= sensitive.Doubtful {
			w.visit(sensitive.As(name, sensitive.Doubtful), []byte(value))
		}
	}
}

// Keeping takes what look finds for stand-ins, which stay as they are.
func (f *Finder) Keeping(look func()) {
	f.standIn = func(_ field, value string) string { return value }
	look()
	f.standIn = f.draw
}
