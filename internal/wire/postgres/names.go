package postgres

import (
	"maps"
	"slices"
	"strconv"

	"provenflow/internal/model/sqltext"
)

// names numbers a connection's savepoints and cursors, which ORMs name after
// thread ids, addresses and random numbers.
type names struct {
	savepoints []string       // of this transaction
	cursors    map[string]int // not yet closed
}

// rewrite returns q's text with numbered names, and the names once it has run.
func (n names) rewrite(q *sqltext.Query) (string, names) {
	sql := q.Renamed(n.number)
	return sql, n
}

// number finds the name in a command. It never changes what a copy of n can see.
func (n *names) number(c sqltext.Command) (sqltext.Token, string) {
	first, last := c.Start[0], c.Start[len(c.Start)-1]
	switch {
	case len(c.Start) < 2:
	case c.Kind == sqltext.Savepoint:
		n.savepoints = append(n.savepoints, last.Name())
		fallthrough
	case c.Kind == sqltext.Release || c.Kind == sqltext.RollbackTo:
		for i, name := range slices.Backward(n.savepoints) {
			if name == last.Name() {
				return last, "savepoint_" + strconv.Itoa(i+1)
			}
		}
	case first.Is("declare"):
		n.declare(c.Start[1].Name())
		return c.Start[1], n.cursor(c.Start[1].Name())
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
