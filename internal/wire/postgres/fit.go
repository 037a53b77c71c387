package postgres

import (
	"bytes"
	"slices"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// A call that has changed is given the reply of the mock that is most like it, which may be for other columns or another kind of statement.

// fits reports whether a reply can be sent for p without putting the driver out of step.
func (p *portal) fits(reply tree.Node) bool {
	results := resultsOf(reply)
	if len(results) > max(len(p.Commands), 1) && !isFailure(reply) {
		return false
	}
	copies := slices.ContainsFunc(p.Commands, func(c sqltext.Command) bool { return c.Start.StartsWith("copy") })
	return !slices.ContainsFunc(results, func(result tree.Node) bool {
		return result.Get("copy").Exists() && !copies || result.Get("suspended").True() && p.limit == 0
	})
}

// asDescribed gives the rows the columns that the app was told of, with NULL for each that they lack.
func asDescribed(result tree.Node, described []column) tree.Node {
	rows := result.Get("rows")
	if len(rows.Kids) == 0 || result.Get("copy").Exists() {
		return result
	}
	columns := columnsOf(result)
	named := func(a, b column) bool { return bytes.Equal(a.Name, b.Name) }
	typed := func(a, b column) bool { return a.DataTypeOID == b.DataTypeOID }
	switch {
	case columns == nil && len(rows.Kids[0].Kids) == len(described), slices.EqualFunc(columns, described, named), slices.EqualFunc(columns, described, typed):
		return result
	case described == nil:
		return result.Set("rows", tree.Arr())
	}
	sources := make([]int, len(described))
	for i, want := range described {
		sources[i] = slices.IndexFunc(columns, func(c column) bool { return named(c, want) && typed(c, want) })
	}
	rows = rows.Map(func(_ int, row tree.Node) tree.Node {
		values := slices.Repeat([]tree.Node{tree.Nil()}, len(sources))
		for i, source := range sources {
			if source >= 0 && source < len(row.Kids) {
				values[i] = row.Kids[source]
			}
		}
		return tree.Arr(values...)
	})
	return columnFields(described).With(result.Set("rows", rows).Kids...) // of two fields with one name, the first counts
}
