package postgres

import (
	"cmp"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// align serves statements and their descriptions. Those have the types that the app gave in place of values.
func align(mock *call.Call, live tree.Node, now func(string) string) (tree.Node, func(tree.Node) tree.Node) {
	text, params := "sql", "params"
	if live.Get("describe").Exists() {
		text, params = "describe", "given"
	}
	recorded := mock.Request
	a := dialect.Align(sqltext.Bound{SQL: recorded.Get(text).Text, Params: recorded.Get(params)}, sqltext.Bound{SQL: live.Get(text).Text, Params: live.Get(params)}, now)
	if a == nil {
		return live, nil
	}
	values, ok := a.Recorded(recorded.Get(params), live.Get(params))
	if unbound := text == "describe" || live.Get("prepare").Exists(); !ok && (!unbound || live.Get(params).Exists()) {
		return live, nil
	}
	request := live.Set(text, tree.Str(a.SQL)).Set(params, values)
	types, fit := a.Live(mock.Reply.Get("params"))
	switch described := mock.Reply.Get("params").Exists(); {
	case described && !fit:
		return live, nil
	case a.Columns == nil && len(a.Labels) == 0 && !(described && a.Renumbered()):
		return request, nil
	}
	return request, func(reply tree.Node) tree.Node {
		return permuteColumns(reply.Set("params", types), a.Columns).Update("columns", func(columns tree.Node) tree.Node {
			return columns.Map(func(_ int, name tree.Node) tree.Node { return tree.Str(cmp.Or(a.Labels[name.Text], name.Text)) })
		})
	}
}

func permuteColumns(result tree.Node, order []int) tree.Node {
	permute := func(list tree.Node) tree.Node { return list.Permute(order) }
	return result.Map(func(_ int, f tree.Node) tree.Node {
		switch f.Key {
		case "columns", "types":
			return permute(f)
		case "rows":
			return f.Map(func(_ int, row tree.Node) tree.Node { return permute(row) })
		case "origins":
			var origins []string
			for _, origin := range permute(tree.Strings(strings.Fields(f.Text))).Kids {
				origins = append(origins, origin.Text)
			}
			return tree.Str(strings.Join(origins, " "))
		}
		return f
	})
}
