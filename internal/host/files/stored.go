package files

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files/sqlite"
	"provenflow/internal/model/call"
)

// Move replaces each whole mention of a folder by the folder that moves gives for it.
func Move(text string, moves map[string]string) string {
	// The longest first, as the home folder often holds the project.
	folders := slices.SortedFunc(maps.Keys(moves), func(a, b string) int { return len(b) - len(a) })
	inName := func(at int) bool {
		return at >= 0 && at < len(text) && strings.IndexByte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-", text[at]) >= 0
	}
	var moved strings.Builder
	done := 0
	for at := 0; at < len(text); at++ {
		if text[at] != '/' || inName(at-1) {
			continue
		}
		for _, folder := range folders {
			if end := at + len(folder); len(folder) > 1 && strings.HasPrefix(text[at:], folder) && !inName(end) {
				moved.WriteString(text[done:at] + moves[folder])
				done, at = end, end-1
				break
			}
		}
	}
	return moved.String() + text[done:]
}

// Relocate is Move for a stored file's content, in text only.
func Relocate(e Entry, moves map[string]string) []byte {
	mentioned := false
	for old, new := range moves {
		mentioned = mentioned || old != new && bytes.Contains(e.Content, []byte(old))
	}
	if !mentioned || !sqlite.Is(e.Content) && bytes.IndexByte(e.Content, 0) >= 0 {
		return e.Content
	}
	if !sqlite.Is(e.Content) {
		return []byte(Move(string(e.Content), moves))
	}
	content, err := sqlite.Rewrite(e.Content, func(_ string, row []sqlite.Value) {
		for i, v := range row {
			if v.Type == sqlite.Text && strings.Contains(v.Data, "/") {
				row[i].Data = Move(v.Data, moves)
			}
		}
	})
	if err != nil {
		return e.Content
	}
	return content
}

// HasNewSchema reports whether a stored database has since been migrated: the file of its name in e
// declares a table in a way that neither the stored copy nor any recorded effect does.
func HasNewSchema(e env.Env, stored Entry, mocks []*call.Call) bool {
	path := e.Abs(stored.Name)
	if rest, ok := Within(stored.Name, "~"); ok {
		path = e.Get("HOME") + "/" + rest
	}
	if !sqlite.Is(stored.Content) || !isDatabase(path) {
		return false
	}
	was, _ := sqlite.Read(bytes.NewReader(stored.Content), sqlite.Image{})
	is, _ := readImage(path, path+"-wal", was)
	known := was.Schema()
	for _, mock := range mocks {
		if mock.Protocol == SQLiteKind && mock.Request.Get("table").Text == sqlite.SchemaTable {
			known = append(known, mock.Request.Get("row").Get("sql").Text)
		}
	}
	return slices.ContainsFunc(is.Schema(), func(sql string) bool { return !slices.Contains(known, sql) })
}
