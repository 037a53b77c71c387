package secret

import (
	"bytes"
	"regexp"
	"strings"

	"provenflow/internal/model/sensitive"
)

// Some values are named by another value: a GraphQL variable by its argument, a setting by its row.

var argument = regexp.MustCompile(`(\w+) ?: ?\$(\w+)`)

// withVariables is the walker for a text that may hold a GraphQL query and its variables.
func (w walker) withVariables(text []byte) walker {
	has := func(part string) bool { return bytes.Contains(text, []byte(part)) }
	if !has(": $") && !has(":$") || !has("query") && !has("mutation") {
		return w
	}
	aliases := map[string]field{}
	for _, match := range argument.FindAllSubmatch(text, -1) {
		f, variable := w.field(string(match[1])), w.field(string(match[2]))
		if f.Tells() {
			f.Kind = max(f.Kind, variable.Kind)
			aliases[string(match[2])] = f
		}
	}
	w.aliases = aliases
	return w
}

func (w walker) isVariable(value []byte) bool {
	name, ok := bytes.CutPrefix(bytes.TrimRight(value, ",)"), []byte("$"))
	return ok && w.aliases[string(name)].Tells()
}

// setting is what the name column of a table of settings has said of its value column.
type setting struct{ field }

// next takes the next cell of a row, and returns its field.
func (s *setting) next(w walker, column field, cell string) field {
	switch word := lastWord(column.Name); {
	case sensitive.NamesEntry(word) && len(cell) <= sensitive.MaxName:
		s.field = w.field(cell)
	case sensitive.IsValueName(word) && s.Outranks(column):
		return s.field
	}
	return column
}

// onlySetting is the setting that a statement is about, if it names just one.
func (w walker) onlySetting(operands []operand) (s setting) {
	named := 0
	for _, o := range operands {
		if sensitive.NamesEntry(lastWord(o.column.Name)) {
			s.next(w, o.column, o.text)
			named++
		}
	}
	if named != 1 {
		return setting{}
	}
	return s
}

func lastWord(column string) string { return column[strings.LastIndexByte(column, '_')+1:] }
