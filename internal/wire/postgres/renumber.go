package postgres

import (
	"regexp"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// objectID matches those that a database has given out itself. They start at 16384, and a built-in one has at most four digits.
var objectID = regexp.MustCompile(`(?:^|[^/\d])\d{5,10}\b`)

// renumber changes the ids in a reply's description, and everywhere in a look-up in the catalogue.
func renumber(c *call.Call, change func(string) string) *call.Call {
	ids := func(n tree.Node) tree.Node {
		return n.Rewrite(func(text string) string {
			return objectID.ReplaceAllStringFunc(text, func(id string) string {
				if id[0] < '0' || id[0] > '9' {
					return id[:1] + change(id[1:])
				}
				return change(id)
			})
		})
	}
	describe := func(_ int, result tree.Node) tree.Node {
		return result.Update("params", ids).Update("types", ids).Update("origins", ids)
	}
	c = new(*c)
	if c.Role == call.Plumbing && c.Request.Get("sql").Exists() {
		c.Request, c.Reply = ids(c.Request), ids(c.Reply)
	} else {
		c.Reply = describe(0, c.Reply).Update("results", func(results tree.Node) tree.Node { return results.Map(describe) })
	}
	return c
}
