package secret

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// fileProtocol is the kind of a call that has a file's path, and its content as the value.
const fileProtocol = "File"

func (w walker) file(n tree.Node) tree.Node {
	name := n.Get("path").Text
	return withKids(n, func(_ int, kid tree.Node) tree.Node {
		if kid.Key != "value" || kid.Kind != tree.String {
			return w.node(w.field(kid.Key), kid)
		}
		kid.Text = edited(kid.Text, func(content []byte) { w.in(name).fileContent(name, content) })
		return kid
	})
}

// fileContent walks a file, whose name may say that all of it is a secret, or each line.
func (w walker) fileContent(name string, content []byte) {
	stem := sensitive.Stem(name)
	f := w.field(stem)
	if whole := w.field(name); whole.Outranks(f) {
		f = whole
	}
	if !utf8.Valid(content) && f.Tells() {
		w.value(f, content, 0)
		return
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	switch ending := strings.ToLower(path.Ext(stem)); {
	case f.Public:
	case ending == ".sql" || bytes.Contains(content, []byte("INSERT INTO ")):
		w.script(content)
	case ending == ".csv" || ending == ".tsv":
		w.table = sensitive.TableOf(strings.TrimSuffix(stem, path.Ext(stem)))
	}
	// An app strips the line's end, and the secret then turns up without it.
	switch trimmed := bytes.TrimSpace(content); {
	case !f.Tells() || f.Public:
		w.value(f, content, 0)
	case !bytes.Contains(trimmed, []byte("\n")) || f.Shape.Fits(trimmed) || bytes.Contains(content, []byte("-----BEGIN ")):
		w.value(f, trimmed, 0)
	case !w.structure(f, content, 0):
		w.text(content, 0)
		for line := range bytes.Lines(content) {
			if line = bytes.TrimSpace(line); !bytes.HasPrefix(line, []byte("# ")) {
				w.value(f, line, 0)
			}
		}
	}
}

// copyStart is the line of a dump after which come rows, and no SQL.
var copyStart = regexp.MustCompile(`(?m)^(COPY .*) FROM stdin;\r?\n`)

// script walks a file of SQL statements.
func (w walker) script(text []byte) {
	dialect := sqltext.Postgres
	if bytes.Contains(text, []byte("INTO `")) || bytes.Contains(text, []byte("into `")) {
		dialect = sqltext.MySQL
	}
	for len(text) > 0 {
		sql, match := text, copyStart.FindSubmatchIndex(text)
		if match != nil {
			sql = text[:match[0]]
		}
		for _, tokens := range dialect.Statements(string(sql)) {
			last := tokens[len(tokens)-1]
			w.statement(dialect, sql[tokens[0].At:last.At+len(last.Text)], nil)
		}
		if match == nil {
			return
		}
		fieldAt := w.copiedFields(slices.Concat(dialect.Statements(string(text[match[2]:match[3]]))...))
		text = text[match[1]:]
		for line := range bytes.Lines(text) {
			if text, line = text[len(line):], bytes.TrimRight(line, "\r\n"); string(line) == `\.` {
				break
			}
			w.cells(line, nil, fieldAt)
		}
	}
}
