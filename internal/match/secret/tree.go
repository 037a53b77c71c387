package secret

import (
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

// node walks a tree, in which a value is named by its key, or by its column.
func (w walker) node(f field, n tree.Node) tree.Node {
	switch n.Kind {
	case tree.String:
		n.Text = edited(n.Text, func(value []byte) { w.value(f, value, 0) })
	case tree.Number:
		if f.TakesNumber() || f.Personal || f.Public {
			n.Text = edited(n.Text, func(value []byte) { w.number(f, value) })
		}
	case tree.List:
		n = w.phrase(f, n)
		return w.list(n, func(i int) field {
			if i > 0 && !f.Tells() && strings.HasPrefix(n.Kids[i-1].Text, "--") && !strings.HasPrefix(n.Kids[i].Text, "-") { // a command's flag
				return w.field(n.Kids[i-1].Text[:min(len(n.Kids[i-1].Text), sensitive.MaxName)])
			}
			return f
		})
	case tree.Object:
		if n.Get("variables").Exists() {
			w = w.withVariables([]byte(n.Get("query").Text))
		}
		columns, entry := n.Get("columns").Kids, w.entry(n)
		return n.Map(func(_ int, kid tree.Node) tree.Node {
			switch {
			case kid.Key == "rows" && len(columns) > 0:
				return kid.Map(func(_ int, row tree.Node) tree.Node { return w.in(w.query).row(columns, row) })
			case kid.Key == "row" && kid.Kind == tree.Object && n.Get("table").Kind == tree.String:
				return w.namedRow(n.Get("table").Text, kid)
			case entry.Tells() && kid.Key == "2" && len(kid.Kids) == 1: // a google.protobuf.Value
				return w.list(kid, func(int) field { return entry })
			case entry.Tells() && (kid.Key == "2" || sensitive.IsValueName(lastWord(kid.Key))):
				return w.node(entry, kid)
			case kid.Key == "body" || kid.Key == "hex" || kid.Key == "(bytes)" || strings.HasPrefix(kid.Key, "$"): // wrappers of a value
				return w.node(f, kid)
			}
			return w.node(w.within(f, kid.Key), kid)
		})
	}
	return n
}

// phrase walks a list of single words as the one text that they may be.
func (w walker) phrase(f field, list tree.Node) tree.Node {
	const longestWord = 8
	isNoWord := func(kid tree.Node) bool {
		return kid.Kind != tree.String || len(kid.Text) > longestWord || strings.Trim(kid.Text, asciiClasses[1]+asciiClasses[2]) != "" || strings.Contains(kid.Text, " ")
	}
	if len(list.Kids) < sensitive.FewestWords || len(list.Kids) > 2*sensitive.FewestWords || slices.ContainsFunc(list.Kids, isNoWord) {
		return list
	}
	words := make([]string, len(list.Kids))
	for i, kid := range list.Kids {
		words[i] = kid.Text
	}
	rest := edited(strings.Join(words, " "), func(text []byte) {
		if shape := sensitive.ShapeOf(string(text)); shape != nil {
			f.Shape = shape
		}
		if f.Shape.Fits(text) && !f.Public {
			w.visit(f, text)
		}
	}) + " "
	return list.Map(func(_ int, kid tree.Node) tree.Node {
		kid.Text, rest = rest[:len(kid.Text)], rest[len(kid.Text)+1:]
		return kid
	})
}

// entry is the field that an object names, if it is a name and a value, or an entry of a protobuf map.
func (w walker) entry(object tree.Node) field {
	for _, kid := range object.Kids {
		if kid.Kind == tree.String && len(kid.Text) <= sensitive.MaxName && (sensitive.NamesEntry(lastWord(kid.Key)) || kid.Key == "1" && len(object.Kids) == 2) {
			if f := w.field(kid.Text); f.Tells() {
				return f
			}
		}
	}
	return field{}
}

func (w walker) list(n tree.Node, name func(i int) field) tree.Node {
	return n.Map(func(i int, kid tree.Node) tree.Node { return w.node(name(i), kid) })
}

func (w walker) row(columns []tree.Node, row tree.Node) tree.Node {
	s := w.asked
	fields := make([]field, len(row.Kids))
	for i, cell := range row.Kids {
		column := w.column(columns, i)
		fields[i] = w.table.Column(column.Name, s.next(w, column, cell.Text))
	}
	return w.list(row, func(i int) field { return fields[i] })
}

// namedRow walks a row whose cells are keyed by their columns, as SQLite's are.
func (w walker) namedRow(name string, row tree.Node) tree.Node {
	w = w.in(name)
	table, entry := sensitive.TableOf(name), w.entry(row)
	return w.list(row, func(i int) field {
		column := row.Kids[i].Key
		f := w.field(column)
		if sensitive.IsValueName(lastWord(column)) && (entry.Outranks(f) || entry.Public) {
			f = entry
		}
		return table.Column(column, f)
	})
}

func (w walker) column(columns []tree.Node, i int) field {
	if i >= len(columns) {
		return field{}
	}
	return w.field(columns[i].Text + columns[i].Get("name").Text)
}
