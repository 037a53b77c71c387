package postgres

import (
	"cmp"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// guessReply is that of the statement in whose place a write came, if it returns the same, or else says that one row was written.
func guessReply(p *portal, like *call.Call) (_, reply tree.Node) {
	columns, known := dialect.Returns(p.SQL)
	if like != nil && known && len(p.Commands) == 1 && len(resultsOf(like.Reply)) == 1 && !like.Request.Get("prepare").Exists() {
		if recorded, known := dialect.Returns(like.Request.Get("sql").Text); known && recorded == columns {
			return tree.Node{}, like.Reply
		}
	}
	if !known || columns != "" {
		return tree.Node{}, tree.Node{}
	}
	results := resultsOf(blank(tree.Obj(field("sql", p.SQL)), 0))
	for i, result := range results {
		if tag, counts := strings.CutSuffix(result.Get("tag").Text, " 0"); counts {
			results[i] = tree.Obj(field("tag", tag+" 1"))
		}
	}
	return tree.Node{}, replyOf(results)
}

// guessDescription takes the types of a write's parameters, and the columns that it returns, from the statements on its table that were described.
func (r *replayer) guessDescription(st *statement) (plumbing, reply tree.Node) {
	columns, known := dialect.Returns(st.SQL)
	if !known {
		return tree.Node{}, tree.Node{}
	}
	own := dialect.Parse(st.SQL)[0]
	types, returned := map[string]string{}, tree.Node{}
	for _, request := range r.PlumbingRequests() {
		sql := request.Get("describe").Text
		statements := dialect.Parse(sql)
		if len(statements) != 1 || statements[0].MainTable() != own.MainTable() {
			continue
		}
		described, _ := r.Plumbing(request)
		params := described.Get("params").Kids
		for _, v := range statements[0].Values() {
			if v.Token.Text != "?" && v.Param >= 0 && v.Param < len(params) && v.ColumnName() != "" { // ? is a literal of a shape
				types[v.ColumnName()] = params[v.Param].Text
			}
		}
		if recorded, _ := dialect.Returns(sql); columns != "" && recorded == columns && described.Get("columns").Exists() {
			returned = columnFields(columnsOf(described))
		}
	}
	if columns != "" && !returned.Exists() {
		return tree.Node{}, tree.Node{}
	}
	params := blank(r.prepareRequest(st), 0).Get("params")
	for _, v := range own.Values() {
		if v.Param >= 0 && v.Param < len(params.Kids) {
			params.Kids[v.Param] = tree.Str(cmp.Or(types[v.ColumnName()], params.Kids[v.Param].Text))
		}
	}
	return r.describeRequest(st), tree.Obj(params).With(returned.Kids...)
}
