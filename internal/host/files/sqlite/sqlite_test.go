package sqlite

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
)

// database is a real SQLite database on disk.
type database struct {
	*sqlite3.Conn
	t    testing.TB
	path string
}

func create(t testing.TB, content []byte, sql string) database {
	d := database{t: t, path: filepath.Join(t.TempDir(), "app.db")}
	d.check(os.WriteFile(d.path, content, 0o600))
	var err error
	d.Conn, err = open(d.path)
	d.check(err)
	t.Cleanup(func() { d.Close() })
	d.check(fts5.Register(d.Conn))
	d.check(d.CreateFunction("own", 1, sqlite3.DETERMINISTIC|sqlite3.INNOCUOUS, func(c sqlite3.Context, arg ...sqlite3.Value) { c.ResultValue(arg[0]) }))
	d.check(d.Exec("PRAGMA synchronous = OFF; " + sql))
	return d
}

func (d database) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d database) image(before Image) Image {
	main, err := os.ReadFile(d.path)
	d.check(err)
	im, err := Read(bytes.NewReader(main), before)
	d.check(err)
	wal, _ := os.ReadFile(d.path + "-wal")
	return im.WithLog(bytes.NewReader(wal))
}

func (d database) column(sql string) (values []string) {
	d.check(query(d.Conn, sql, func(row *sqlite3.Stmt) error {
		values = append(values, row.ColumnText(0))
		return nil
	}))
	return values
}

func spell(row []Value) string {
	var parts []string
	for _, v := range row {
		parts = append(parts, v.Column+"="+v.Data)
	}
	return strings.Join(parts, " ")
}

func TestChanges(t *testing.T) {
	long := strings.Repeat("x", 20000)
	for _, c := range []struct {
		name, setUp, change string
		want                []string
	}{
		{"the rowid's alias", "CREATE TABLE t (id INTEGER PRIMARY KEY, n)", "INSERT INTO t VALUES (7, -300)", []string{"t:  → id=7 n=-300"}},
		{"equal rows with no key", "CREATE TABLE t (n); INSERT INTO t VALUES (1), (1)", "DELETE FROM t WHERE rowid = 2", []string{"t: n=1 → "}},
		{"a replaced row keeps its key", "CREATE TABLE t (k TEXT PRIMARY KEY, n); INSERT INTO t VALUES ('a', 1)", "REPLACE INTO t VALUES ('a', 2.5)", []string{"t: k=a n=1 → k=a n=2.5"}},
		{"the key comes first without a rowid", "CREATE TABLE t (n, b, a, PRIMARY KEY (a, b)) WITHOUT ROWID", "INSERT INTO t VALUES (1, 2, 3)", []string{"t:  → a=3 b=2 n=1"}},
		{"a virtual column is not stored", "CREATE TABLE t (a, v AS (a + 1), s AS (a + 2) STORED, z)", "INSERT INTO t VALUES (1, 9)", []string{"t:  → a=1 s=3 z=9"}},
		{"the app's own function and collation", "CREATE TABLE t (a COLLATE mine CHECK (own(a) > 0))", "INSERT INTO t VALUES (1)", []string{"t:  → a=1"}},
		{"UTF-16", "PRAGMA encoding = 'UTF-16le'; CREATE TABLE tå (ö)", "INSERT INTO tå VALUES ('é€')", []string{"tå:  → ö=é€"}},
		{"only an overflow page changes", "CREATE TABLE t (a); INSERT INTO t VALUES ('" + long + "a')", "UPDATE t SET a = '" + long + "b'", []string{"t: a=" + long + "a → a=" + long + "b"}},
		{"an open transaction is no change", "PRAGMA journal_mode = WAL; PRAGMA cache_size = 2; CREATE TABLE t (a)", "BEGIN; INSERT INTO t VALUES (zeroblob(99999)), (zeroblob(99999))", nil},
		{"nor is compacting", "CREATE TABLE t (id INTEGER PRIMARY KEY, a); INSERT INTO t VALUES (1, zeroblob(9999)), (2, 2); DELETE FROM t WHERE id = 1", "VACUUM; ANALYZE; DROP TABLE sqlite_stat1; DROP TABLE IF EXISTS sqlite_stat4", nil},
		{"the version", "CREATE TABLE t (a)", "PRAGMA user_version = 3", []string{"pragma: user_version=0 → user_version=3"}},
		{"a dropped table", "CREATE TABLE t (a); INSERT INTO t VALUES (1)", "DROP TABLE t", []string{"sqlite_schema: type=table name=t tbl_name=t sql=CREATE TABLE t (a) → "}},
		{"a full-text index is derived", "CREATE VIRTUAL TABLE s USING fts5 (body)", "INSERT INTO s VALUES ('hello')", []string{"s_content:  → id=1 c0=hello"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := create(t, nil, c.setUp)
			before := d.image(Image{})
			d.check(d.Exec(c.change))
			var layouts Layouts
			defer layouts.Close()
			changes, err := Changes(before, d.image(before), &layouts)
			d.check(err)
			var got []string
			for _, change := range changes {
				got = append(got, change.Table+": "+spell(change.Before)+" → "+spell(change.After))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Applying each step's changes to a copy must give the rows that SQLite itself reads.
func TestChangesFollowRandomWrites(t *testing.T) {
	for seed, mode := range []string{"journal_mode = DELETE", "journal_mode = WAL; PRAGMA wal_autocheckpoint = 40", "auto_vacuum = FULL"} {
		for _, kind := range []string{"", "WITHOUT ROWID"} {
			dice := rand.New(rand.NewPCG(uint64(seed), 1))
			d := create(t, nil, "PRAGMA page_size = 512; PRAGMA "+mode+"; CREATE TABLE t (id INTEGER PRIMARY KEY, v) "+kind+"; CREATE INDEX i ON t (v)")
			var layouts Layouts
			im, rows := d.image(Image{}), map[string]string{}
			for step := range 150 {
				from, value := dice.IntN(400), strings.Repeat(fmt.Sprint(step%10), []int{3, 100, 1500}[dice.IntN(3)])
				d.check(d.Exec([]string{
					fmt.Sprintf("WITH RECURSIVE n (i) AS (SELECT %d UNION SELECT i + 1 FROM n LIMIT 30) REPLACE INTO t SELECT i, 'v%s' FROM n", from, value),
					fmt.Sprintf("UPDATE t SET v = 'v%s' WHERE id BETWEEN %d AND %[2]d + 9", value, from),
					fmt.Sprintf("DELETE FROM t WHERE id BETWEEN %d AND %[1]d + 20", from),
				}[dice.IntN(3)]))
				next := d.image(im)
				changes, err := Changes(im, next, &layouts)
				d.check(err)
				for _, c := range changes {
					if rows[c.Key] != spell(c.Before) {
						t.Fatalf("%s %s, step %d: row %q was %.40q, not %.40q", mode, kind, step, c.Key, rows[c.Key], spell(c.Before))
					}
					if rows[c.Key] = spell(c.After); c.After == nil {
						delete(rows, c.Key)
					}
				}
				if im = next; !slices.Equal(slices.Sorted(maps.Values(rows)), d.column("SELECT 'id=' || id || ' v=' || v FROM t ORDER BY 1")) {
					t.Fatalf("%s %s, step %d: the rows differ from SQLite's", mode, kind, step)
				}
			}
			layouts.Close()
		}
	}
}

func TestRewrite(t *testing.T) {
	d := create(t, nil, `PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF; PRAGMA user_version = 12;
		CREATE TABLE users (name, token UNIQUE CHECK (token LIKE '%us%' AND own(1)), raw BLOB); CREATE TABLE audit (what);
		CREATE TABLE keys (token TEXT PRIMARY KEY COLLATE mine) WITHOUT ROWID; CREATE VIRTUAL TABLE notes USING fts5 (body);
		CREATE TRIGGER watch AFTER UPDATE ON users BEGIN INSERT INTO audit VALUES (old.token); END;
		INSERT INTO users VALUES ('deletedname', 'hush0', NULL), ('ann', 'it''s hush' || char(0), x'ff68757368'), ('bob', 'ahush', 1.5);
		INSERT INTO keys VALUES ('hush'); INSERT INTO notes VALUES ('the word is hush'); DELETE FROM users WHERE rowid = 1; ANALYZE`)
	source := d.image(Image{}).Bytes()
	if !bytes.Contains(source, []byte("deletedname")) {
		t.Fatal("the deleted row has left no trace to remove")
	}
	result, err := Rewrite(source, func(_ string, row []Value) {
		for i := range row {
			row[i].Data = strings.ReplaceAll(row[i].Data, "hush", "zzzz")
		}
	})
	d.check(err)
	for _, left := range []string{"hush", "deletedname"} {
		if bytes.Contains(result, []byte(left)) {
			t.Errorf("%q is left in the database", left)
		}
	}
	masked := create(t, result, "PRAGMA ignore_check_constraints = ON")
	for sql, want := range map[string]string{
		"SELECT rowid || name || hex(token) || typeof(raw) FROM users": "2ann69742773207A7A7A7A00blob 3bob617A7A7A7Areal",
		"SELECT body FROM notes ('zzzz')":                              "the word is zzzz",
		"SELECT token FROM keys":                                       "zzzz",
		"SELECT count(*) FROM audit":                                   "0",
		"PRAGMA integrity_check":                                       "ok",
		"PRAGMA journal_mode":                                          "wal",
		"PRAGMA user_version":                                          "12",
	} {
		if got := strings.Join(masked.column(sql), " "); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func FuzzChanges(f *testing.F) {
	d := create(f, nil, "PRAGMA page_size = 512; PRAGMA journal_mode = WAL; CREATE TABLE t (a PRIMARY KEY, b) WITHOUT ROWID; CREATE TABLE u (a); INSERT INTO u VALUES (zeroblob(900)), (1.5)")
	before := d.image(Image{})
	d.check(d.Exec("INSERT INTO t VALUES (1, 'one')"))
	wal, _ := os.ReadFile(d.path + "-wal")
	f.Add(before.Bytes(), wal)
	var layouts Layouts
	f.Fuzz(func(t *testing.T, main, wal []byte) {
		after, err := Read(bytes.NewReader(main), before)
		if err != nil {
			return
		}
		after = after.WithLog(bytes.NewReader(wal))
		_, _ = Changes(before, after, &layouts)
		if changes, _ := Changes(after, after, &layouts); len(changes) > 0 {
			t.Errorf("an image differs from itself: %v", changes)
		}
	})
}
