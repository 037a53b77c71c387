package sqltext

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var both = []Dialect{Postgres, MySQL}

// backticks lets a raw string write a MySQL name as «name».
var backticks = strings.NewReplacer("«", "`", "»", "`")

func TestKindAndSubjects(t *testing.T) {
	postgres, mysql := both[:1], both[1:]
	for _, c := range []struct {
		dialects []Dialect
		sql      string
		kind     Kind
		want     string // the verb, and then each subject
	}{
		{both, "insert into Orders(a) values (1)", Write, "INSERT: INSERT orders"},
		{both, "/* from a */ -- into b\n /*+ hint */ DELETE FROM shop.orders", Write, "DELETE: DELETE orders"},
		{both, "INSERT INTO a SELECT * FROM b", Write, "INSERT: INSERT a"},
		{both, "UPDATE a SET n = (SELECT n FROM b)", Write, "UPDATE: UPDATE a"},
		{both, "TRUNCATE TABLE a", Write, "TRUNCATE: TRUNCATE a"},
		{postgres, "TRUNCATE ONLY a, public.b CASCADE", Write, "TRUNCATE: TRUNCATE a, TRUNCATE b"},
		{postgres, `UPDATE ONLY "my.shop"."Order Lines" SET a = 1`, Write, "UPDATE: UPDATE Order Lines"},
		{postgres, "DELETE FROM ONLY t", Write, "DELETE: DELETE t"},
		{postgres, "MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN UPDATE SET b = 1", Write, "MERGE: MERGE t"},
		{postgres, "UPDATE ignore SET a = 1", Write, "UPDATE: UPDATE ignore"},

		{mysql, "UPDATE IGNORE t SET a = 1", Write, "UPDATE: UPDATE t"},
		{mysql, "UPDATE LOW_PRIORITY IGNORE «shop».«t 1» SET a = 1", Write, "UPDATE: UPDATE t 1"},
		{mysql, "UPDATE «ignore» SET a = 1", Write, "UPDATE: UPDATE ignore"},
		{mysql, "UPDATE only SET a = 1", Write, "UPDATE: UPDATE only"},
		{mysql, "INSERT HIGH_PRIORITY IGNORE INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 1", Write, "INSERT: INSERT t"},
		{mysql, "INSERT IGNORE t SELECT * FROM u", Write, "INSERT: INSERT t"},
		{mysql, "REPLACE DELAYED t VALUES (1)", Write, "REPLACE: REPLACE t"},
		{mysql, "# from a\nDELETE LOW_PRIORITY QUICK IGNORE FROM t", Write, "DELETE: DELETE t"},
		{mysql, "DELETE o FROM orders o JOIN users u", Write, "DELETE: DELETE orders"},

		{both, "WITH a AS (SELECT * FROM b) INSERT INTO c SELECT * FROM a", Write, "INSERT: INSERT c"},
		{both, "WITH RECURSIVE a(n, m) AS (SELECT replace(x, 'a', 'b') FROM b), c AS (SELECT 1) UPDATE d SET n = 1", Write, "UPDATE: UPDATE d"},
		{postgres, "WITH moved AS (DELETE FROM a RETURNING *) INSERT INTO b SELECT * FROM moved", Write, "INSERT: DELETE a, INSERT b"},
		{postgres, "WITH a AS NOT MATERIALIZED (UPDATE b SET n = 1 RETURNING n) SELECT * FROM a", Write, "SELECT: UPDATE b"},
		{postgres, "WITH a AS (WITH b AS (SELECT 1) INSERT INTO c SELECT * FROM b) SELECT 1", Write, "SELECT: INSERT c"},
		{postgres, "WITH update AS (SELECT * FROM a FOR UPDATE NOWAIT) SELECT * FROM update", Select, "SELECT: SELECT a"},
		{both, "WITH a AS (SELECT * FROM a) SELECT * FROM a", Select, "SELECT: SELECT a"},

		{both, "SELECT 'from a', (SELECT 1 FROM b), extract(year FROM c) FROM d JOIN e", Select, "SELECT: SELECT d"},
		{both, "SELECT a IS DISTINCT FROM b FROM c FOR UPDATE", Select, "SELECT: SELECT c"},
		{both, "(SELECT * FROM (SELECT * FROM a) b) UNION (SELECT 1)", Select, "SELECT: SELECT a"},
		{both, "SELECT * FROM generate_series(1, 2)", Select, "SELECT: "},
		{both, "CREATE TABLE a AS SELECT * FROM b", Other, "CREATE: "},

		{both, "START TRANSACTION READ ONLY", Begin, "START: "},
		{both, "commit work", Finish, "COMMIT: "},
		{both, "ROLLBACK WORK TO a", RollbackTo, "ROLLBACK TO: "},
		{both, "SAVEPOINT a", Savepoint, "SAVEPOINT: "},
		{both, "RELEASE SAVEPOINT a", Release, "RELEASE: "},
		{postgres, "END", Finish, "END: "},
		{mysql, "END", Other, "END: "},
		{mysql, "BEGIN NOT ATOMIC SELECT 1", Other, "BEGIN: "},
		{mysql, "START REPLICA", Other, "START: "},
	} {
		for _, d := range c.dialects {
			s := d.Parse(backticks.Replace(c.sql))[0]
			var subjects []string
			for _, subject := range s.Subjects() {
				subjects = append(subjects, subject.Verb+" "+subject.Table)
			}
			if got := s.Verb + ": " + strings.Join(subjects, ", "); got != c.want || s.Kind != c.kind {
				t.Errorf("%s:\n got kind %d, %s\nwant kind %d, %s", c.sql, s.Kind, got, c.kind, c.want)
			}
		}
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		dialect   Dialect
		sql, want string
	}{
		{Postgres, "SELECT 1 FROM t WHERE a::text = $2 AND t.b = lower('x') AND c IN (3, $1)", "1=. $2=.a 'x'=.b 3=.c $1=.c"},
		{Postgres, "INSERT INTO t (a, b) VALUES (1, crypt($1, gen_salt('bf'))), (2, 3) ON CONFLICT DO UPDATE SET c = 4", "1=t.a $1=t.b 'bf'=t. 2=t.a 3=t.b 4=t.c"},
		{Postgres, "WITH a AS (INSERT INTO t (b) VALUES (1)), c AS (SELECT 2) INSERT INTO u (d) VALUES (3)", "1=t.b 2=. 3=u.d"},
		{Postgres, "ALTER ROLE a PASSWORD 'p'", "'p'=.password"},
		{MySQL, "UPDATE IGNORE t SET a = ?; INSERT u VALUES (?, ?)", "$1=t.a $2=u.[0] $3=u.[1]"},
	} {
		var got []string
		for _, s := range c.dialect.Parse(c.sql) {
			for _, v := range s.Values() {
				if v.Param >= 0 {
					v.Text = fmt.Sprint("$", v.Param+1)
				}
				if v.Into != nil && v.Into.Columns != nil {
					v.Column = v.Into.Columns[v.Position]
				} else if v.Into != nil {
					v.Column = fmt.Sprintf("[%d]", v.Position)
				}
				got = append(got, v.Text+"="+v.Table+"."+v.Column)
			}
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.sql, got, c.want)
		}
	}
}

func FuzzStatements(f *testing.F) {
	f.Add("WITH a(b) AS (DELETE FROM ONLY s.t RETURNING *) INSERT INTO u (v) VALUES (f(?), $1, 'x'); ) ROLLBACK TO")
	f.Add("CREATE TABLE t (a int, UNIQUE (a));\nCOPY t (a) FROM stdin;\n1\n\\.\nUPDATE IGNORE `t` SET t.a = 1")
	f.Fuzz(checkStatements)
}

// A fuzzer seldom spells the keywords.
func TestJumbledStatements(t *testing.T) {
	pieces := strings.Fields(`with as materialized select insert update delete truncate copy create table into from only ignore
		values in stdin rollback to password t "q" 's' 1 ? $1 ( ( ) ) , . = :: ;`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		words := make([]string, random.IntN(12))
		for i := range words {
			words[i] = pieces[random.IntN(len(pieces))]
		}
		checkStatements(t, strings.Join(words, " "))
	}
}

// checkStatements wants every value to lie where it says, as masking writes there, and a leading comment to change nothing.
func checkStatements(t *testing.T, sql string) {
	for _, d := range both {
		commented := d.Parse("/* UPDATE a; */" + sql)
		for i, s := range d.Parse(sql) {
			for _, v := range s.Values() {
				if !strings.HasPrefix(sql[v.At:], v.Text) {
					t.Fatalf("%q has no %s at %d", sql, v.Text, v.At)
				}
			}
			same := func(a, b Subject) bool { return a.Table == b.Table && a.Verb == b.Verb }
			if other := commented[i]; other.Kind != s.Kind || other.MainTable() != s.MainTable() || !slices.EqualFunc(other.Subjects(), s.Subjects(), same) {
				t.Fatalf("a comment changes %q", sql)
			}
			s.Creates()
			s.Copy()
		}
	}
	_, sections := Script([]byte(sql))
	for section := range sections {
		if len(section.SQL)+len(section.Copy)+len(section.Rows) > len(sql) {
			t.Fatalf("the sections of %q overlap", sql)
		}
	}
}
