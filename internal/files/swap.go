package files

import (
	"provenflow/internal/call"
	"provenflow/internal/files/sqlite"
	"provenflow/internal/tree"
)

// A stored file is what the app will be handed, so it is searched and masked as a dependency's reply is.

// Scan shows a file's content, or each row of a database, as a call.
func Scan(e Entry, visit func(call.Call)) error {
	_, err := Swap(e, func(c call.Call) call.Call {
		visit(c)
		return c
	})
	return err
}

// Swap returns a file's content with the values that swap has put in the place of others.
func Swap(e Entry, swap func(call.Call) call.Call) ([]byte, error) {
	if e.Kind != File {
		return e.Content, nil
	}
	if !sqlite.Is(e.Content) {
		reply := tree.Obj(tree.Str(e.Name).As("path"), tree.Str(string(e.Content)).As("value"))
		return []byte(swap(call.Call{Protocol: FileProtocol.Name, Reply: reply}).Reply.Kids[1].Text), nil
	}
	return sqlite.Rewrite(e.Content, func(table string, row []sqlite.Value) {
		fields := make([]tree.Node, len(row))
		for i, v := range row {
			if fields[i] = tree.Str(v.Data).As(v.Column); v.Type == sqlite.Null || v.Type == sqlite.Number {
				fields[i] = valueNode(v).As(v.Column)
			}
		}
		reply := tree.Obj(tree.Str(table).As("table"), tree.Obj(fields...).As("row"))
		for i, field := range swap(call.Call{Protocol: SQLiteProtocol.Name, Reply: reply}).Reply.Kids[1].Kids {
			row[i].Data = field.Text
		}
	})
}
