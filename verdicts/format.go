package verdicts

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Format writes the list sorted by test name with a line for each field, so
// that git merges it well. The layout is fixed, which a YAML encoder's is not.
func (l List) Format() ([]byte, error) {
	var out bytes.Buffer
	for _, comment := range l.Comments {
		fmt.Fprintln(&out, comment)
	}
	fmt.Fprintf(&out, "version: %d\nquarantined:\n", Version)
	for _, name := range l.Names() {
		if err := l.Entries[name].format(&out, name); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

func (e Entry) format(out *bytes.Buffer, name string) error {
	field := func(key, value string) {
		if value != `""` && value != "[]" && value != "{}" {
			fmt.Fprintf(out, "    %s: %s\n", key, value)
		}
	}
	for _, comment := range e.Comments {
		fmt.Fprintf(out, "  %s\n", comment)
	}
	fmt.Fprintf(out, "  %s:\n", scalar(name))
	field("class", scalar(e.Reason.Class))
	field("reason", scalar(e.Reason.Name))
	field("rec", sequence(e.Rec))
	field("since", scalar(e.Since))
	field("by", scalar(e.By))
	field("keploy", scalar(e.Keploy))
	field("rounds", mapping("full", string(e.Rounds.Full), "confirm", string(e.Rounds.Confirm)))
	block(out, "calls", e.Calls, func(c Call) string {
		return mapping("protocol", c.Protocol, "call", c.Call, "destination", c.Destination, "phase", string(c.Phase))
	})
	block(out, "mocks", e.Mocks, func(m Mock) string { return mapping("name", m.Name, "kind", m.Kind) })
	field("diff", sequence(e.Diff))
	if len(e.Unknown) == 0 {
		return nil
	}
	unknown, err := yaml.Marshal(e.Unknown)
	for line := range bytes.Lines(unknown) {
		fmt.Fprintf(out, "    %s", line)
	}
	return err
}

func block[T any](out *bytes.Buffer, key string, items []T, format func(T) string) {
	if len(items) > 0 {
		fmt.Fprintf(out, "    %s:\n", key)
	}
	for _, item := range items {
		fmt.Fprintf(out, "      - %s\n", format(item))
	}
}

func sequence(items []string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = scalar(item)
	}
	return "[" + strings.Join(written, ", ") + "]"
}

func mapping(keysAndValues ...string) string {
	var written []string
	for i := 0; i < len(keysAndValues); i += 2 {
		if value := keysAndValues[i+1]; value != "" {
			written = append(written, keysAndValues[i]+": "+scalar(value))
		}
	}
	return "{" + strings.Join(written, ", ") + "}"
}

var (
	// Words, a date or a three-part version.
	plain    = regexp.MustCompile(`^([A-Za-z]([ :]?[\w./@-])*|\d{4}-\d\d-\d\d|\d+\.\d+\.\d+[\w.+-]*)$`)
	reserved = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off|y|n)$`)
)

func scalar(s string) string {
	if plain.MatchString(s) && !reserved.MatchString(s) {
		return s
	}
	return strconv.Quote(s) // Go's escapes are all YAML's too
}
