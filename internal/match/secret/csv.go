package secret

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

var (
	// csvCells matches a cell, by the separator.
	csvCells  = map[byte]*regexp.Regexp{',': cellAfter(","), ';': cellAfter(";"), '\t': cellAfter("\t")}
	csvHeader = regexp.MustCompile(`^\x{feff}?"?[A-Za-z][\w -]*"?(?:([,;\t])"?[A-Za-z][\w -]*"?)+$`)
)

func cellAfter(separator string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^|` + separator + `)(?:"((?:[^"]|"")*)"|([^` + separator + `]*))`)
}

// csv walks the rows below a header that names a secret, at the start of text or after an empty line.
func (w walker) csv(text []byte) {
	var columns []field
	var separator []byte
	first := true
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(line, "\r\n")
		switch {
		case len(line) == 0:
			columns = nil
		case first && csvHeader.Match(line):
			separator = csvHeader.FindSubmatch(line)[1]
			for name := range strings.SplitSeq(string(line), string(separator)) {
				name = strings.Trim(name, "\ufeff\"")
				columns = append(columns, w.table.Column(name, w.field(name)))
			}
			for _, f := range columns {
				if f.Personal {
					w.notice(f, line)
				}
			}
			if !slices.ContainsFunc(columns, field.Tells) {
				columns = nil
			}
		case columns != nil:
			w.cells(line, csvCells[separator[0]], func(i int) field {
				if i >= len(columns) {
					return field{}
				}
				return columns[i]
			})
		}
		first = len(line) == 0
	}
}

// cells walks a line of CSV or, with no pattern for its cells, one in the text format of COPY.
func (w walker) cells(line []byte, csvCell *regexp.Regexp, fieldAt func(column int) field) {
	if csvCell != nil {
		for column, match := range csvCell.FindAllSubmatch(line, -1) {
			w.value(fieldAt(column), match[1], 0)
			w.value(fieldAt(column), match[2], 0)
		}
		return
	}
	for column, cell := range bytes.Split(line, []byte("\t")) {
		unescaped(cell, backslash, func(value []byte) { w.value(fieldAt(column), value, 0) })
	}
}
