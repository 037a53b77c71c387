package sqlite

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/serdes"
	"github.com/ncruces/go-sqlite3/vfs/memdb"
)

// Rewrite returns a database in which change has edited the Data of each row's values. The result is
// built anew, so it holds nothing of a deleted row or an earlier value. Rowids stay as they are.
func Rewrite(database []byte, change func(table string, row []Value)) ([]byte, error) {
	if len(database) < headerSize {
		return nil, ErrTorn
	}
	db, free, err := openInMemory(database)
	if err != nil {
		return nil, err
	}
	defer free()
	// The app's triggers and constraints are about its own writes.
	if _, err := db.Config(sqlite3.DBCONFIG_ENABLE_TRIGGER, false); err != nil {
		return nil, err
	}
	if err := cmp.Or(fts5.Register(db), db.Exec("PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON; PRAGMA journal_mode = OFF; PRAGMA writable_schema = ON")); err != nil {
		return nil, err
	}
	if err := cmp.Or(declareFunctions(db), rewriteTables(db, change)); err != nil {
		return nil, err
	}
	compact, freeCompact, err := openInMemory(nil)
	if err != nil {
		return nil, err
	}
	defer freeCompact()
	if err := db.Exec("VACUUM INTO " + sqlite3.Quote("file:"+compact.Filename("main").String()+"?vfs=memdb")); err != nil {
		return nil, err
	}
	result, err := serdes.Serialize(compact, "main")
	if err != nil {
		return nil, err
	}
	copy(result[18:20], database[18:20]) // whether it has a write-ahead log
	return result, nil
}

func openInMemory(content []byte) (db *sqlite3.Conn, free func(), err error) {
	name := rand.Text()
	memdb.Create(name, slices.Clone(content))
	if db, err = open("file:/" + name + "?vfs=memdb"); err != nil {
		memdb.Delete(name)
		return nil, nil, err
	}
	return db, func() { db.Close(); memdb.Delete(name) }, nil
}

var functionCall = regexp.MustCompile(`(\w+)\s*\(`)

// declareFunctions lets the schema name functions that only the app has. Calling one is an error.
func declareFunctions(db *sqlite3.Conn) error {
	var schema string
	err := query(db, "SELECT group_concat(sql, ' ') FROM sqlite_schema WHERE type IN ('table', 'index')", func(row *sqlite3.Stmt) error {
		schema = row.ColumnText(0)
		return nil
	})
	for _, call := range functionCall.FindAllStringSubmatch(schema, -1) {
		name := call[1]
		probe, _, unknown := db.Prepare("SELECT " + name + "(0)")
		if probe.Close(); unknown != nil && strings.Contains(unknown.Error(), "no such function") {
			err = cmp.Or(err, db.CreateFunction(name, -1, sqlite3.DETERMINISTIC|sqlite3.INNOCUOUS, func(c sqlite3.Context, _ ...sqlite3.Value) {
				c.ResultError(fmt.Errorf("it depends on the app's own function %s", name))
			}))
		}
	}
	return err
}

var fullText = regexp.MustCompile(`(?i)\busing\s+fts\d`)

func rewriteTables(db *sqlite3.Conn, change func(string, []Value)) error {
	var stored, virtual, fullTextTables []string
	err := query(db, "SELECT name, rootpage, sql FROM sqlite_schema WHERE type = 'table'", func(row *sqlite3.Stmt) error {
		switch name := row.ColumnText(0); {
		case row.ColumnInt(1) > 0:
			stored = append(stored, name)
		case fullText.MatchString(row.ColumnText(2)):
			fullTextTables = append(fullTextTables, name)
			fallthrough
		default:
			virtual = append(virtual, name)
		}
		return nil
	})
	for _, name := range stored {
		switch {
		case err != nil:
		case name == "sqlite_stat3" || name == "sqlite_stat4": // samples of indexed values
			err = db.Exec("DELETE FROM " + name)
		case !isDerived(name, virtual):
			err = rewriteTable(db, name, change)
		}
	}
	for _, name := range fullTextTables {
		if failure := db.Exec(fmt.Sprintf("INSERT INTO %[1]s (%[1]s) VALUES ('rebuild')", sqlite3.QuoteIdentifier(name))); failure != nil {
			err = cmp.Or(err, fmt.Errorf("its full-text index %s cannot be built again, and may hold them or deleted text", name))
		}
	}
	return err
}

func rewriteTable(db *sqlite3.Conn, name string, change func(string, []Value)) error {
	columns, withoutRowid, err := describe(db, name)
	if err != nil {
		return err
	}
	columns = slices.DeleteFunc(columns, func(c column) bool { return c.hidden != 0 })
	var names, key []string
	for _, c := range columns {
		if names = append(names, sqlite3.QuoteIdentifier(c.name)); c.key > 0 && withoutRowid {
			key = append(key, sqlite3.QuoteIdentifier(c.name))
		}
	}
	if !withoutRowid {
		key = []string{"_rowid_"}
	}
	table := sqlite3.QuoteIdentifier(name)
	var updates []string
	err = query(db, fmt.Sprintf("SELECT %s FROM %s", strings.Join(slices.Concat(names, key), ", "), table), func(stmt *sqlite3.Stmt) error {
		before := make([]Value, len(columns))
		for i, c := range columns {
			before[i] = columnValue(stmt, i, c.name)
		}
		row := slices.Clone(before)
		var set, where []string
		change(name, row)
		for i, v := range row {
			if v != before[i] {
				set = append(set, names[i]+" = "+v.literal())
			}
		}
		for i := 0; len(set) > 0 && i < len(key); i++ {
			where = append(where, key[i]+" = "+columnValue(stmt, len(columns)+i, "").literal())
		}
		if len(set) > 0 {
			updates = append(updates, fmt.Sprintf("UPDATE %s SET %s WHERE %s", table, strings.Join(set, ", "), strings.Join(where, " AND ")))
		}
		return nil
	})
	for i := 0; err == nil && i < len(updates); i++ {
		err = db.Exec(updates[i])
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", name, err)
	}
	return nil
}

func columnValue(stmt *sqlite3.Stmt, i int, name string) Value {
	switch stmt.ColumnType(i) {
	case sqlite3.INTEGER:
		return Value{name, Number, stmt.ColumnText(i)}
	case sqlite3.FLOAT:
		return Value{name, Number, strconv.FormatFloat(stmt.ColumnFloat(i), 'f', -1, 64)}
	case sqlite3.TEXT:
		return Value{name, Text, stmt.ColumnText(i)}
	case sqlite3.BLOB:
		return Value{name, Blob, string(stmt.ColumnRawBlob(i))}
	}
	return Value{Column: name}
}

func (v Value) literal() string {
	if _, err := strconv.ParseFloat(v.Data, 64); v.Type == Number && err == nil {
		return v.Data
	} else if v.Type == Blob {
		return sqlite3.Quote([]byte(v.Data))
	}
	return "'" + strings.NewReplacer("'", "''", "\x00", "' || char(0) || '").Replace(v.Data) + "'"
}
