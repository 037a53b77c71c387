package sqltext

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
)

// Copy describes the rows that go with a COPY … FROM STDIN or TO STDOUT.
type Copy struct {
	Table       *Table // its columns are theirs
	CSV, Header bool
}

// Copy reports false for any other statement.
func (s Statement) Copy() (Copy, bool) {
	stream := slices.IndexFunc(s.Tokens, func(t Token) bool { return t.Is("stdin", "stdout") })
	if s.Verb != "COPY" || stream < 2 {
		return Copy{}, false
	}
	options := s.Tokens[stream:]
	return Copy{tableAtEnd(s.Tokens[:stream-1]), options.Index("csv") >= 0 || options.Index("'csv'") >= 0, options.Index("header") >= 0}, true
}

// Section is a part of a script: statements, and then perhaps a COPY and its rows. Each is a slice of the script.
type Section struct{ SQL, Copy, Rows []byte }

// copyBlock is how a dump holds rows, which are not SQL.
var copyBlock = regexp.MustCompile(`(?m)^(COPY .* FROM stdin);\r?\n`)

// Script splits a file of SQL, such as a dump, and guesses its dialect.
func Script(text []byte) (Dialect, iter.Seq[Section]) {
	dialect := Postgres
	if bytes.Contains(text, []byte("INTO `")) || bytes.Contains(text, []byte("into `")) {
		dialect = MySQL
	}
	return dialect, func(yield func(Section) bool) {
		for rest := text; len(rest) > 0; {
			match := copyBlock.FindSubmatchIndex(rest)
			if match == nil {
				yield(Section{SQL: rest})
				return
			}
			section, end := Section{SQL: rest[:match[0]], Copy: rest[match[2]:match[3]]}, match[1]
			for line := range bytes.Lines(rest[end:]) {
				if end += len(line); string(bytes.TrimRight(line, "\r\n")) == `\.` {
					break
				}
				section.Rows = rest[match[1]:end]
			}
			if rest = rest[end:]; !yield(section) {
				return
			}
		}
	}
}
