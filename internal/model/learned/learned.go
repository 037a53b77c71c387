// Package learned holds what judging has seen to vary in a test: which values the app generates
// afresh in each run, and in what form; which lists change their order; and which calls come
// and go. Tests store these rules. Packages learn and attribute find them.
package learned

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
)

// Form is the shape that a generated value must keep.
type Form string

// Variables are followed: wherever the recording has the value again, the
// replay must have the same live value, and no two variables share one.
const (
	UUID     Form = "uuid"
	Hex      Form = "hex"
	Digits   Form = "digits" // a number too long to be anything but an id
	Token    Form = "token"
	Code     Form = "code"     // a number or words with no form of their own, which differed in every round
	JWT      Form = "jwt"      // its claims are compared by field; it may be issued again
	Encoded  Form = "encoded"  // an object in base64, treated as a JWT's claims are
	Signed   Form = "signed"   // a time in letters and digits, with the signature after it; it may be issued again
	ETag     Form = "etag"     // carried into later requests; it may be issued again
	FileTime Form = "filetime" // a static file's Last-Modified; the same
	Secret   Form = "secret"   // a credential that the app has of its own, and sends: any will do
)

// Noise may differ only in the field where it was learned, and is not followed elsewhere.
const (
	Time         Form = "time"         // moves with the app's clock
	RealTime     Form = "realtime"     // moves with the machine's clock, as a file's time does
	Seconds      Form = "seconds"      // an age or a time left
	Milliseconds Form = "milliseconds" // the same, in milliseconds
	Duration     Form = "duration"     // how long something was measured to take
	PID          Form = "pid"          // of one of the app's processes
	Port         Form = "port"         // that a client calls from
	Varying      Form = "varying"      // like a Code, but too short or too common to be followed
	About        Form = "about"        // a large whole number that is a few more or less, as the size of something compressed is
	Echoed       Form = "echoed"       // a request's id from a counter, which the reply repeats
)

// These are about no value.
const (
	Unordered Form = "unordered" // a list, the parts of a text, or a call's place among the others
	Floating  Form = "floating"  // a call that may come in any test, any number of times
	// Second says where a test's clock enters a new second between two calls: "early", or "running" at its own speed. Without it, that is late.
	Second Form = "second"
)

// The values of a Second rule.
const Early, Running = "early", "running"

// Order is the path that stands for a call's place among the others, and Connection for whether it gives its connection back.
const Order, Connection = "order", "connection"

var (
	variableForms = []Form{UUID, Hex, Digits, Token, Code, JWT, Encoded, Signed, ETag, FileTime, Secret}
	localForms    = []Form{Time, RealTime, Seconds, Milliseconds, Duration, PID, Port, Varying, About, Echoed, Unordered, Floating, Second}
)

// MinVariable is the length of the shortest value that is followed.
const MinVariable = 6

// Rule says that something in a recording varies.
type Rule struct {
	In    string `yaml:"in,omitempty"` // a mock's name; empty for the response
	At    string `yaml:"at,omitempty"` // the field's path
	Form  Form   `yaml:"form"`
	Value string `yaml:"value,omitempty"` // as recorded: the whole field or a span of it
	After int    `yaml:"after,omitempty"` // earlier occurrences of Value in the field
	Size  int    `yaml:"size,omitempty"`  // of the longest Code or Varying value that was seen
	Same  int    `yaml:"same,omitempty"`  // numbers the Varying values of a test that were equal in every round
	// Shared says that a variable was seen to equal another, as ids of two workers do when one takes both requests.
	Shared bool `yaml:"shared,omitempty"`
	// ExceptOn is set for a Varying value that changed only elsewhere. It names the machine on which that must not.
	ExceptOn string `yaml:"exceptOn,omitempty"`
	By       string `yaml:"by,omitempty"` // what separates the parts of an Unordered text
}

// MarshalYAML writes the texts as a tree's are, so that any bytes and white space read back the same.
func (r Rule) MarshalYAML() (any, error) {
	number := func(key string, n int) tree.Node {
		if n == 0 {
			return tree.Node{}
		}
		return tree.Int(int64(n)).As(key)
	}
	return tree.Obj(text("in", r.In), text("at", r.At), text("form", string(r.Form)), text("value", r.Value), number("after", r.After),
		number("size", r.Size), number("same", r.Same), tree.Boolean(r.Shared).OmitEmpty().As("shared"), text("by", r.By), text("exceptOn", r.ExceptOn)).YAML(), nil
}

// Check reports a rule that cannot be applied.
func (r Rule) Check() error {
	switch {
	case !slices.Contains(variableForms, r.Form) && !slices.Contains(localForms, r.Form):
		return fmt.Errorf("learned form %q is unknown: use one of %v", r.Form, slices.Concat(variableForms, localForms))
	case r.Form == Floating && r.In == "":
		return errors.New("learned floating needs the name of a mock under in")
	case r.Form == Unordered && (r.At == "" || (r.Value == "") != (r.By == "")):
		return errors.New("learned unordered needs a path under at, and for a text both value and by")
	case r.Form == Second && r.Value != Early && r.Value != Running:
		return fmt.Errorf("learned second needs the value %s or %s", Early, Running)
	case r.Form == Floating || r.Form == Unordered:
	case r.Value == "" || r.Followed() && len(r.Value) < MinVariable:
		return fmt.Errorf("learned %s at %s needs its recorded value", r.Form, r.At)
	}
	return nil
}

// Followed reports whether the rule applies wherever its value occurs. Apps use
// a Unix time with its milliseconds as an id or a lock, so that is followed too.
func (r Rule) Followed() bool {
	return slices.Contains(variableForms, r.Form) || r.Form == Time && len(r.Value)-strings.Count(r.Value, ".") >= len("1700000000000") && strings.Trim(r.Value, "0123456789.") == ""
}

// Unique reports whether the form names one thing, for good.
func (f Form) Unique() bool { return f == UUID || f == Hex || f == Digits || f == Token || f == Code }

// Surviving returns the rules that still apply once a test expects another response.
func Surviving(rules []Rule, response tree.Node) []Rule {
	leaves := shape.Leaves("", response)
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool {
		return r.In == "" && r.At != "" && !r.Followed() && !strings.Contains(leaves[r.At].Text, r.Value)
	})
}

// Floats reports whether the rules let a mock come in any test.
func Floats(rules []Rule, mock string) bool {
	return slices.Contains(rules, Rule{In: mock, Form: Floating})
}

// Variables returns the recorded values that rules follow from test to test.
func Variables(rules []Rule) (values []string) {
	for _, r := range rules {
		if r.Followed() {
			values = append(values, r.Value)
		}
	}
	return values
}
