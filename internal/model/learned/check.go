package learned

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"provenflow/internal/model/tree"
)

// Check is something that the unchanged app did in every round, and that the gate therefore asks of it.
// A Rule frees a value, and a Check holds it again.
type Check struct {
	In string   `yaml:"in,omitempty"` // a mock's name or Request; empty for the response
	At string   `yaml:"at,omitempty"` // the field's path, with [] for any item of a list
	Is Relation `yaml:"is"`
	// Of is a mock for After and a destination for Pings. Otherwise it is a field, as a message's name and a path.
	Of string `yaml:"of,omitempty"`
	// Key is such a field, or the settings that had the value, as "$NAME $OTHER".
	Key    string `yaml:"key,omitempty"`
	Prefix string `yaml:"prefix,omitempty"` // what an HMAC covers before Of, with {time} and {id} from the headers
	Digest string `yaml:"digest,omitempty"` // of a Constant
	On     string `yaml:"on,omitempty"`     // the one machine on which a Constant is held, if CI may have another
}

// The names of a test's messages, besides those of its mocks. A mock's reply is its name and Reply.
const Request, Response, Reply = "request", "response", ".reply"

// Relation is what a Check asks.
type Relation string

// These are about a test's calls.
const (
	Ordered Relation = "ordered" // each call waits for the one before it, but for those that have an After
	After   Relation = "after"   // the call or the response waits only for Of, and for what that waits for
	Pings   Relation = "pings"   // the app talks to a destination, though it makes no call there
)

// These are about a value. So are the names of Hashes, alone or after HMAC.
const (
	Fresh      Relation = "fresh"    // it is another when the test is sent again
	Setting    Relation = "setting"  // it is the value of Key
	Copy       Relation = "copy"     // it is the value of Of
	Constant   Relation = "constant" // it has the Digest
	SignedJWT  Relation = "jwt"      // it is signed with Key. One in the request is signed anew before it is sent
	Password   Relation = "password" // it is a salted hash of Of
	Unverified Relation = "unverified"
)

// HMAC comes before a hash's name, for a digest of Of with Key.
const HMAC = "hmac-"

// Hashes are the relations of a digest to its input.
var Hashes = []Relation{"md5", "sha1", "sha256", "sha384", "sha512"}

// OfValue reports whether the relation is one of a value to the rest of its test.
func (r Relation) OfValue() bool { return r != Ordered && r != After && r != Pings && r != Fresh }

// Validate reports a check that cannot be applied.
func (c Check) Validate() error {
	hash, keyed := strings.CutPrefix(string(c.Is), HMAC)
	isDigest := slices.Contains(Hashes, Relation(hash))
	lacks := ""
	switch {
	case !isDigest && !slices.Contains([]Relation{Ordered, After, Pings, Fresh, Setting, Copy, Constant, SignedJWT, Password, Unverified}, c.Is):
		return fmt.Errorf("check %q is unknown", c.Is)
	case c.At == "" && (c.Is.OfValue() || c.Is == Fresh):
		lacks = "at"
	case c.Of == "" && (isDigest || c.Is == Copy || c.Is == Password || c.Is == Pings):
		lacks = "of"
	case c.Key == "" && (keyed || c.Is == Setting || c.Is == SignedJWT):
		lacks = "key"
	case c.Digest == "" && c.Is == Constant:
		lacks = "digest"
	default:
		return nil
	}
	return fmt.Errorf("check %s needs %s", c.Is, lacks)
}

// Names reports whether the check is in a mock, or takes a value from it.
func (c Check) Names(mock string) bool {
	return c.In == mock || strings.HasPrefix(c.Of, mock+".") || strings.HasPrefix(c.Key, mock+".")
}

// Renamed returns the check for mocks that have new names.
func (c Check) Renamed(names map[string]string) Check {
	for _, field := range []*string{&c.In, &c.Of, &c.Key} {
		mock, _, _ := strings.Cut(*field, ".")
		if name, ok := names[mock]; ok {
			*field = name + (*field)[len(mock):]
		}
	}
	return c
}

// MarshalYAML writes a check on one line.
func (c Check) MarshalYAML() (any, error) {
	node := tree.Obj(text("in", c.In), text("at", c.At), text("is", string(c.Is)), text("of", c.Of), text("key", c.Key),
		text("prefix", c.Prefix), text("digest", c.Digest), text("on", c.On)).YAML()
	node.Style = yaml.FlowStyle
	return node, nil
}

func text(key, value string) tree.Node { return tree.Str(value).OmitEmpty().As(key) }

// ShortDigest tells a changed text 65,535 times in 65,536, and is too short to give a secret away.
func ShortDigest(salt, text string) string {
	sum := sha256.Sum256([]byte(salt + "\x00" + text))
	return hex.EncodeToString(sum[:2])
}
