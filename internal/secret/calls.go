package secret

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/tree"
	"provenflow/internal/wire/sqltext"
)

// node walks a tree, in which a value is named by its key, or by its column.
func (w walker) node(f field, n tree.Node) tree.Node {
	switch n.Kind {
	case tree.String:
		n.Text = edited(n.Text, func(value []byte) { w.value(f, value, 0) })
	case tree.Number:
		if f.kind >= password {
			n.Text = edited(n.Text, func(value []byte) { w.visit(f, value) })
		}
	case tree.List:
		return w.list(n, func(int) field { return f })
	case tree.Object:
		columns := n.Get("columns").Kids
		return withKids(n, func(_ int, kid tree.Node) tree.Node {
			switch {
			case kid.Key == "rows" && len(columns) > 0:
				return withKids(kid, func(_ int, row tree.Node) tree.Node {
					return w.list(row, func(i int) field { return w.column(columns, i) })
				})
			case kid.Key == "body" || kid.Key == "hex" || strings.HasPrefix(kid.Key, "$"): // wrappers of a value
				return w.node(f, kid)
			}
			return w.node(w.field(kid.Key), kid)
		})
	}
	return n
}

func (w walker) list(n tree.Node, name func(i int) field) tree.Node {
	return withKids(n, func(i int, kid tree.Node) tree.Node { return w.node(name(i), kid) })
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

// request walks what an app sent to a dependency.
func (w walker) request(protocol string, request tree.Node) tree.Node {
	dialect, isSQL := dialects[protocol]
	if !isSQL {
		return w.command(request)
	}
	var params map[int]field
	sql := edited(request.Get("sql").Text, func(sql []byte) { params = w.statement(dialect, sql) })
	param := func(i int) field { return params[i] }
	return withKids(request, func(_ int, kid tree.Node) tree.Node {
		switch kid.Key {
		case "sql":
			kid.Text = sql
		case "params":
			return w.list(kid, param)
		case "batch":
			return withKids(kid, func(_ int, row tree.Node) tree.Node { return w.list(row, param) })
		case "copy", "file":
			return w.node(field{}, kid)
		}
		return kid
	})
}

// redisValues is where a Redis command has the value for the key that it starts with.
var redisValues = map[string]int{"SET": 1, "SETNX": 1, "GETSET": 1, "SETEX": 2, "PSETEX": 2}

func (w walker) command(request tree.Node) tree.Node {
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
func (w walker) reply(request, reply tree.Node) tree.Node {
	switch command, args := request.Get("command").Text, request.Get("args").Kids; {
	case (command == "GET" || command == "HGET") && len(args) > 0:
		return w.node(w.field(args[len(args)-1].Text), reply)
	case command == "HMGET" && len(args) > 0:
		return w.list(reply, func(i int) field { return w.column(args[1:], i) })
	case command == "MGET":
		return w.list(reply, func(i int) field { return w.column(args, i) })
	case command == "HGETALL":
		return w.pairs(reply)
	}
	return w.node(field{}, reply)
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

// statement walks the string literals of SQL, and returns the column of each parameter that has one.
func (w walker) statement(dialect sqltext.Dialect, sql []byte) map[int]field {
	params, unnumbered := map[int]field{}, 0
	for _, tokens := range dialect.Statements(string(sql)) {
		inserted, in := insertedColumns(tokens), ""
		for i, t := range tokens {
			if t.Is(")", "SELECT") {
				in = ""
			} else if t.Is("IN") {
				in = columnAtEnd(tokens[:i])
			}
			if t.Kind != sqltext.String && t.Kind != sqltext.Parameter && t.Text != "?" {
				continue
			}
			f := w.field(cmp.Or(inserted[i]+comparedColumn(tokens[:i]), in))
			if n, err := strconv.Atoi(strings.TrimPrefix(t.Text, "$")); err == nil {
				if f.kind != plain {
					params[n-1] = f
				}
			} else if t.Text == "?" {
				params[unnumbered], unnumbered = f, unnumbered+1
			} else if open := strings.IndexAny(t.Text, `'"`) + 1; open > 0 && open < len(t.Text) {
				escapes := "'"
				if open > 1 || dialect == sqltext.MySQL {
					escapes += backslash
				}
				unescaped(sql[t.At+open:t.At+len(t.Text)-1], escapes, func(value []byte) { w.value(f, value, 0) })
			}
		}
	}
	return params
}

// comparedColumn is the column in "column =" or "column = function(" at the end of tokens.
func comparedColumn(tokens []sqltext.Token) string {
	if n := len(tokens); n > 2 && tokens[n-1].Is("(") && tokens[n-2].Kind == sqltext.Word {
		tokens = tokens[:n-2]
	}
	if n := len(tokens); n > 1 && tokens[n-1].Is("=") {
		return columnAtEnd(tokens[:n-1])
	}
	return ""
}

// columnAtEnd is the name that tokens end in, less a cast such as ::text.
func columnAtEnd(tokens []sqltext.Token) string {
	last := len(tokens) - 1
	if last > 2 && tokens[last-1].Is(":") && tokens[last-2].Is(":") {
		last -= 3
	}
	if last < 0 {
		return ""
	}
	return tokens[last].Name()
}

// insertedColumns gives the column of each item of "(columns) VALUES (…), (…)", by token.
func insertedColumns(tokens []sqltext.Token) map[int]string {
	values := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is("VALUES", "VALUE") })
	if values < 1 || !tokens[values-1].Is(")") {
		return nil
	}
	var columns []string
	for i := values - 2; i >= 0 && !tokens[i].Is("("); i-- {
		if !tokens[i].Is(",") {
			columns = append(columns, tokens[i].Name())
		}
	}
	slices.Reverse(columns)
	byToken, depth, column := map[int]string{}, 0, 0
	for i := values + 1; i < len(tokens); i++ {
		switch t := tokens[i]; {
		case t.Is("("):
			depth++
		case t.Is(")"):
			depth--
		case t.Is(",") && depth == 0:
			column = 0
		case t.Is(",") && depth == 1:
			column++
		case depth == 0:
			return byToken
		case column < len(columns) && (depth == 1 || depth == 2 && tokens[i-1].Is("(") && !tokens[i-2].Is("gen_salt")):
			byToken[i] = columns[column]
		}
	}
	return byToken
}
