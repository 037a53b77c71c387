package secret

import (
	"bytes"
	"path"
	"strings"
	"unicode/utf8"

	"provenflow/internal/model/sensitive"
)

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
