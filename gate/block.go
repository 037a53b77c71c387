package gate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Block is the NEXT block.
type Block struct {
	Phase    Phase    `json:"phase"`
	Causes   []Cause  `json:"causes"`
	Summary  string   `json:"summary"`
	Caveats  []string `json:"caveats"`
	Failures []string `json:"failures"`
	Ask      string   `json:"ask,omitempty"`
	Do       string   `json:"do"`
	Run      string   `json:"run,omitempty"`
	Commit   []string `json:"commit"`
	Options  []Option `json:"options"`
	Recipe   string   `json:"recipe,omitempty"`
}

// Option is something else to do than Run.
type Option struct{ What, Command string }

func (o Option) String() string { return o.What + " → " + o.Command }

// MarshalText makes an option read in JSON as it does in the block.
func (o Option) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// Green reports whether the suite is ready to commit.
func (b Block) Green() bool { return b.Phase == VerifiedGreen || b.Phase == CIWired }

// JSON returns the block as one object, in which no list is null.
func (b Block) JSON() ([]byte, error) {
	b.Causes, b.Caveats, b.Failures = orEmpty(b.Causes), orEmpty(b.Caveats), orEmpty(b.Failures)
	b.Commit, b.Options = orEmpty(b.Commit), orEmpty(b.Options)
	return json.MarshalIndent(b, "", "  ")
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// Lines returns the block as it is printed, below the recipe if there is one.
func (b Block) Lines() (lines []string) {
	if b.Recipe != "" {
		lines = append(lines, "The CI recipe, for "+Workflow+":", "")
		lines = append(lines, strings.Split(b.Recipe, "\n")...)
	}
	field := func(key, value string) {
		if value != "" {
			lines = append(lines, fmt.Sprintf("%-10s%s", key+":", value))
		}
	}
	lines = append(lines, "=== KEPLOY NEXT ===")
	field("phase", string(b.Phase))
	lines = append(lines, list("causes", b.Causes)...)
	field("summary", b.Summary)
	lines = slices.Concat(lines, list("caveats", b.Caveats), list("failures", b.Failures))
	field("ask", b.Ask)
	field("do", b.Do)
	field("run", b.Run)
	field("commit", Words(b.Commit...))
	return slices.Concat(lines, list("options", b.Options), []string{"==================="})
}

func list[T any](key string, items []T) []string {
	if len(items) == 0 {
		return nil
	}
	lines := []string{key + ":"}
	for _, item := range items {
		lines = append(lines, fmt.Sprint("  - ", item))
	}
	return lines
}
