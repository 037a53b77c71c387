// Package verdicts reads, applies and writes verdicts.yaml, the list of the
// tests of one set that the gate does not run.
//
// It is a deny list whose entries are bound to the content of their tests, so
// whatever goes wrong with it can only make more tests run.
package verdicts

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Version is the version of the file format.
const Version = 1

// MaxEvidence is the most calls, and the most mocks, that an entry lists.
const MaxEvidence = 5

// The values of Entry.By.
const (
	ByRecord     = "record"
	ByQuarantine = "quarantine"
)

// List is the content of one verdicts.yaml.
type List struct {
	Entries  map[string]Entry // by test name
	Comments []string         // those that belong to no entry
}

// Entry quarantines one test.
type Entry struct {
	Reason   Reason   `yaml:",inline"`
	Rec      []string `yaml:"rec"`   // hashes of the recordings that it applies to
	Since    string   `yaml:"since"` // a UTC date
	By       string   `yaml:"by"`
	Keploy   string   `yaml:"keploy"` // the version that wrote it
	Rounds   Rounds   `yaml:"rounds"`
	Evidence `yaml:",inline"`

	// What people and other versions added is kept when the file is rewritten.
	Comments []string       `yaml:"-"`
	Unknown  map[string]any `yaml:",inline"`
}

// Outcome is how a test fared in one kind of round.
type Outcome string

// The outcomes.
const (
	Passed      Outcome = "passed"
	Failed      Outcome = "failed"
	Skipped     Outcome = "skipped"
	FailedAsSet Outcome = "set_failed"
)

// Rounds is how a test fared while it was judged.
type Rounds struct {
	Full    Outcome `yaml:"full"`
	Confirm Outcome `yaml:"confirm"`
}

// Evidence says where a test went wrong. It holds no values.
type Evidence struct {
	Calls []Call   `yaml:"calls" json:"calls,omitempty"`
	Mocks []Mock   `yaml:"mocks" json:"mocks,omitempty"`
	Diff  []string `yaml:"diff" json:"diff,omitempty"`
}

// Phase is the point at which a call went wrong.
type Phase string

// The phases.
const (
	NoMatch      Phase = "no_match"      // nothing like it was recorded, or not this often
	BodyMismatch Phase = "body_mismatch" // it was recorded with other values
	Recording    Phase = "record"        // it could not be captured
)

// Call is a call to a dependency, without its values.
type Call struct {
	Protocol    string `yaml:"protocol" json:"protocol"`
	Call        string `yaml:"call" json:"call"`
	Destination string `yaml:"destination" json:"destination"`
	Phase       Phase  `yaml:"phase" json:"phase"`
}

// Mock names a recorded call.
type Mock struct {
	Name string `yaml:"name" json:"name"`
	Kind string `yaml:"kind" json:"kind"`
}

// Names returns the listed tests in order.
func (l List) Names() []string { return slices.Sorted(maps.Keys(l.Entries)) }

// Clone returns a list whose entries can be set and deleted without touching l.
func (l List) Clone() List {
	entries := make(map[string]Entry, len(l.Entries))
	maps.Copy(entries, l.Entries)
	return List{Entries: entries, Comments: l.Comments}
}

// AppliesTo reports whether the entry was made for the test with this hash,
// which is written "sha256:HEX".
func (e Entry) AppliesTo(hash string) bool {
	return strings.HasPrefix(hash, "sha256:") && slices.ContainsFunc(e.Rec, func(item string) bool {
		item, _, _ = strings.Cut(item, "@")
		return strings.EqualFold(item, hash)
	})
}

// Applied sorts the names on a list by what their entries do.
type Applied struct {
	Quarantined []string
	Stale       []string // the test has changed, so it runs
	Gone        []string // there is no such test
}

// Apply holds the list against the hashes of the tests on disk, by name. Only
// the hashes of listed tests are needed.
func (l List) Apply(hashes map[string]string) Applied {
	var a Applied
	for _, name := range l.Names() {
		switch hash, exists := hashes[name]; {
		case !exists:
			a.Gone = append(a.Gone, name)
		case l.Entries[name].AppliesTo(hash):
			a.Quarantined = append(a.Quarantined, name)
		default:
			a.Stale = append(a.Stale, name)
		}
	}
	return a
}

// Move keeps a test quarantined across a rewrite that we made ourselves. A
// stale entry stays stale.
func (l List) Move(name, oldHash, newHash string) {
	if e := l.Entries[name]; e.AppliesTo(oldHash) && !e.AppliesTo(newHash) {
		e.Rec = append(slices.DeleteFunc(slices.Clone(e.Rec), func(item string) bool { return item == oldHash }), newHash)
		l.Entries[name] = e
	}
}

// String gives the reason, and the evidence if there is any.
func (e Entry) String() string {
	if evidence := e.Evidence.String(); evidence != "" {
		return e.Reason.String() + ": " + evidence
	}
	return e.Reason.String()
}

func (e Evidence) String() string {
	var parts []string
	for _, c := range e.Calls {
		parts = append(parts, c.String())
	}
	for _, m := range e.Mocks {
		parts = append(parts, m.String())
	}
	if len(e.Diff) > 0 {
		parts = append(parts, "differs at "+strings.Join(e.Diff, ", "))
	}
	return strings.Join(parts, "; ")
}

func (c Call) String() string {
	text := strings.TrimSpace(c.Protocol + " " + c.Call)
	if c.Destination != "" {
		text += " to " + c.Destination
	}
	return fmt.Sprintf("%s (%s)", strings.TrimSpace(text), c.Phase)
}

func (m Mock) String() string {
	if m.Kind == "" {
		return m.Name
	}
	return fmt.Sprintf("%s (%s)", m.Name, m.Kind)
}

// Cause is equal for the entries of tests that fail for one reason, in the same calls and fields.
func (e Entry) Cause() string {
	if len(e.Calls)+len(e.Diff) > 0 {
		e.Mocks = nil // each test has its own
	}
	return e.String()
}
