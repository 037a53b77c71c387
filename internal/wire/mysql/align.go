package mysql

import (
	"cmp"
	"slices"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// align leaves the status out of a read's reply that was recorded on the other side of a BEGIN, as it would end or open a transaction.
func align(mock *call.Call, live tree.Node, now func(string) string) (tree.Node, func(tree.Node) tree.Node) {
	request, arrange := alignStatement(mock, live, now)
	if mock.InTransaction() == live.Get("transaction").Exists() {
		return request, arrange
	}
	return request, func(reply tree.Node) tree.Node {
		if arrange != nil {
			reply = arrange(reply)
		}
		reply.Kids = slices.DeleteFunc(slices.Clone(reply.Kids), func(field tree.Node) bool { return field.Key == "status" })
		return reply
	}
}

// alignStatement also serves descriptions, in which "params" is only a count.
func alignStatement(mock *call.Call, live tree.Node, now func(string) string) (tree.Node, func(tree.Node) tree.Node) {
	a := dialect.Align(bound(mock.Request), bound(live), now)
	if a == nil || misread(mock) {
		return live, nil
	}
	fits := true
	arrange := func(_ int, params tree.Node) tree.Node {
		params, ok := a.Recorded(tree.Node{}, params)
		fits = fits && ok
		return params
	}
	request := live.Set("sql", tree.Str(a.SQL)).Update("batch", func(batch tree.Node) tree.Node { return batch.Map(arrange) })
	if params := live.Get("params"); params.Kind == tree.List {
		request = request.Set("params", arrange(0, params))
	}
	switch {
	case !fits:
		return live, nil
	case a.Columns == nil && len(a.Labels)+len(a.Tables) == 0:
		return request, nil
	}
	return request, func(reply tree.Node) tree.Node {
		arrange := func(_ int, result tree.Node) tree.Node { return arrangeColumns(result, a) }
		return arrange(0, reply).Update("results", func(results tree.Node) tree.Node { return results.Map(arrange) })
	}
}

// bound takes the first row of a batch for all.
func bound(request tree.Node) sqltext.Bound {
	params := request.Get("params")
	if batch := request.Get("batch").Kids; len(batch) > 0 {
		params = batch[0]
	}
	return sqltext.Bound{SQL: request.Get("sql").Text, Params: params}
}

// misread reports whether the server saw a mock's strings end elsewhere than the tokens do.
func misread(mock *call.Call) bool {
	return unsigned(results(mock.Reply)[0], "status")&statusNoBackslashes != 0 && tree.Holds(`\`, mock.Request.Get("sql"))
}

func renaming(names map[string]string) func(tree.Node) tree.Node {
	return func(name tree.Node) tree.Node { return tree.Str(cmp.Or(names[name.Text], name.Text)) }
}

func arrangeColumns(result tree.Node, a *sqltext.Alignment) tree.Node {
	return result.Update("columns", func(columns tree.Node) tree.Node {
		return columns.Permute(a.Columns).Map(func(_ int, column tree.Node) tree.Node {
			return column.Update("name", renaming(a.Labels)).Update("table", renaming(a.Tables))
		})
	}).Update("rows", func(rows tree.Node) tree.Node {
		return rows.Map(func(_ int, row tree.Node) tree.Node { return row.Permute(a.Columns) })
	})
}
