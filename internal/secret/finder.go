package secret

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	mathrand "math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/call"
	"provenflow/internal/httpmsg"
	"provenflow/internal/inbound"
	"provenflow/internal/tree"
)

// Finder learns the secrets of one recording, and hides those that it knows.
type Finder struct {
	Swap
	standIn  func(value string) string
	seed     string
	standIns map[string]bool
	fields   map[*pair]string // what each is named after
	numbered map[string]int
	spare    []*pair

	configured map[string]bool // what the app's settings hold under a secret's name, however plain
	constants  map[string]bool // what the app sent under a secret's name, but is its data
}

// NewFinder starts with no secret known. fields are the names that keploy.yml lists.
func NewFinder(fields []string) *Finder {
	f := &Finder{Swap: Swap{names: newNames(fields)}, seed: rand.Text(), standIns: map[string]bool{}, fields: map[*pair]string{}, numbered: map[string]int{}}
	f.standIn, f.configured, f.constants = f.draw, map[string]bool{}, map[string]bool{}
	return f
}

// Found lists what is new since the last call: the secrets that were hidden,
// and spare ones, which were withheld from a call and may stand in an earlier one.
func (f *Finder) Found() (hidden, spare []Secret) {
	secrets := func(pairs []*pair) (list []Secret) {
		for _, p := range pairs {
			name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(f.fields[p]), "-"), "-")
			if f.fields[p] = name; p.number == 0 {
				f.numbered[name]++
				p.number = f.numbered[name]
			}
			list = append(list, Secret{fmt.Sprint(name, "-", p.number), p.to, p.from})
		}
		return list
	}
	hidden, spare = secrets(f.table.used), secrets(slices.DeleteFunc(f.spare, func(p *pair) bool { return p.used }))
	f.table.used, f.spare = nil, nil
	return hidden, spare
}

// All lists every known secret, without names.
func (f *Finder) All() (secrets []Secret) {
	for _, p := range f.table.pairs {
		secrets = append(secrets, Secret{StandIn: p.to, Value: p.from})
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

func (s source) admits(f field, value string) bool {
	switch {
	case f.kind == vague && !looksLikeKey(value), !isValue(value), s != held && isData(f.name, value):
		return false
	case f.kind == vague && s == sent: // any value would then do for an id or a hash that the app computes
		return !digest.MatchString(value) && !uuid.MatchString(value)
	case looksRandom(value):
		return true
	case f.kind == doubtful, s == refused, (s == replied || s == answered) && isWord(f.name, value):
		return false
	case s == held:
		return reachOf(value) == everywhere && len(value) >= 8
	case s == answered && f.kind != listed:
		return len(value) >= 8 && !strings.Contains(value, " ") && strings.ContainsAny(value, "0123456789")
	}
	return s == given || s == replied || f.kind != token || len(value) >= minEverywhere
}

func isData(name, value string) bool {
	return httpmsg.IsData(strings.TrimRight(name, "0123456789"), value)
}

// isConstant reports whether a value is data that the app was the first to send, which a replay must then repeat.
func (f *Finder) isConstant(s source, at field, value string) bool {
	if s != sent && !f.constants[value] || at.kind != token || f.configured[value] || f.table.get(value) != nil || !isConstant(at.name, value) {
		return false
	}
	f.constants[value] = true
	return true
}

func (f *Finder) looking(s source) walker {
	return walker{names: f.names, visit: func(at field, value []byte) {
		if text := string(value); !f.isConstant(s, at, text) && s.admits(at, text) {
			f.learn(at, text)
		}
	}}
}

// partsOf is what is replaced of a secret.
func partsOf(at field, value string) []string {
	switch object, signature, encoded := encodedObject(value); {
	case encoded && at.kind <= token:
		return slices.DeleteFunc(randomRun.FindAllString(string(object)+" "+signature, -1), func(run string) bool { return !looksRandom(run) })
	case at.kind == listed:
		return []string{value, strings.ToLower(value)} // as apps store an address
	case at.kind != password || strings.HasPrefix(value, "$") || strings.Count(value, "$") > 1 && len(value) > 40:
		return secretParts(value)
	}
	return []string{value}
}

func (f *Finder) learn(at field, value string) {
	if object, _, encoded := encodedObject(value); encoded && at.kind <= token {
		f.looking(given).text(object, 1)
	}
	name := at.name
	if at.kind == token && !f.configured[value] && isConstant(name, value) {
		name += wordMark
	}
	for _, part := range partsOf(at, value) {
		if f.table.get(part) == nil {
			p := f.table.add(part, f.standIn(part))
			f.fields[p], f.spare = name, append(f.spare, p)
		}
	}
}

// draw makes a new stand-in. Values that differ only in case get stand-ins that do.
func (f *Finder) draw(value string) string {
	const tries = 100 // a short number has few stand-ins
	var standIn string
	for try := range tries {
		dice := mathrand.New(mathrand.NewChaCha8(sha256.Sum256(fmt.Append(nil, f.seed, try, strings.ToLower(value)))))
		if standIn = standInFor(value, dice); standIn != value && !f.standIns[standIn] {
			break
		}
	}
	f.standIns[standIn] = true
	return standIn
}

// Environment learns the credentials among NAME=value pairs, or in a command's words.
func (f *Finder) Environment(variables []string) {
	names := map[string]bool{}
	for _, variable := range variables {
		if name, value, _ := strings.Cut(variable, "="); f.envField(name).kind == plain {
			names[value] = true
		}
	}
	for _, variable := range variables {
		w := f.looking(held)
		visit := w.visit
		// A password that is also the user's or the database's name stays readable as that.
		w.visit = func(at field, value []byte) {
			f.configured[string(value)] = true
			if text := string(value); !strings.HasPrefix(text, "/") && (looksRandom(text) || !names[text] && strings.Count(variable, text) < 2) {
				visit(at, value)
			}
		}
		name, value, _ := strings.Cut(variable, "=")
		w.value(f.envField(name), []byte(value), 0)
		if address, err := url.Parse(value); err == nil && strings.HasPrefix(address.Scheme, "http") {
			for segment := range strings.SplitSeq(address.Path, "/") {
				visit(field{name, vague}, []byte(segment))
			}
		}
	}
	f.spare = nil // known from the start, so they are in no earlier call
}

func (f *Finder) envField(name string) field {
	at := f.names.field(name)
	switch upper := strings.ToUpper(name); {
	case at.kind > doubtful:
	case strings.HasSuffix(upper, "_PASS"), strings.HasSuffix(upper, "_KEY") && !lookUpHeader.MatchString(name):
		at.kind = token
	case strings.HasSuffix(upper, "_KEY"), strings.HasSuffix(upper, "KEY") && !lookUpHeader.MatchString(name):
		at.kind = doubtful
	}
	return at
}

// InCall learns the secrets of a call, and those that its protocol withheld.
func (f *Finder) InCall(c call.Call) {
	if c.Role != call.Owned && c.Role != call.Pushed {
		return
	}
	for _, credential := range c.Withheld {
		at := field{credential.Key, token}
		if !c.Request.Get("query").Get(at.name).Exists() || !f.isConstant(sent, at, credential.Text) {
			f.looking(held).value(at, []byte(credential.Text), 0)
		}
	}
	f.looking(sent).request(c.Protocol, c.Request)
	known := len(f.spare)
	f.looking(replySource(c.Reply)).reply(c.Protocol, c.Request, c.Reply)
	for _, p := range f.spare[known:] {
		p.handed = true
	}
	if c.Protocol == "Redis" {
		f.looking(sent).redisKeys(tree.Arr(c.Request, c.Reply))
	}
}

func replySource(reply tree.Node) source {
	if reply.Get("header").Exists() && reply.Get("status").Int() >= 400 || reply.Get("error").Exists() {
		return refused
	}
	return replied
}

// InExchange learns the secrets of a test.
func (f *Finder) InExchange(e inbound.Exchange) {
	eachInRequest(e.Request, f.looking(given).named)
	if e.Response.Status >= 400 {
		eachInResponse(e.Response, f.looking(refused).named)
	} else {
		eachInResponse(e.Response, f.looking(answered).named)
	}
}
