package sensitive

import (
	"slices"
	"strings"
)

// Secret is a real value, and what stands for it in a set's files.
type Secret struct {
	Name, StandIn, Value string
}

// WordMark is in the name of a secret that may as well be data: a client's "token": "ethereum".
const WordMark = "-word"

// MayBeOwn reports whether a secret can be a key of the app's, where the app sends it unasked.
// Any other, such as a card's number, is data: it is hidden from git, but the app must send the very same.
func (s Secret) MayBeOwn() bool { return !strings.HasSuffix(s.stem(), WordMark) && !s.HasShape() }

// HasShape reports whether a secret is a PIN, a card's number or the like.
func (s Secret) HasShape() bool { return isShape(s.stem()) }

func (s Secret) stem() string {
	return strings.TrimSuffix(strings.TrimRight(s.Name, "0123456789"), "-")
}

// Own lists the secrets that may be keys of the app's.
func Own(secrets []Secret) []Secret {
	return slices.DeleteFunc(slices.Clone(secrets), func(s Secret) bool { return !s.MayBeOwn() })
}
