package codec

import (
	"strings"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// Many drivers write a statement's parameters into its text. The encoded ones among those must be compared as parameters are.

func sniffSQL(text string) bool {
	const longestVerb = len("replace")
	verb, _, _ := strings.Cut(strings.TrimSpace(text[:min(len(text), 64)]), " ")
	verb, _, _ = strings.Cut(verb, "\n")
	return len(verb) <= longestVerb && sqltext.Token{Text: verb}.Is("insert", "update", "select", "replace", "delete", "with", "call", "merge")
}

// readSQL takes a statement for one of the dialect in which more of it opens. It only serves comparing.
func readSQL(r *reader) tree.Node {
	if r.change != nil {
		return tree.Node{}
	}
	n, opened := r.literals(sqltext.Postgres)
	if strings.ContainsAny(r.text, "\\`") {
		if other, more := r.literals(sqltext.MySQL); more > opened {
			n, opened = other, more
		}
	}
	if opened > 0 {
		r.rest()
	}
	return n
}

// literals divides a statement into its strings and the rest, and counts the bytes of those that are encoded or have lines.
func (r *reader) literals(dialect sqltext.Dialect) (n tree.Node, opened int) {
	var rest strings.Builder
	var values []string
	for t := range dialect.Tokens(r.text) {
		prefix, value, ok := dialect.Literal(t)
		if !ok {
			rest.WriteString(t.Text)
			continue
		}
		encoded := r.isEncoded(value, true)
		if encoded || strings.Count(value, "\n") > 1 {
			opened += len(t.Text)
		}
		values = append(values, value)
		rest.WriteString(prefix + "'…'")
		if !encoded && strings.Contains(t.Text, "\n") { // or, read as MySQL's, PostgreSQL's \n would pass for a line break
			rest.WriteString("⏎")
		}
	}
	return tree.Obj(tree.Str(rest.String()).As("text"), tree.Strings(values).As("strings")), opened
}
