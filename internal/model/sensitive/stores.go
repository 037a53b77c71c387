package sensitive

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// tableRule is a row of byTable.
type tableRule struct {
	table  nameRule
	except *regexp.Regexp // for a column's name
}

// Table is what a table's name says of its columns. The zero value says nothing.
type Table struct {
	name string
	rule *tableRule
}

// TableOf classifies the name of a table.
func TableOf(name string) Table {
	bare := strings.TrimRight(letters(LastPart(name)), digits)
	for i := range byTable {
		if r := &byTable[i]; bare != "" && r.table.fits(name, bare) {
			return Table{name, r}
		}
	}
	return Table{}
}

// Column is f in that column of the table.
func (t Table) Column(name string, f Field) Field {
	if t.rule != nil && name != "" && f.Kind <= Vague && !f.Public && !t.rule.except.MatchString(name) {
		f.Name, f.Kind, f.InTable = t.name+"."+name, Vague, true
	}
	return f
}

// NamesEntry reports whether a field holds the name of the value beside it.
func NamesEntry(name string) bool { return isAmong(entryNames, name) }

// IsValueName reports whether a field holds a value that is named beside it.
func IsValueName(name string) bool { return isAmong(valueNames, name) }

func isAmong(list []string, name string) bool {
	return slices.ContainsFunc(list, func(word string) bool { return len(word) == len(name) && strings.EqualFold(word, name) })
}

// Stem is a file's name without its folder, and without endings that say nothing of its content.
func Stem(file string) string { return plainEndings.ReplaceAllString(path.Base(file), "") }
