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
	passwordEndings = []string{"password", "passwd", "passphrase", "passcode", "pwd", "passwordconfirmation", "passwordconfirm"}
	passwordNames   = []string{"pass", "pw", "dbpass", "pgpass", "userpass", "smtppass"}
	tokenEndings    = []string{"passwordhash", "passworddigest", "signingkey", "encryptionkey", "secretkeybase"}
	doubtfulEndings = []string{"signature", "sig", "auth", "authentication", "hmac", "session", "sessionid", "sessid", "sessionkey", "codeverifier",
		"tokens", "apikeys", "secrets", "accountkey", "adminkey", "clientkey", "consumerkey", "serverkey", "servicekey", "sharedkey", "writekey"}
	// A service names its header X-…-Key as it likes. Those of lookUpHeader say which thing is meant.
	keyHeader    = regexp.MustCompile(`(?i)^x-.+-key$`)
	lookUpHeader = regexp.MustCompile(`(?i)idempoten|request|dedup|cache|partition|shard|routing|object|public`)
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
}

// maxKnownNames bounds the memory taken by objects that are keyed by ids.
const maxKnownNames = 1 << 14

func newNames(extra []string) *names {
	n := &names{known: map[string]kind{}}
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

func (n *names) classify(name string) kind {
	// Of user[email] or users.email, the last part names the field.
	last := strings.TrimRight(name, "[]")
	last = letters(last[strings.LastIndexAny(last, "[.:")+1:])
	endsIn := func(endings []string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(last, ending) })
	}
	switch {
	case last == "":
		return plain
	case slices.Contains(n.listed, last) || slices.Contains(n.listed, letters(name)):
		return listed
	case endsIn(passwordEndings) || slices.Contains(passwordNames, last):
		return password
	case endsIn(doubtfulEndings) || last == "sid":
		return doubtful
	case endsIn(tokenEndings) || httpmsg.IsCredential(name, ""):
		return token
	case keyHeader.MatchString(name) && !lookUpHeader.MatchString(name):
		return doubtful
	}
	return plain
}
