package files

import "provenflow/internal/model/call"

// The effects on files and on the rows of a database, as protocols.
var (
	FileProtocol   = call.Protocol{Name: FileKind, Key: Key, Label: Label}
	SQLiteProtocol = call.Protocol{Name: SQLiteKind, Key: Key, Label: Label}
)
