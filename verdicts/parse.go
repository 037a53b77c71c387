package verdicts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// MaxSize is the most bytes in a list: room for every test of the largest set.
const MaxSize = 64 << 20

var conflictMarker = regexp.MustCompile(`(?m)^(<{7}|={7}|>{7}|\|{7})(\s|$)`)

// Parse reads a list. With an error it returns the empty list, which skips nothing.
func Parse(data []byte) (List, error) {
	doc, err := document(data)
	if err != nil {
		return List{}, err
	}
	fields, err := pairs(doc.Content[0])
	if err != nil {
		return List{}, err
	}
	if version := fields["version"].value; version == nil {
		return List{}, errors.New("it has no version")
	} else if version.Value != strconv.Itoa(Version) {
		return List{}, fmt.Errorf("line %d: version %q is not version %d, which this keploy reads", version.Line, version.Value, Version)
	}
	list := List{Entries: map[string]Entry{}}
	for name, field := range fields {
		switch name {
		case "version":
		case "quarantined":
			if err := list.parseEntries(field.value); err != nil {
				return List{}, err
			}
			field.value.Content = nil // their comments are taken
		default:
			return List{}, fmt.Errorf("line %d: %q is neither version nor quarantined; check the indentation", field.key.Line, name)
		}
	}
	list.Comments = comments(doc)
	return list, nil
}

func document(data []byte) (*yaml.Node, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is larger than %d MiB", MaxSize>>20)
	}
	if at := conflictMarker.FindIndex(data); at != nil {
		return nil, fmt.Errorf("line %d: a merge conflict is not resolved", 1+bytes.Count(data[:at[0]], []byte("\n")))
	}
	var doc, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, errors.New("it holds more than one YAML document")
	}
	return &doc, nil
}

func (l List) parseEntries(mapping *yaml.Node) error {
	if mapping.Tag == "!!null" {
		return nil
	}
	entries, err := pairs(mapping)
	if err != nil {
		return err
	}
	for name, p := range entries {
		var entry Entry
		if err := p.value.Decode(&entry); err != nil {
			return fmt.Errorf("%s: %s", name, strings.Join(strings.Fields(err.Error()), " "))
		}
		entry.Comments = append(comments(p.key), comments(p.value)...)
		l.Entries[name] = entry
	}
	return nil
}

type pair struct{ key, value *yaml.Node }

// pairs indexes a mapping. Decoding into a map would take quadratic time.
func pairs(mapping *yaml.Node) (map[string]pair, error) {
	if mapping.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: expected names with their values", mapping.Line)
	}
	index := make(map[string]pair, len(mapping.Content)/2)
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if first, twice := index[key.Value]; twice {
			return nil, fmt.Errorf("line %d: %q is already on line %d", key.Line, key.Value, first.key.Line)
		}
		index[key.Value] = pair{key, mapping.Content[i+1]}
	}
	return index, nil
}

func comments(n *yaml.Node) []string {
	var lines []string
	for line := range strings.Lines(n.HeadComment + "\n" + n.LineComment + "\n" + n.FootComment) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	for _, kid := range n.Content {
		lines = append(lines, comments(kid)...)
	}
	return lines
}
