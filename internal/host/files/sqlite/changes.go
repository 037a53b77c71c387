package sqlite

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
)

// Change is a row that differs between two images. Before or After is nil if only one has it.
type Change struct {
	Table         string
	Key           string // tells the row from the table's others
	Before, After []Value
}

// Changes lists the rows that differ, table by table. A dropped table shows in the schema alone.
// It decodes only the pages that differ.
func Changes(before, after Image, layouts *Layouts) (changes []Change, err error) {
	defer recoverTorn(&err)
	d := newDiff(before, after)
	if !slices.Contains(d.differs, true) {
		return nil, nil
	}
	earlier := map[string]table{}
	for _, t := range before.tables() {
		earlier[t.name] = t
	}
	if was, is := before.userVersion(), after.userVersion(); was != is {
		changes = append(changes, Change{Table: "pragma", Before: []Value{was}, After: []Value{is}})
	}
	for _, t := range after.tables() {
		was := earlier[t.name]
		wasPages, isPages := d.changedPages(before.rowPages(was.root), after.rowPages(t.root))
		var wasRows, isRows []Change
		if len(wasPages) > 0 {
			wasRows = before.rows(t.name, wasPages, layouts.of(was))
		}
		if len(isPages) > 0 {
			isRows = after.rows(t.name, isPages, layouts.of(t))
		}
		changes = append(changes, pairRows(wasRows, isRows)...)
	}
	return changes, nil
}

// userVersion is where apps count their migrations.
func (im Image) userVersion() Value {
	version := integer(0)
	if len(im.pages) > 0 {
		version = integer(int64(int32(binary.BigEndian.Uint32(im.pages[0][60:]))))
	}
	version.Column = "user_version"
	return version
}

// diff is two images, page by page.
type diff struct {
	after    Image
	differs  []bool // by page number
	marks    []byte // the same, for changedPages
	overflow bool   // a page that differs may be the rest of a row whose own page does not
}

func newDiff(before, after Image) diff {
	d := diff{after: after, differs: make([]bool, max(len(before.pages), len(after.pages))+1)}
	d.marks = make([]byte, len(d.differs))
	for i := range len(d.differs) - 1 {
		both := i < len(before.pages) && i < len(after.pages)
		d.differs[i+1] = !both || &before.pages[i][0] != &after.pages[i][0] && !bytes.Equal(before.pages[i], after.pages[i])
		// An overflow page starts with the next one's number, and no b-tree page with a zero.
		d.overflow = d.overflow || both && d.differs[i+1] && after.pages[i][0] == 0
	}
	return d
}

// changedPages leaves out the pages that a table has in both images, with the same rows.
func (d diff) changedPages(was, is []int) (_, _ []int) {
	const had, same = 1, 2
	defer clear(d.marks)
	for _, number := range was {
		d.marks[number] = had
	}
	for _, number := range is {
		if d.marks[number] == had && !d.differs[number] && !(d.overflow && d.overflowDiffers(d.after.rowPage(number))) {
			d.marks[number] = same
		}
	}
	unchanged := func(number int) bool { return d.marks[number] == same }
	return slices.DeleteFunc(was, unchanged), slices.DeleteFunc(is, unchanged)
}

func (d diff) overflowDiffers(p page) (differs bool) {
	for i := 0; !differs && i < p.cells(); i++ {
		d.after.overflow(d.after.cell(p, i), func(number int, _ []byte) { differs = differs || d.differs[number] })
	}
	return differs
}

// rows returns the rows on some pages, each as if it were new.
func (im Image) rows(table string, pages []int, l layout) (rows []Change) {
	for _, number := range pages {
		p := im.rowPage(number)
		for i := range p.cells() {
			c := im.cell(p, i)
			rows = append(rows, l.row(table, c.rowid, p.kind() == tableLeaf, im.values(im.record(c))))
		}
	}
	return rows
}

func (l layout) row(table string, rowid int64, hasRowid bool, values []Value) Change {
	if l.rowid >= 0 && values[l.rowid].Type == Null {
		values[l.rowid] = integer(rowid)
	}
	for i := range values {
		if values[i].Column = "column " + strconv.Itoa(i+1); i < len(l.columns) {
			values[i].Column = l.columns[i]
		}
	}
	var key []byte
	byRowid := len(l.key) == 0
	for _, i := range l.key {
		key = strconv.AppendQuote(append(key, byte(values[i].Type)), values[i].Data)
		byRowid = byRowid || values[i].Type == Null // which SQLite allows in a key, any number of times
	}
	if byRowid && hasRowid {
		key = strconv.AppendInt(nil, rowid, 10)
	} else if byRowid {
		key = fmt.Append(nil, values)
	}
	return Change{Table: table, Key: string(key), After: slices.DeleteFunc(values, func(v Value) bool { return v.Column == "" })}
}

func pairRows(was, is []Change) (changes []Change) {
	earlier := make(map[string][]Value, len(was))
	for _, row := range was {
		earlier[row.Key] = row.After
	}
	for _, row := range is {
		if row.Before = earlier[row.Key]; !slices.Equal(row.Before, row.After) {
			changes = append(changes, row)
		}
		delete(earlier, row.Key)
	}
	for _, row := range was {
		if earlier[row.Key] != nil {
			changes = append(changes, Change{Table: row.Table, Key: row.Key, Before: row.After})
		}
	}
	return changes
}
