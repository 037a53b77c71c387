package mysql

import "provenflow/internal/model/tree"

// blank is an OK for no rows, or a description with parameters and no columns.
func blank(request tree.Node, _ int) tree.Node {
	if request.Get("command").Text != "prepare" {
		return tree.Obj()
	}
	c := command{Query: dialect.Query(request.Get("sql").Text)}
	return tree.Obj(tree.Int(int64(c.placeholders())).As("params"))
}
