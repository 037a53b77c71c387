package secret

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

var (
	csvCell   = regexp.MustCompile(`(?:^|,)(?:"((?:[^"]|"")*)"|([^,]*))`)
	csvHeader = regexp.MustCompile(`^\x{feff}?"?[A-Za-z][\w -]*"?(?:,"?[A-Za-z][\w -]*"?)+$`)
)

// csv walks the rows below a header that names a secret, at the start of text or after an empty line.
func (w walker) csv(text []byte) {
	var columns []field
	first := true
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(line, "\r\n")
		switch {
		case len(line) == 0:
			columns = nil
		case first && csvHeader.Match(line):
			for name := range strings.SplitSeq(string(line), ",") {
				columns = append(columns, w.field(strings.Trim(name, "\ufeff\"")))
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
			w.cells(line, true, func(i int) field {
				if i >= len(columns) {
					return field{}
				}
				return columns[i]
			})
		}
		first = len(line) == 0
	}
}

func (w walker) cells(line []byte, isCSV bool, fieldAt func(column int) field) {
	if isCSV {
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
