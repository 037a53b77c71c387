// Package learn tells what an app generates afresh in each run from what it must
// repeat, and holds each generated value to as much as can be known of it.
//
// Recordings keep their recorded values. A Rule names one of them, and a Session
// tracks what that value has become in one replay.
package learn

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"provenflow/internal/match/shape"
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
	JWT      Form = "jwt"      // its claims are compared by field; it may be issued again
	Encoded  Form = "encoded"  // a JSON object in base64, treated as a JWT's claims are
	ETag     Form = "etag"     // carried into later requests; it may be issued again
	FileTime Form = "filetime" // a static file's Last-Modified; the same
	Secret   Form = "secret"   // a credential that the app has of its own, and sends: any will do
)

// Noise is free in one place only.
const (
	Time         Form = "time"         // moves with the app's clock
	RealTime     Form = "realtime"     // moves with the machine's clock, as a file's time does
	Seconds      Form = "seconds"      // an age or a time left
	Milliseconds Form = "milliseconds" // the same, in milliseconds
	Duration     Form = "duration"     // how long something was measured to take
	PID          Form = "pid"          // of one of the app's processes
	Port         Form = "port"         // that a client calls from
)

var (
	variableForms = []Form{UUID, Hex, Digits, Token, JWT, Encoded, ETag, FileTime, Secret}
	noiseForms    = []Form{Time, RealTime, Seconds, Milliseconds, Duration, PID, Port}
)

// minVariable is the length of the shortest value that is followed.
const minVariable = 6

// Rule says that a recorded value is generated.
type Rule struct {
	In    string `yaml:"in,omitempty"` // a mock's name; empty for the response
	At    string `yaml:"at"`           // the field's path
	Form  Form   `yaml:"form"`
	Value string `yaml:"value"`           // as recorded: the whole field or a span of it
	After int    `yaml:"after,omitempty"` // earlier occurrences of Value in the field
}

// Check reports a rule that cannot be applied.
func (r Rule) Check() error {
	switch {
	case !slices.Contains(variableForms, r.Form) && !slices.Contains(noiseForms, r.Form):
		return fmt.Errorf("learned form %q is unknown: use one of %v", r.Form, slices.Concat(variableForms, noiseForms))
	case r.Value == "" || r.followed() && len(r.Value) < minVariable:
		return fmt.Errorf("learned %s at %s needs its recorded value", r.Form, r.At)
	}
	return nil
}

// followed reports whether the rule applies wherever its value occurs. Apps use
// the time in milliseconds as an id, so that is followed too.
func (r Rule) followed() bool {
	return slices.Contains(variableForms, r.Form) || r.Form == Time && len(r.Value) >= len("1700000000000") && allIn(r.Value, isDigit)
}

// Unique reports whether the form names one thing, for good.
func (f Form) Unique() bool { return f == UUID || f == Hex || f == Digits || f == Token }

// Surviving returns the rules that still apply once a test expects another response.
func Surviving(rules []Rule, response tree.Node) []Rule {
	leaves := shape.Leaves("", response)
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool {
		return r.In == "" && !r.followed() && !strings.Contains(leaves[r.At].Text, r.Value)
	})
}

// Variables returns the recorded values that rules follow from test to test.
func Variables(rules []Rule) (values []string) {
	for _, r := range rules {
		if r.followed() {
			values = append(values, r.Value)
		}
	}
	return values
}

// Placeholder stands for the value of a rule that is free in one place. A time
// keeps its distance from start, in minutes, since a replay holds it to that.
func (r Rule) Placeholder(start time.Time) (text string, ok bool) {
	text = string(r.Form)
	if t, isTime := readTime(r.Value); isTime && r.Form == Time && !t.dateless && t.at.Sub(start).Abs() >= time.Minute {
		text += fmt.Sprintf(" %+.0f min", t.at.Sub(start).Minutes())
	}
	return "{" + text + "}", !r.followed()
}
