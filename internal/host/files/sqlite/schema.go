package sqlite

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// SchemaTable is the table that describes the others.
const SchemaTable = "sqlite_schema"

// table is where a table's rows are, and how it was declared.
type table struct {
	name, sql string
	root      int
}

// searchIndexes are the endings of the tables in which full-text and R-tree tables keep their index.
var searchIndexes = strings.Fields("data idx docsize segments segdir stat node parent rowid")

// isDerived reports whether SQLite keeps a table up by itself, from what is in the others.
func isDerived(name string, virtual []string) bool {
	return strings.HasPrefix(name, "sqlite_") || slices.ContainsFunc(virtual, func(owner string) bool {
		ending, ok := strings.CutPrefix(name, owner+"_")
		return ok && slices.Contains(searchIndexes, ending)
	})
}

// tables lists the schema, and then the tables that hold the app's data.
func (im Image) tables() []table {
	var tables []table
	var virtual []string
	for _, number := range im.rowPages(1) {
		p := im.rowPage(number)
		for i := range p.cells() {
			row := im.values(im.record(im.cell(p, i)))
			t := table{name: row[1].Data, sql: row[4].Data}
			t.root, _ = strconv.Atoi(row[3].Data) // 0 for a virtual table
			if row[0].Data == "table" && t.root == 0 {
				virtual = append(virtual, t.name)
			} else if row[0].Data == "table" {
				tables = append(tables, t)
			}
		}
	}
	return append([]table{{name: SchemaTable, root: 1}}, slices.DeleteFunc(tables, func(t table) bool { return isDerived(t.name, virtual) })...)
}

// Schema is the declaration of each table that holds the app's data, unless the image is damaged.
func (im Image) Schema() (declarations []string) {
	defer recoverTorn(new(error))
	for _, t := range im.tables() {
		declarations = append(declarations, t.sql)
	}
	return declarations
}

// layout says what the values of a record are.
type layout struct {
	columns []string // in the record's order; one with no name is left out
	key     []int    // the primary key's; none if rows are told apart by their rowid alone
	rowid   int      // the column that stands for the rowid, or -1
}

var schemaLayout = layout{columns: []string{"type", "name", "tbl_name", "", "sql"}, key: []int{0, 1}, rowid: -1}

// Layouts remembers how tables are laid out. The zero value is ready to use.
type Layouts struct {
	known map[string]layout // by declaration
	db    *sqlite3.Conn
}

// Close frees its memory.
func (l *Layouts) Close() { l.db.Close() }

func (l *Layouts) of(t table) layout {
	if t.name == SchemaTable {
		return schemaLayout
	}
	found, ok := l.known[t.sql]
	if !ok {
		var err error
		if found, err = l.declare(t); err != nil {
			found = layout{rowid: -1} // its columns go by number
		}
		if l.known == nil {
			l.known = map[string]layout{}
		}
		l.known[t.sql] = found
	}
	return found
}

// declare has SQLite parse the declaration. It is written straight into the schema of a scratch
// database, as CREATE TABLE would refuse one that names a function that only the app has.
func (l *Layouts) declare(t table) (found layout, err error) {
	if l.db == nil {
		if l.db, err = open(":memory:"); err != nil {
			return found, err
		}
		if err := l.db.Exec("CREATE TABLE t (c)"); err != nil {
			return found, err
		}
	}
	if err := l.db.Exec(fmt.Sprintf("PRAGMA writable_schema = ON; UPDATE sqlite_schema SET name = %[1]s, tbl_name = %[1]s, sql = %s WHERE rowid = 1; PRAGMA writable_schema = RESET; PRAGMA writable_schema = ON",
		sqlite3.Quote(t.name), sqlite3.Quote(t.sql))); err != nil {
		return found, err
	}
	columns, withoutRowid, err := describe(l.db, t.name)
	const virtualColumn = 2
	columns = slices.DeleteFunc(columns, func(c column) bool { return c.hidden == virtualColumn })
	if withoutRowid {
		slices.SortStableFunc(columns, func(a, b column) int { return cmp.Or(a.key, len(columns)+1) - cmp.Or(b.key, len(columns)+1) })
	}
	found.rowid = -1
	for i, c := range columns {
		if found.columns = append(found.columns, c.name); c.key > 0 {
			found.key = append(found.key, i)
		}
	}
	if len(found.key) == 1 && !withoutRowid && strings.EqualFold(columns[found.key[0]].declared, "INTEGER") {
		found.rowid = found.key[0]
	}
	return found, err
}

type column struct {
	name, declared string
	key            int // its place in the primary key, from 1
	hidden         int // not 0 if it is generated
}

func describe(db *sqlite3.Conn, table string) (columns []column, withoutRowid bool, err error) {
	name := sqlite3.Quote(table)
	err = query(db, "PRAGMA table_xinfo("+name+")", func(row *sqlite3.Stmt) error {
		columns = append(columns, column{row.ColumnText(1), row.ColumnText(2), row.ColumnInt(5), row.ColumnInt(6)})
		return nil
	})
	// The primary key of a table WITHOUT ROWID is an index under the table's own name.
	err = cmp.Or(err, query(db, "PRAGMA index_info("+name+")", func(*sqlite3.Stmt) error {
		withoutRowid = true
		return nil
	}))
	return columns, withoutRowid, err
}

func open(name string) (*sqlite3.Conn, error) {
	db, err := sqlite3.Open(name)
	if err == nil {
		err = db.AnyCollationNeeded()
	}
	return db, err
}

func query(db *sqlite3.Conn, sql string, each func(*sqlite3.Stmt) error) error {
	stmt, _, err := db.Prepare(sql)
	if err != nil {
		return err
	}
	defer stmt.Close()
	for err == nil && stmt.Step() {
		err = each(stmt)
	}
	return cmp.Or(err, stmt.Err())
}
