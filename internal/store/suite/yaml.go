package suite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"provenflow/internal/model/tree"
)

// maxAliased is how much the aliases of one document may stand for.
const maxAliased = 16 << 20

// ignored is the type of a key that may be there, but is neither read nor written.
type ignored struct{}

func (*ignored) UnmarshalYAML(*yaml.Node) error { return nil }

// DecodeYAML reads a file of one YAML document, so that a second is never passed over.
func DecodeYAML(text []byte, into any) error { return decodeOne(text, into, false) }

// decodeStrict also refuses unknown keys: a mistyped one would drop what it was meant to demand.
func decodeStrict(text []byte, into any) error { return decodeOne(text, into, true) }

func decodeOne(text []byte, into any, strict bool) error {
	if err := cmp.Or(conflictIn(text), checkAliases(text)); err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(strict)
	if err := decoder.Decode(into); err != nil && err != io.EOF {
		return plainYAMLError(text, err)
	}
	for {
		var more yaml.Node
		if err := decoder.Decode(&more); err == io.EOF {
			return nil
		} else if err != nil {
			return plainYAMLError(text, err)
		}
		if more.Content[0].ShortTag() != "!!null" {
			return fmt.Errorf("line %d: a second YAML document: a file holds one", more.Line)
		}
	}
}

func conflictIn(text []byte) error {
	const marker = "<<<<<<< "
	if at := bytes.Index(text, []byte("\n"+marker)); at >= 0 || bytes.HasPrefix(text, []byte(marker)) {
		return fmt.Errorf("line %d: a git conflict marker: finish the merge", 1+bytes.Count(text[:at+1], []byte("\n")))
	}
	return nil
}

func plainYAMLError(text []byte, err error) error {
	line := func(at int) int { return 1 + bytes.Count(text[:at], []byte("\n")) }
	if err := conflictIn(text); err != nil {
		return err
	}
	if !utf8.Valid(text) {
		return fmt.Errorf("line %d: not UTF-8: save the file as UTF-8", line(bytes.IndexRune(text, utf8.RuneError)))
	}
	if at := regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]`).FindIndex(text); at != nil {
		return fmt.Errorf("line %d: a control character: remove it, or write it as an escape in double quotes", line(at[0]))
	}
	if timeErr, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("line %d: %q is not a time like 2027-01-02T10:20:30.5Z", line(max(0, bytes.Index(text, []byte(timeErr.Value)))), timeErr.Value)
	}
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = typeErr.Errors[0]
	} else if at := regexp.MustCompile(`(?m)^(\t|[ -]*[\w-]*:?\x{a0})`).FindIndex(text); at != nil {
		return fmt.Errorf("line %d: a tab or no-break space where YAML needs a space", line(at[0]))
	}
	for _, rewording := range [][2]string{
		{`(?s)field (.*) not found in type .*`, `unknown key "$1": check its spelling and indentation`},
		{`(?s)cannot unmarshal !!str (.*) into (int|float).*`, "$1 is not a number, which has no quotes"},
		{`(?s)cannot unmarshal !!(str|int|bool) .* into (\[\]string|\w+\.Real)$`, "a list must stand here, as in [a, b]"},
		{`(?s)cannot unmarshal .* into (sensitive|files)\..*`, "keys with values must stand here"},
		{`(?s)cannot unmarshal (.*) into (struct|suite\.|settings\.).*`, "$1 cannot stand here"},
		{`^(found |mapping |block |did not find|could not find)`, "line 1: $0"},
	} {
		message = regexp.MustCompile(rewording[0]).ReplaceAllString(message, rewording[1])
	}
	return errors.New(message)
}

// checkAliases refuses a small file that stands for a huge one. yaml.v3 counts
// only nodes, so it lets many aliases of one long text through.
func checkAliases(text []byte) error {
	if !mayName(text, '&') || !mayName(text, '*') {
		return nil
	}
	sizes, aliased := map[*yaml.Node]int{}, 0
	var measure func(n *yaml.Node) int
	measure = func(n *yaml.Node) int {
		if n.Kind == yaml.AliasNode {
			aliased = min(aliased+sizes[n.Alias], maxAliased+1)
			return sizes[n.Alias]
		}
		const perNode = 16
		size := perNode + len(n.Value)
		for _, kid := range n.Content {
			size = min(size+measure(kid), maxAliased+1)
		}
		if n.Anchor != "" {
			sizes[n] = size
		}
		return size
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return nil // reading it will say why
		}
		if measure(&document); aliased > maxAliased {
			return fmt.Errorf("line %d: YAML aliases stand for more than %d MiB: write the values out", document.Line, maxAliased>>20)
		}
	}
}

// mayName reports whether text could hold an anchor or alias, by its sign.
func mayName(text []byte, sign byte) bool {
	for {
		at := bytes.IndexByte(text, sign)
		if at < 0 || at+1 == len(text) {
			return false
		}
		if text = text[at+1:]; strings.IndexByte(" /\n'\"),.", text[0]) < 0 {
			return true
		}
	}
}

func encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func (s *Suite) writeYAML(name string, value any, sync bool) error {
	data, err := encode(value)
	if err != nil {
		return s.inFile(name, err)
	}
	return s.write(name, data, sync)
}

// text is a string that reads back from YAML as the same bytes.
type text string

func (t text) MarshalYAML() (any, error) { return tree.Str(string(t)).YAML(), nil }
