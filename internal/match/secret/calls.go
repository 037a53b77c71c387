package secret

import (
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/sqltext"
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
		return withKids(n, func(_ int, kid tree.Node) tree.Node {
			switch {
			case kid.Key == "rows" && len(columns) > 0:
				return withKids(kid, func(_ int, row tree.Node) tree.Node { return w.in(w.query).row(columns, row) })
			case kid.Key == "row" && kid.Kind == tree.Object && n.Get("table").Kind == tree.String:
				return w.namedRow(n.Get("table").Text, kid)
			case entry.Tells() && kid.Key == "2" && len(kid.Kids) == 1: // a google.protobuf.Value
				return w.list(kid, func(int) field { return entry })
			case entry.Tells() && (kid.Key == "2" || sensitive.IsValueName(lastWord(kid.Key))):
				return w.node(entry, kid)
			case kid.Key == "body" || kid.Key == "hex" || strings.HasPrefix(kid.Key, "$"): // wrappers of a value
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
	return withKids(list, func(_ int, kid tree.Node) tree.Node {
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
	return withKids(n, func(i int, kid tree.Node) tree.Node { return w.node(name(i), kid) })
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

func withKids(n tree.Node, change func(i int, kid tree.Node) tree.Node) tree.Node {
	kids := make([]tree.Node, len(n.Kids))
	for i, kid := range n.Kids {
		kids[i] = change(i, kid)
	}
	n.Kids = kids
	return n
}

var dialects = map[string]sqltext.Dialect{"Postgres": sqltext.Postgres, "MySQL": sqltext.MySQL}

// subjectOf is the path, statement, table or collection of a call.
func subjectOf(request tree.Node) string {
	for _, key := range []string{"table", "path", "sql", "insert", "find"} {
		if subject := request.Get(key).Text; subject != "" {
			return subject
		}
	}
	return ""
}

// request walks what an app sent to a dependency.
func (w walker) request(protocol string, request tree.Node) tree.Node {
	if protocol == fileProtocol {
		return w.file(request)
	}
	w = w.in(subjectOf(request))
	dialect, isSQL := dialects[protocol]
	if !isSQL {
		return w.command(request)
	}
	var params map[int]field
	sql := edited(request.Get("sql").Text, func(sql []byte) { params = w.statement(dialect, sql, request.Get("params").Kids) })
	param := func(i int) field { return params[i] }
	return withKids(request, func(_ int, kid tree.Node) tree.Node {
		switch kid.Key {
		case "sql":
			kid.Text = sql
		case "params":
			return w.list(kid, param)
		case "batch":
			return withKids(kid, func(_ int, row tree.Node) tree.Node { return w.list(row, param) })
		case "copy":
			return w.copied(sql, kid)
		case "file":
			return w.node(field{}, kid)
		}
		return kid
	})
}

// redisValues is where a Redis command has the value for the key that it starts with.
var redisValues = map[string]int{"SET": 1, "SETNX": 1, "GETSET": 1, "SETEX": 2, "PSETEX": 2}

func (w walker) command(request tree.Node) tree.Node {
	if !request.Get("command").Exists() {
		return w.node(field{}, request)
	}
	at, sets := redisValues[request.Get("command").Text]
	return withKids(request, func(_ int, kid tree.Node) tree.Node {
		switch {
		case kid.Key == "queued":
			return withKids(kid, func(_ int, queued tree.Node) tree.Node { return w.command(queued) })
		case kid.Key == "args" && strings.HasPrefix(request.Get("command").Text, "MSET"):
			return w.pairs(kid)
		case kid.Key == "args" && sets:
			return w.list(kid, func(i int) field {
				if i != at {
					return field{}
				}
				return w.field(kid.Kids[0].Text)
			})
		}
		return w.node(field{}, kid)
	})
}

// reply walks a dependency's answer, which in Redis the request names.
func (w walker) reply(protocol string, request, reply tree.Node) tree.Node {
	if protocol == fileProtocol {
		return w.file(reply)
	}
	// Outside the rows and documents of a reply, a code is that of an error.
	if w.query = subjectOf(request); reply.Get("cursor").Exists() {
		w = w.in(w.query)
	}
	if dialect, isSQL := dialects[protocol]; isSQL {
		w = w.answering(dialect, request.Get("sql").Text, request.Get("params").Kids)
	}
	switch command, args := request.Get("command").Text, request.Get("args").Kids; {
	case (command == "GET" || command == "HGET") && len(args) > 0:
		return w.node(w.field(args[len(args)-1].Text), reply)
	case command == "HMGET" && len(args) > 0:
		return w.list(reply, func(i int) field { return w.column(args[1:], i) })
	case command == "MGET":
		return w.list(reply, func(i int) field { return w.column(args, i) })
	case command == "HGETALL":
		return w.pairs(reply)
	case reply.Get("copy").Exists() && request.Get("sql").Exists():
		return withKids(reply, func(_ int, kid tree.Node) tree.Node {
			if kid.Key == "rows" {
				return w.copied(request.Get("sql").Text, kid)
			}
			return w.node(field{}, kid)
		})
	}
	return w.node(field{}, reply)
}

// redisKeys finds the ID in each key such as session:ID. It changes nothing: a random value is replaced everywhere.
func (w walker) redisKeys(n tree.Node) {
	const longestKey = 512
	for text := range n.Texts() {
		if len(text) > longestKey || strings.ContainsAny(text, `" `) {
			continue
		}
		var before field
		for part := range strings.SplitSeq(text, ":") {
			if before.Kind >= sensitive.Doubtful && sensitive.LooksLikeKey(part) {
				w.visit(sensitive.As(before.Name, sensitive.Doubtful), []byte(part))
			}
			if before = (field{}); len(part) < len(text) && !sensitive.LooksRandom(part) {
				before = w.field(part)
			}
		}
	}
}

// pairs walks names and values that alternate in a list, however that is wrapped.
func (w walker) pairs(n tree.Node) tree.Node {
	return withKids(n, func(i int, kid tree.Node) tree.Node {
		switch {
		case len(kid.Kids) > 0:
			return w.pairs(kid)
		case n.Kind == tree.List && i%2 == 1:
			return w.node(w.field(n.Kids[i-1].Text), kid)
		}
		return w.node(w.field(kid.Key), kid)
	})
}
