package verdicts

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Format writes the list sorted by test name with one line for each, so that git's union merge keeps
// the entries of both branches whole. The layout is fixed, which a YAML encoder's is not.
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
	var fields []string
	field := func(key, value string) {
		if value != `""` && value != "[]" && value != "{}" {
			fields = append(fields, key+": "+value)
		}
	}
	field("class", scalar(e.Reason.Class))
	field("reason", scalar(e.Reason.Name))
	field("since", scalar(e.Since))
	field("by", scalar(e.By))
	field("keploy", scalar(e.Keploy))
	field("rounds", mapping("full", string(e.Rounds.Full), "confirm", string(e.Rounds.Confirm)))
	field("calls", sequence(e.Calls, func(c Call) string {
		return mapping("protocol", c.Protocol, "call", c.Call, "destination", c.Destination, "phase", string(c.Phase))
	}))
	field("mocks", sequence(e.Mocks, func(m Mock) string { return mapping("name", m.Name, "kind", m.Kind) }))
	field("diff", sequence(e.Diff, scalar))
	for _, key := range slices.Sorted(maps.Keys(e.Unknown)) {
		var value yaml.Node
		if err := value.Encode([]any{e.Unknown[key]}); err != nil {
			return err
		}
		value.Style = yaml.FlowStyle
		list, err := yaml.Marshal(&value)
		if err != nil {
			return err
		}
		fields = append(fields, scalar(key)+": "+string(list[1:len(list)-len("]\n")]))
	}
	field("rec", sequence(e.Rec, scalar))
	for _, comment := range e.Comments {
		fmt.Fprintf(out, "  %s\n", comment)
	}
	fmt.Fprintf(out, "  %s: {%s}\n", scalar(name), strings.Join(fields, ", "))
	return nil
}

func sequence[T any](items []T, format func(T) string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = format(item)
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
