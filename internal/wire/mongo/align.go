package mongo

import (
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// align puts the values of each $in, $nin and $all into their recorded order. That is only
// done in a filter: in an expression, the two operands of $in mean different things.
func align(mock *call.Call, live tree.Node, now func(string) string) (tree.Node, func(tree.Node) tree.Node) {
	if live.Get("documents").Exists() || live.Equal(mock.Request) {
		return live, nil
	}
	var walk func(was, is tree.Node, at place) tree.Node
	walk = func(was, is tree.Node, at place) tree.Node {
		if len(is.Kids) == 0 || len(was.Kids) != len(is.Kids) {
			return is
		}
		if at == inFilter && is.Kind == tree.List && (is.Key == "$in" || is.Key == "$nin" || is.Key == "$all") {
			return is.Permute(tree.PairNodes(was.Kids, is.Kids, now))
		}
		return is.Map(func(i int, part tree.Node) tree.Node {
			recorded := was.Kids[i]
			if recorded.Key != part.Key {
				recorded = was.Get(part.Key)
			}
			return walk(recorded, part, at.enter(part.Key))
		})
	}
	return walk(mock.Request, live, inCommand), nil
}

// place says what the fields of a document in a command are.
type place uint8

const (
	inCommand place = iota // or in one of its statements
	inFilter
	elsewhere
)

func (p place) enter(key string) place {
	switch {
	case key == "$match", p == inCommand && filters[key], p == inFilter && key != "$expr":
		return inFilter
	case p == inCommand && (key == "" || statements[key]):
		return inCommand
	}
	return elsewhere
}
