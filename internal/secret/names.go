package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"provenflow/internal/httpmsg"
)

// kind is what a field's name says of its value.
type kind int

const (
	plain    kind = iota
	vague         // a secret if it is one random word: a "key", a "code", a part of "credentials"
	doubtful      // a secret if it looks random: a cookie, a signature
	token         // made by a program, perhaps of several parts
	password      // chosen by a person
	listed        // named in keploy.yml
)

// field is where a value stands.
type field struct {
	name string
	kind kind
}

var (
	passwordEndings = []string{"password", "passwd", "passphrase", "passcode", "pwd", "pw", "passwords"}
	passwordNames   = []string{"pass", "dbpass", "pgpass", "userpass", "smtppass"}
	tokenEndings    = []string{"passwordhash", "passworddigest", "signingkey", "encryptionkey", "secretkeybase", "recoverycode", "recoverycodes", "backupcode", "backupcodes"}
	doubtfulEndings = []string{"signature", "sig", "auth", "authentication", "hmac", "session", "sessionid", "sessid", "sessionkey", "codeverifier",
		"tokens", "apikeys", "secrets", "accountkey", "adminkey", "clientkey", "consumerkey", "serverkey", "servicekey", "sharedkey", "writekey",
		"sessions", "accesskeys", "authcode", "authorizationcode", "devicecode", "pass"}
	vagueNames = []string{"key", "keys", "code"}
	// qualifiers may follow the word that names a secret, as in passwordRepeat.
	qualifiers = strings.Fields(`confirm confirmation confirmed repeat repeated again retype verify new old current previous value
		plain clear text raw string encrypted encoded base hex live test dev staging prod production primary secondary v`)
	// wrappers hold the very secret that their parent names, and descriptions say something about it.
	wrappers     = strings.Fields("value values val plain plaintext raw current new old confirm confirmation repeat first second hash string")
	descriptions = regexp.MustCompile(`(?i)(?:id|ids|name|type|address|arn|version|fingerprint)$`)
	// A service names its header X-…-Key as it likes. Those of lookUpHeader say which thing is meant.
	keyHeader    = regexp.MustCompile(`(?i)^x-.+-key$`)
	lookUpHeader = regexp.MustCompile(`(?i)idempoten|request|dedup|cache|partition|shard|routing|object|public|sort|primary_key`)
)

// letters is a name in lower case without its punctuation, so that api_key is apiKey.
func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// names classifies field names, and remembers the answers.
type names struct {
	listed []string
	known  map[string]kind
	tables map[string][]string // the columns of each that was seen created
}

// maxKnownNames bounds the memory taken by objects that are keyed by ids.
const maxKnownNames = 1 << 14

func newNames(extra []string) *names {
	n := &names{known: map[string]kind{}, tables: map[string][]string{}}
	for _, name := range extra {
		n.listed = append(n.listed, letters(name))
	}
	return n
}

func (n *names) field(name string) field {
	if len(n.listed) == 0 && !hasTwoLetters(name) {
		return field{name, plain}
	}
	k, ok := n.known[name]
	if !ok {
		if k = n.classify(name); len(n.known) < maxKnownNames {
			n.known[strings.Clone(name)] = k
		}
	}
	return field{name, k}
}

// hasTwoLetters holds for every built-in name, and for few of those that binary data has by chance.
func hasTwoLetters(name string) bool {
	count := 0
	for i := 0; i < len(name) && count < 2; i++ {
		if isLetter(name[i]) {
			count++
		}
	}
	return count == 2
}

// within is the field of that name inside another, which may pass its secrecy on.
func (n *names) within(parent field, name string) field {
	f := n.field(name)
	if parent.kind == plain || f.kind > vague {
		return f
	}
	switch {
	case slices.Contains(wrappers, letters(name)), parent.kind == listed && !strings.HasSuffix(letters(name), "type"):
		return parent
	case f.kind == vague, slices.Contains(vagueNames, letters(parent.name)):
		return f
	case descriptions.MatchString(name) && (parent.kind == vague || !strings.EqualFold(name, "id")): // a session's id is the session
		return f
	}
	return field{parent.name, vague}
}

// classify reads user[email] or users.email as one field inside another.
func (n *names) classify(name string) kind {
	if slices.Contains(n.listed, letters(name)) && letters(name) != "" {
		return listed
	}
	name = strings.TrimRight(name, "[]")
	cut := strings.LastIndexAny(name, "[.:")
	k := n.kindOf(name, letters(name[cut+1:]))
	if k == plain && cut > 0 && len(name) <= maxName {
		return n.within(n.field(name[:cut]), name[cut+1:]).kind
	}
	return k
}

// kindOf classifies a name, given the letters of its last part.
func (n *names) kindOf(name, last string) kind {
	stem := unqualified(last)
	switch {
	case last == "":
		return plain
	case slices.Contains(n.listed, last):
		return listed
	case endsIn(stem, passwordEndings) || slices.Contains(passwordNames, strings.TrimRight(last, "0123456789")):
		return password
	case endsIn(last, doubtfulEndings) || last == "sid" || last == "sess" || last == "assertion":
		return doubtful
	case endsIn(stem, tokenEndings) || httpmsg.IsCredential(name, ""):
		return token
	case stem != last && httpmsg.IsCredential(stem, "") && endsIn(stem, []string{"secret", "key"}):
		return token
	case stem != last && httpmsg.IsCredential(stem, ""): // a tokenValue may be a price
		return doubtful
	case keyHeader.MatchString(name) && !lookUpHeader.MatchString(name):
		return doubtful
	case slices.Contains(vagueNames, last):
		return vague
	}
	return plain
}

func unqualified(name string) string {
	for {
		name = strings.TrimRight(name, "0123456789")
		i := slices.IndexFunc(qualifiers, func(qualifier string) bool { return strings.HasSuffix(name, qualifier) })
		if i < 0 {
			return name
		}
		name = strings.TrimSuffix(name, qualifiers[i])
	}
}

func endsIn(name string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}
