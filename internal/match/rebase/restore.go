package rebase

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// Restorer puts recorded values back into what a later run has made, so that only a real change shows as one.
type Restorer struct {
	Protocols call.Protocols
	Same      func(learn.Generated) bool
}

// Tree restores each value that has one in its place: under the same name, or at the same index.
func (r Restorer) Tree(recorded, live tree.Node) tree.Node {
	switch {
	case recorded.Kind != live.Kind:
		return live
	case live.Kind == tree.Object:
		return live.Map(func(_ int, field tree.Node) tree.Node { return r.Tree(recorded.Get(field.Key), field) })
	case live.Kind == tree.List:
		return live.Map(func(i int, item tree.Node) tree.Node { return r.Tree(at(recorded, i), item) })
	}
	live.Text = learn.Restore(recorded.Text, live.Text, r.Same)
	return live
}

func at(list tree.Node, i int) tree.Node {
	if i < 0 || i >= len(list.Kids) {
		return tree.Node{}
	}
	return list.Kids[i]
}

// Request is Tree for a call's request. The values of a statement that was edited go by their columns.
func (r Restorer) Request(mock, live *call.Call) tree.Node {
	dialect, request := r.Protocols.Of(live).SQL, live.Request
	sql := request.Get("sql").Text
	if dialect == nil || sql == "" || r.Protocols.Key(mock) == r.Protocols.Key(live) {
		return r.Tree(mock.Request, request)
	}
	recorded := byColumn(dialect, mock.Request)
	params, literals := slices.Clone(request.Get("params").Kids), map[int]string{}
	for _, v := range valuesOf(dialect, sql) {
		if len(recorded[v.ColumnName()]) == 0 {
			continue
		}
		was := recorded[v.ColumnName()][0]
		if recorded[v.ColumnName()] = recorded[v.ColumnName()][1:]; v.Param < 0 {
			if _, literal, quoted := dialect.Literal(v.Token); quoted {
				literals[v.At] = strings.Replace(v.Text, literal, learn.Restore(was.Text, literal, r.Same), 1)
			} else {
				literals[v.At] = learn.Restore(was.Text, v.Text, r.Same)
			}
		} else if v.Param < len(params) {
			params[v.Param] = r.Tree(was, params[v.Param])
		}
	}
	sql = dialect.Rewrite(sql, func(t sqltext.Token) string { return cmp.Or(literals[t.At], t.Text) })
	return request.Set("sql", tree.Str(sql)).Set("params", tree.Arr(params...))
}

func byColumn(dialect *sqltext.Dialect, request tree.Node) map[string][]tree.Node {
	values := map[string][]tree.Node{}
	for _, v := range valuesOf(dialect, request.Get("sql").Text) {
		value := tree.Str(v.Text)
		if _, literal, quoted := dialect.Literal(v.Token); quoted {
			value.Text = literal
		} else if v.Param >= 0 {
			value = at(request.Get("params"), v.Param)
		}
		values[v.ColumnName()] = append(values[v.ColumnName()], value)
	}
	return values
}

// OtherValues names the columns for which a statement and its edit both have values, but not the same.
func OtherValues(dialect *sqltext.Dialect, before, after tree.Node) (columns []string) {
	was := byColumn(dialect, before)
	same := func(a, b tree.Node) bool { return a.Text == b.Text || !b.Exists() } // one that is being prepared has none
	for column, is := range byColumn(dialect, after) {
		if column != "" && len(is) == len(was[column]) && !slices.EqualFunc(was[column], is, same) {
			columns = append(columns, column)
		}
	}
	slices.Sort(columns)
	return columns
}

func valuesOf(dialect *sqltext.Dialect, sql string) (values []sqltext.Value) {
	for _, s := range dialect.Parse(sql) {
		values = append(values, s.Values()...)
	}
	return values
}

// Reply is Tree for a call's reply. The cells of a row go by their columns, and what is incidental stays as recorded.
func (r Restorer) Reply(mock, live *call.Call) tree.Node {
	protocol, recorded, reply := r.Protocols.Of(live), mock.Reply, live.Reply
	was, is := columnNames(recorded), columnNames(reply)
	if sql := r.Protocols.SQL(live); sql != "" && mock.Key == live.Key && !strings.Contains(strings.ToLower(sql), "order by") {
		reply = reply.Update("rows", func(rows tree.Node) tree.Node { return inOrderOf(recorded.Get("rows"), rows) })
	}
	if protocol.SQL != nil && !slices.Equal(was, is) {
		places := make([]int, len(is))
		for i, name := range is {
			if places[i] = slices.Index(was, name); places[i] >= 0 {
				was[places[i]] = "" // two may have one name
			}
		}
		recorded = recorded.Update("rows", func(rows tree.Node) tree.Node {
			return rows.Map(func(_ int, row tree.Node) tree.Node {
				cells := make([]tree.Node, len(places))
				for i, place := range places {
					cells[i] = at(row, place)
				}
				return tree.Arr(cells...)
			})
		})
		return r.Tree(recorded, reply)
	}
	for _, key := range protocol.Incidental {
		if recorded.Get(key).Exists() {
			reply = reply.Set(key, recorded.Get(key))
		}
	}
	return r.Tree(recorded, reply)
}

func columnNames(reply tree.Node) (names []string) {
	for _, column := range reply.Get("columns").Kids {
		names = append(names, column.Text+column.Get("name").Text)
	}
	return names
}

// inOrderOf gives rows whose order the server was free to choose the recorded one.
func inOrderOf(recorded, live tree.Node) tree.Node {
	if len(recorded.Kids) != len(live.Kids) {
		return live
	}
	outlines := func(rows tree.Node) (outlines []string) {
		for _, row := range rows.Kids {
			outlines = append(outlines, mayBeGenerated.ReplaceAllString(row.String(), ""))
		}
		return outlines
	}
	return live.Permute(tree.Pair(outlines(recorded), outlines(live)))
}

var mayBeGenerated = regexp.MustCompile(`[\w:.+/$=-]{8,}`)
