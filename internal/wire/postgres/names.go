package postgres

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/model/sqltext"
)

// names numbers a connection's savepoints and cursors, which ORMs name after
// thread ids, addresses and random numbers.
type names struct {
	savepoints []string       // of this transaction
	cursors    map[string]int // not yet closed
}

// rewrite returns q's text with numbered names, and the names once it has run.
func (n names) rewrite(q *query) (string, names) {
	var out strings.Builder
	copied := 0
	for _, c := range q.commands {
		if t, numbered := n.number(c); numbered != "" {
			out.WriteString(q.sql[copied:t.At] + numbered)
			copied = t.At + len(t.Text)
		}
	}
	if copied == 0 {
		return q.sql, n
	}
	return out.String() + q.sql[copied:], n
}

// number finds the name in a command. It never changes what a copy of n can see.
func (n *names) number(c command) (sqltext.Token, string) {
	first, last := c.tokens[0], c.tokens[len(c.tokens)-1]
	switch {
	case len(c.tokens) < 2:
	case first.Is("savepoint"):
		n.savepoints = append(n.savepoints, last.Name())
		fallthrough
	case first.Is("release") || c.verb == rollbackTo:
		for i, name := range slices.Backward(n.savepoints) {
			if name == last.Name() {
				return last, "savepoint_" + strconv.Itoa(i+1)
			}
		}
	case first.Is("declare"):
		n.declare(c.tokens[1].Name())
		return c.tokens[1], n.cursor(c.tokens[1].Name())
	case first.Is("fetch", "move"):
		return last, n.cursor(last.Name())
	case first.Is("close"):
		numbered := n.cursor(last.Name())
		n.cursors = maps.Clone(n.cursors)
		delete(n.cursors, last.Name())
		return last, numbered
	}
	return last, ""
}

func (n *names) declare(cursor string) {
	cursors := map[string]int{}
	maps.Copy(cursors, n.cursors)
	delete(cursors, cursor)
	highest := 0
	for _, number := range cursors {
		highest = max(highest, number)
	}
	cursors[cursor] = highest + 1
	n.cursors = cursors
}

// cursor returns "" for a cursor that no DECLARE opened.
func (n names) cursor(name string) string {
	if number, ok := n.cursors[name]; ok {
		return "cursor_" + strconv.Itoa(number)
	}
	return ""
}
