package files

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files/sqlite"
	"provenflow/internal/model/call"
)

// Relocate returns a stored file's content with one folder in the place of another, in text only.
func Relocate(e Entry, old, new string) []byte {
	whole, replacement := regexp.MustCompile(`(^|[^\w.-])`+regexp.QuoteMeta(old)+`($|[^\w.-])`), "${1}"+strings.ReplaceAll(new, "$", "$$")+"${2}"
	if !sqlite.Is(e.Content) {
		if bytes.IndexByte(e.Content, 0) >= 0 {
			return e.Content
		}
		return whole.ReplaceAll(e.Content, []byte(replacement))
	}
	content, err := sqlite.Rewrite(e.Content, func(_ string, row []sqlite.Value) {
		for i, v := range row {
			if v.Type == sqlite.Text && strings.Contains(v.Data, old) {
				row[i].Data = whole.ReplaceAllString(v.Data, replacement)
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
