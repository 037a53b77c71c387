package files

import (
	"cmp"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// The effects on files and on the rows of a database, as protocols.
var (
	FileProtocol = call.Protocol{
		Name: FileKind, Key: Key, Label: Label, WalkRequest: walkFile,
		WalkReply: func(w call.Walker, _, reply tree.Node) tree.Node { return walkFile(w, reply) },
	}
	SQLiteProtocol = call.Protocol{Name: SQLiteKind, Key: Key, Label: Label, WalkRequest: walkRow}
)

// walkFile walks a message that has a file's path, and its content as the value.
func walkFile(w call.Walker, message tree.Node) tree.Node {
	return message.Map(func(_ int, field tree.Node) tree.Node {
		if field.Key == "value" && field.Kind == tree.String {
			return w.File(NameOf(message), field)
		}
		return w.Value(field.Key, field)
	})
}

func walkRow(w call.Walker, request tree.Node) tree.Node {
	return w.About(cmp.Or(request.Get("table").Text, NameOf(request))).Value("", request)
}
