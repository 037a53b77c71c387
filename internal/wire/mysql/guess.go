package mysql

import (
	"slices"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// guessReply is that of the statement in whose place a write came, if it returns the same, or else says that one row was written.
func (c *command) guessReply(like *call.Call) (_, reply tree.Node) {
	columns, known := dialect.Returns(c.SQL)
	if like != nil && known && len(c.Commands) == 1 && len(results(like.Reply)) == 1 && !like.Request.Get("command").Exists() {
		if recorded, known := dialect.Returns(like.Request.Get("sql").Text); known && recorded == columns {
			return tree.Node{}, like.Reply
		}
	}
	switch written := tree.Obj(number("affected", 1)); {
	case !known || columns != "":
		return tree.Node{}, tree.Node{}
	case len(c.Commands) > 1:
		return tree.Node{}, tree.Obj(tree.Arr(slices.Repeat([]tree.Node{written}, len(c.Commands))...).As("results"))
	default:
		return tree.Node{}, written
	}
}

func (r *replayer) guessDescription(c *command) (plumbing, reply tree.Node) {
	if columns, known := dialect.Returns(c.SQL); !known || columns != "" {
		return tree.Node{}, tree.Node{}
	}
	return r.description(c), blank(r.prepareRequest(c), 0)
}
