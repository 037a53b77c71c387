package sqltext

import (
	"slices"
	"strings"
)

// This file serves a statement that has changed since its recording.

var (
	definingVerbs = wordSet("CREATE ALTER DROP RENAME COMMENT GRANT REVOKE")
	silentVerbs   = wordSet("REINDEX VACUUM CLUSTER REFRESH LOCK UNLOCK SET DO")
)

// Defines reports whether a text changes the schema.
func (d Dialect) Defines(sql string) bool {
	return slices.ContainsFunc(d.Parse(sql), func(s Statement) bool { return definingVerbs[s.Verb] })
}

// Returns gives the RETURNING list of a text, which is empty if it returns no rows. It reports false for a query, and in doubt.
func (d Dialect) Returns(sql string) (columns string, known bool) {
	statements := d.Parse(sql)
	for _, s := range statements {
		switch at := s.Tokens.Index("returning"); {
		case definingVerbs[s.Verb] || silentVerbs[s.Verb] || s.Verb == "ANALYZE" && !d.mysqlGrammar || s.Kind >= Begin:
		case s.Kind != Write || s.Verb == "SELECT" || at >= 0 && len(statements) > 1:
			return "", false
		case at >= 0:
			columns = s.Tokens[at+1:].spell()
		}
	}
	return columns, len(statements) > 0
}

// ColumnName is the column that a value is for, if the statement says.
func (v Value) ColumnName() string {
	if v.Into != nil && v.Position < len(v.Into.Columns) {
		return v.Into.Columns[v.Position]
	}
	return v.Column
}

// Diff writes a text on one line with its changes marked, as in "SELECT id{+, name+} FROM [-people-]{+users+}". It leaves out most of a long part that is the same.
func (d Dialect) Diff(before, after string) string {
	was, is := d.words(before), d.words(after)
	var out strings.Builder
	i, j := 0, 0
	for _, run := range append(commonRuns(was, is), run{len(was), len(is), 0}) {
		if i < run.i {
			out.WriteString(marked("[-", was[i:run.i], "-]"))
		}
		if j < run.j {
			out.WriteString(marked("{+", is[j:run.j], "+}"))
		}
		const context = 25
		same := is[run.j : run.j+run.length]
		if len(same) > 3*context {
			same = slices.Concat(same[:context], []string{" …"}, same[len(same)-context:])
		}
		out.WriteString(strings.Join(same, ""))
		i, j = run.i+run.length, run.j+run.length
	}
	return strings.TrimSpace(out.String())
}

func marked(open string, words []string, close string) string {
	text, spaced := strings.CutPrefix(strings.Join(words, ""), " ")
	if spaced {
		open = " " + open
	}
	return open + text + close
}

// words are the tokens, each after one space if any came before it.
func (d Dialect) words(sql string) (words []string) {
	space := ""
	for t := range d.Tokens(sql) {
		if t.Kind < Hint {
			space = " "
		} else {
			words, space = append(words, space+t.Text), ""
		}
	}
	return words
}

// run is a stretch of words that two texts share.
type run struct{ i, j, length int }

// commonRuns finds a longest common subsequence. Of very long texts it takes only what they share at either end.
func commonRuns(a, b []string) (runs []run) {
	const mostCells = 1 << 22
	equal := func(i, j int) bool {
		x, y := strings.TrimPrefix(a[i], " "), strings.TrimPrefix(b[j], " ")
		return x == y || isLetter(x[0]) && !strings.Contains(x, "'") && strings.EqualFold(x, y)
	}
	start, end := 0, 0
	for start < min(len(a), len(b)) && equal(start, start) {
		start++
	}
	for start+end < min(len(a), len(b)) && equal(len(a)-1-end, len(b)-1-end) {
		end++
	}
	runs = []run{{0, 0, start}}
	if n, m := len(a)-start-end, len(b)-start-end; n*m <= mostCells {
		longest := make([]int32, (n+1)*(m+1)) // of what follows each pair of places
		at := func(i, j int) int { return i*(m+1) + j }
		for i := n - 1; i >= 0; i-- {
			for j := m - 1; j >= 0; j-- {
				if longest[at(i, j)] = max(longest[at(i+1, j)], longest[at(i, j+1)]); equal(start+i, start+j) {
					longest[at(i, j)] = longest[at(i+1, j+1)] + 1
				}
			}
		}
		for i, j := 0, 0; i < n && j < m; {
			switch last := &runs[len(runs)-1]; {
			case !equal(start+i, start+j) && longest[at(i+1, j)] >= longest[at(i, j+1)]:
				i++
			case !equal(start+i, start+j):
				j++
			case last.i+last.length == start+i && last.j+last.length == start+j:
				last.length, i, j = last.length+1, i+1, j+1
			default:
				runs, i, j = append(runs, run{start + i, start + j, 1}), i+1, j+1
			}
		}
	}
	return append(runs, run{len(a) - end, len(b) - end, end})
}
