package protocols

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// statement makes a call of "SQL" or "SQL -- PARAM PARAM".
func statement(protocol, text string) *call.Call {
	sql, params, _ := strings.Cut(text, " -- ")
	return keyed(protocol, tree.Obj(tree.Str(sql).As("sql"), tree.Strings(strings.Fields(params)).OmitEmpty().As("params")))
}

func keyed(protocol string, request tree.Node) *call.Call {
	c := &call.Call{Protocol: protocol, Request: request}
	c.Key = All.Key(c)
	return c
}

func aligns(mock, live *call.Call) bool {
	request, _ := All.Align(mock, live, nil)
	return request.Equal(mock.Request)
}

func TestWhichStatementsAreTheSame(t *testing.T) {
	const both, postgres, mysql, neither = "Postgres MySQL", "Postgres", "MySQL", ""
	for _, c := range []struct{ sameIn, a, b string }{
		// Layout and case.
		{both, "SELECT a,b FROM t WHERE c<=-1;", "select a , b\nfrom t /* x */ where c <= - 1"},
		{both, "SELECT 1 FROM t LIMIT 1 OFFSET 2 FOR UPDATE SKIP LOCKED", "select 1 from t limit 1 offset 2 for update skip locked"},
		{both, "CREATE TABLE t (a INT NOT NULL)", "create table t(a int not null)"},
		{postgres, "SELECT a FROM Status", "SELECT a FROM status"},
		{postgres, "SELECT a FROM t, Status", "SELECT a FROM t, status"},
		{postgres, "SELECT a AS Day FROM t", "SELECT a AS day FROM t"},
		{postgres, "INSERT INTO User (a) VALUES (1)", "INSERT INTO user (a) VALUES (1)"},
		{postgres, "SELECT count(*) FROM t", "SELECT count (*) FROM t"},
		{mysql, "SELECT 'a'\n'b'", "SELECT 'a' 'b'"},
		{mysql, "SELECT a#-b\n", "SELECT a# -b\n"},
		{neither, `SELECT a FROM "T"`, `SELECT a FROM "t"`},
		{neither, "SELECT a FROM É", "SELECT a FROM é"},
		{neither, "SELECT 1 WHERE a <= 1", "SELECT 1 WHERE a < = 1"},
		{neither, "SELECT 1 WHERE a <= 1", "SELECT 1 WHERE a < 1"},
		{neither, "SELECT 'Open'", "SELECT 'open'"},
		{neither, "SELECT 'a b'", "SELECT 'a  b'"},
		{neither, "SELECT /*+ a */ 1", "SELECT /*+ b */ 1"},
		{neither, "SELECT /*+ a */ 1", "SELECT 1"},

		// Quotes and aliases.
		{postgres, `SELECT "a", u."order" FROM "users" u`, "SELECT a, u.order FROM users u"},
		{mysql, "INSERT INTO `t` (`b`, `a`) VALUES (1, 2)", "INSERT INTO t (a, b) VALUES (2, 1)"},
		{neither, `SELECT "Name" FROM t`, "SELECT Name FROM t"},
		{neither, `SELECT "user" FROM t`, "SELECT user FROM t"},
		{neither, "SELECT `rank` FROM t", "SELECT rank FROM t"},
		{both, "SELECT u.a FROM users u JOIN teams t ON t.id = u.team", "SELECT x.a FROM users AS x JOIN teams AS y ON y.id = x.team"},
		{both, "SELECT count(*) AS n FROM t GROUP BY a ORDER BY n DESC", "SELECT count(*) AS total FROM t GROUP BY a ORDER BY total DESC"},
		{neither, "SELECT p.a FROM t p JOIN t q ON p.up = q.id", "SELECT q.a FROM t p JOIN t q ON p.up = q.id"},
		{neither, "SELECT 1 FROM t p WHERE EXISTS (SELECT 1 FROM u q WHERE q.a = p.a)", "SELECT 1 FROM t p WHERE EXISTS (SELECT 1 FROM u p WHERE p.a = p.a)"},
		{neither, "SELECT a AS x FROM t ORDER BY b", "SELECT a AS b FROM t ORDER BY b"},
		{neither, "SELECT a AS x, b AS y FROM t ORDER BY x", "SELECT a AS y, b AS x FROM t ORDER BY x"},
		{neither, "SELECT s.x FROM (SELECT a AS x, b AS y FROM t) s", "SELECT s.x FROM (SELECT a AS y, b AS x FROM t) s"},

		// A table in FROM whose columns are used by name.
		{both, "SELECT s.x FROM (SELECT a AS x, b AS y FROM t) AS s", "SELECT s.x FROM (SELECT b AS y, a AS x FROM t) AS s"},
		{neither, "SELECT * FROM (SELECT a AS x, b AS y FROM t) AS s", "SELECT * FROM (SELECT b AS y, a AS x FROM t) AS s"},
		{neither, "SELECT row_to_json(s) FROM (SELECT a AS x, b AS y FROM t) s", "SELECT row_to_json(s) FROM (SELECT b AS y, a AS x FROM t) s"},
		{neither, "SELECT p FROM (SELECT a AS x, b AS y FROM t) s (p, q)", "SELECT p FROM (SELECT b AS y, a AS x FROM t) s (p, q)"},
		{neither, "SELECT x FROM (SELECT a AS x, b AS y FROM t ORDER BY 1) s", "SELECT x FROM (SELECT b AS y, a AS x FROM t ORDER BY 1) s"},

		// Conditions.
		{both, "DELETE FROM t WHERE a = 1 AND b BETWEEN 2 AND 3 OR NOT (c AND d)", "DELETE FROM t WHERE NOT (d AND c) OR b BETWEEN 2 AND 3 AND a = 1"},
		{both, "SELECT 1 FROM t JOIN u ON a AND b LEFT JOIN v ON c AND d, w", "SELECT 1 FROM t JOIN u ON b AND a LEFT JOIN v ON d AND c, w"},
		{both, "SELECT 1 WHERE a <> 1 AND a <> 2 ORDER BY b", "SELECT 1 WHERE a <> 2 AND a <> 1 ORDER BY b"},
		{both, "SELECT 1 WHERE (a = 1 AND b IN (1, 2)) OR (a = 2 AND b IN (3, 4))", "SELECT 1 WHERE (b IN (4, 3) AND a = 2) OR (a = 1 AND b IN (2, 1))"},
		{both, "SELECT 1 WHERE EXISTS (SELECT 1 WHERE a AND b)", "SELECT 1 WHERE EXISTS (SELECT 1 WHERE b AND a)"},
		{postgres, "SELECT 1 WHERE a AND b || c", "SELECT 1 WHERE b || c AND a"},
		{neither, "SELECT 1 WHERE a AND b", "SELECT 1 WHERE a"},
		{neither, "SELECT 1 WHERE a AND b OR c", "SELECT 1 WHERE b OR c AND a"},
		{neither, "SELECT 1 WHERE a AND b XOR c", "SELECT 1 WHERE b XOR c AND a"},
		{neither, "SELECT 1 WHERE a BETWEEN b AND c AND d", "SELECT 1 WHERE a BETWEEN b AND d AND c"},
		{neither, "SELECT 1 WHERE a AND b ORDER BY c", "SELECT 1 WHERE b ORDER BY c AND a"},
		{neither, "SELECT 1 WHERE CASE WHEN a < end AND b THEN c END", "SELECT 1 WHERE b AND CASE WHEN a < end THEN c END"},
		{neither, "SELECT 1 WHERE a = 1 AND b = 2", "SELECT 1 WHERE b = 1 AND a = 2"},
		{neither, "SELECT 1 WHERE a AND try_lock(id)", "SELECT 1 WHERE try_lock(id) AND a"},
		{postgres, "SELECT 1 WHERE a AND b /*! OR c */", "SELECT 1 WHERE b /*! OR c */ AND a"},

		// Sets of values.
		{both, "SELECT 1 WHERE a NOT IN (1, -2, 'x') AND (b, c) IN ((1, 2), (2, 1))", "SELECT 1 WHERE a NOT IN ('x', 1, -2) AND (b, c) IN ((2, 1), (1, 2))"},
		{postgres, "SELECT 1 WHERE a IN ($1, $2) -- x y", "SELECT 1 WHERE a IN ($1, $2) -- y x"},
		{mysql, "SELECT 1 WHERE a IN (?, ?) AND b = ? -- x y z", "SELECT 1 WHERE b = ? AND a IN (?, ?) -- z y x"},
		{postgres, `SELECT 1 WHERE a = ANY($1::text[]) -- {x,"y,z",NULL}`, `SELECT 1 WHERE a = ANY($1::text[]) -- {NULL,"y,z",x}`},
		{postgres, "SELECT 1 WHERE a <> ALL('{1,2}') AND b = ANY(ARRAY[3, 4])", "SELECT 1 WHERE a <> ALL('{2,1}') AND b = ANY(ARRAY[4, 3])"},
		{neither, "SELECT 1 WHERE a = ANY($1) ORDER BY array_position($1, a) -- {x,y}", "SELECT 1 WHERE a = ANY($1) ORDER BY array_position($1, a) -- {y,x}"},
		{neither, "SELECT 1 WHERE a IN ($1, $2) ORDER BY a = $1 -- x y", "SELECT 1 WHERE a IN ($1, $2) ORDER BY a = $1 -- y x"},
		{neither, "SELECT 1 WHERE a = $1 AND b -- {x,y}", "SELECT 1 WHERE a = $1 AND b -- {y,x}"},
		{neither, "SELECT 1 WHERE a = ANY((ARRAY[1, 2])[1:1])", "SELECT 1 WHERE a = ANY((ARRAY[2, 1])[1:1])"},
		{neither, "SELECT 1 WHERE (a, b) IN ((1, 2), (3, 4))", "SELECT 1 WHERE (a, b) IN ((1, 4), (3, 2))"},
		{neither, "SELECT 1 WHERE a IN (1, 1, 2)", "SELECT 1 WHERE a IN (1, 2, 2)"},
		{neither, "SELECT 1 WHERE (a, b) IN (SELECT c, d FROM t)", "SELECT 1 WHERE (a, b) IN (SELECT d, c FROM t)"},

		// Placeholders.
		{postgres, "SELECT $1 - $2 -- x y", "SELECT $2 - $1 -- y x"},
		{postgres, "SELECT $1 - $1 -- x", "SELECT $1 - $2 -- x x"},
		{neither, "SELECT $1 - $1 -- x", "SELECT $1 - $2 -- x y"},
		{neither, "SELECT $1 - $2 -- x y", "SELECT $2 - $1 -- x y"},
		{neither, "PREPARE p AS SELECT $1 - $2", "PREPARE p AS SELECT $2 - $1"},

		// Writes.
		{both, "UPDATE t SET a = a + 1, b = 2 WHERE c", "UPDATE t SET b = 2, a = a + 1 WHERE c"},
		{both, "INSERT INTO t (a, b) VALUES (1, now()), (3, DEFAULT) RETURNING a, b", "INSERT INTO t (b, a) VALUES (now(), 1), (DEFAULT, 3) RETURNING b, a"},
		{both, "INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 1, c = 2", "INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET c = 2, b = 1"},
		{both, "INSERT t SET a = 1, b = 2 ON DUPLICATE KEY UPDATE a = VALUES(b), b = 3", "INSERT t SET b = 2, a = 1 ON DUPLICATE KEY UPDATE b = 3, a = VALUES(b)"},
		{postgres, "UPDATE t SET a = 1, b = A", "UPDATE t SET b = A, a = 1"},
		{postgres, "INSERT INTO t (a, b) VALUES (1, a)", "INSERT INTO t (b, a) VALUES (a, 1)"},
		{neither, "UPDATE t SET a = 1, a = 2", "UPDATE t SET a = 2, a = 1"},
		{neither, "UPDATE t SET a = 1, b = 2", "UPDATE t SET b = 1, a = 2"},
		{neither, "INSERT INTO t (a, b) VALUES (1, 2)", "INSERT INTO t (b, a) VALUES (1, 2)"},
		{neither, "INSERT INTO t (a) VALUES (1), (2)", "INSERT INTO t (a) VALUES (2), (1)"},
		{neither, "INSERT INTO t (a, b) VALUES (nextval('s'), nextval('s'))", "INSERT INTO t (b, a) VALUES (nextval('s'), nextval('s'))"},
		{neither, "INSERT INTO t (a, b) VALUES (1, 2) UNION SELECT 3, 4", "INSERT INTO t (b, a) VALUES (2, 1) UNION SELECT 3, 4"},
		{neither, "INSERT INTO t (a, b) SELECT c, d FROM u", "INSERT INTO t (a, b) SELECT d, c FROM u"},

		// Columns.
		{both, "WITH x AS (SELECT 1) SELECT DISTINCT a, count(*) FROM t ORDER BY f(a, 1) LIMIT 1", "WITH x AS (SELECT 1) SELECT DISTINCT count(*), a FROM t ORDER BY f(a, 1) LIMIT 1"},
		{neither, "SELECT a, b FROM t ORDER BY c, 1", "SELECT b, a FROM t ORDER BY c, 1"},
		{neither, "SELECT a, b FROM t GROUP BY ROLLUP (1), b", "SELECT b, a FROM t GROUP BY ROLLUP (1), b"},
		{neither, "SELECT DISTINCT ON (1) a, b FROM t", "SELECT DISTINCT ON (1) b, a FROM t"},
		{neither, "SELECT a, b FROM t UNION SELECT c, d", "SELECT b, a FROM t UNION SELECT c, d"},
		{neither, "SELECT a, t.* FROM t", "SELECT t.*, a FROM t"},
		{neither, "SELECT a, b INTO c FROM t", "SELECT b, a INTO c FROM t"},
		{neither, "SELECT 1; SELECT a, b FROM t", "SELECT 1; SELECT b, a FROM t"},
		{neither, "SELECT a FROM t ORDER BY a, b", "SELECT a FROM t ORDER BY b, a"},
	} {
		for _, protocol := range strings.Fields(both) {
			a, b := statement(protocol, c.a), statement(protocol, c.b)
			if want := strings.Contains(c.sameIn, protocol); aligns(a, b) != want || aligns(b, a) != want {
				t.Errorf("in %s, that these are the same should be %v:\n%s\n%s\ntheir keys:\n%s\n%s", protocol, want, c.a, c.b, a.Key, b.Key)
			}
		}
	}
}

func TestAlignedValuesKeepTheirRecordedPaths(t *testing.T) {
	mock := statement("Postgres", "UPDATE t SET a = $1, b = 'old' WHERE id IN ($2, $3, $4) -- 1 known fixed unknown")
	live := statement("Postgres", "update t set b='new', a=$4 where id in ($1,$2,$3) -- fresh mapped fixed 2")
	got, _ := All.Align(mock, live, func(recorded string) string { return strings.Replace(" "+recorded, " known", " mapped", 1)[1:] })
	if want := statement("Postgres", "UPDATE t SET a = $1, b = 'new' WHERE id IN ($2, $3, $4) -- 2 mapped fixed fresh"); !got.Equal(want.Request) {
		t.Errorf("got %s", got)
	}
}

// bulk returns statements with very many values, in two orders.
func bulk(size int) (a, b *call.Call) {
	var up, down, rows, swapped []string
	for i := range size {
		up, down = append(up, fmt.Sprint(i)), append(down, fmt.Sprint(size-1-i))
		rows, swapped = append(rows, fmt.Sprintf("(%d, 'x')", i)), append(swapped, fmt.Sprintf("('x', %d)", i))
	}
	write := func(columns string, rows, ids []string) *call.Call {
		return statement("Postgres", fmt.Sprintf("INSERT INTO t (%s) VALUES %s; DELETE FROM t WHERE a IN (%s) OR b = %s OR %[5]sc%[6]s", columns,
			strings.Join(rows, ", "), strings.Join(ids, ", "), strings.Join(ids, " OR b = "), strings.Repeat("(d AND ", size), strings.Repeat(")", size)))
	}
	return write("a, b", rows, up), write("b, a", swapped, down)
}

func TestBulkStatementsAlignInLinearTime(t *testing.T) {
	start := time.Now()
	if !aligns(bulk(30_000)) {
		t.Error("they differ")
	}
	if took := time.Since(start); took > 30*time.Second {
		t.Errorf("it took %v", took)
	}
}

func BenchmarkAlign(b *testing.B) {
	const query = "SELECT id, total FROM orders WHERE state = 'open' AND total <= $1 ORDER BY id -- "
	mock := statement("Postgres", query+"1")
	for name, live := range map[string]string{"equal": query + "1", "other value": query + "2", "other layout": strings.ToLower(query) + "1"} {
		live := statement("Postgres", live)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				All.Align(mock, live, nil)
			}
		})
	}
	b.Run("new key", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			statement("Postgres", fmt.Sprint("/*", i, "*/", query))
		}
	})
	for _, size := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("bulk ", size), func(b *testing.B) {
			for b.Loop() {
				aligns(bulk(size))
			}
		})
	}
}

// FuzzAlign checks that aligning loses no literal, and makes up none.
func FuzzAlign(f *testing.F) {
	f.Add("SELECT a, CASE WHEN b THEN 1 END FROM t WHERE c IN (1, $1) AND (d OR e = ANY('{1,2}')) ORDER BY 1")
	f.Add("INSERT INTO t (a, b) VALUES (1, ?), ('x', 2) ON DUPLICATE KEY UPDATE a = 1, b = @c RETURNING a; ;(")
	f.Fuzz(func(t *testing.T, sql string) {
		for _, protocol := range []string{"Postgres", "MySQL"} {
			mock, live := keyed(protocol, tree.Obj(tree.Str(sql).As("sql"))), keyed(protocol, tree.Obj(tree.Str(" "+sql).As("sql")))
			All.Kind(mock)
			All.Accesses(mock)
			if !aligns(mock, live) {
				t.Errorf("in %s, a space changes %q", protocol, sql)
			}
		}
	})
}

func TestAlignedRequestsAndReplies(t *testing.T) {
	parse := func(text string) tree.Node {
		n, _ := tree.FromJSON(strings.ReplaceAll(text, "'", `"`))
		return n
	}
	// A want of "" says that the live request must stay different.
	for _, c := range []struct{ protocol, mock, live, reply, want string }{
		{"Postgres", `{'sql': 'SELECT a, b, c FROM t'}`, `{'sql': 'SELECT b, c, a FROM t'}`,
			`{'columns': ['a', 'b', 'c'], 'types': ['int4', 'text', 'bool'], 'origins': '9:1 9:2 9:3', 'rows': [[1, 2, 3]], 'tag': 'SELECT 1'}`,
			`{'columns': ['b', 'c', 'a'], 'types': ['text', 'bool', 'int4'], 'origins': '9:2 9:3 9:1', 'rows': [[2, 3, 1]], 'tag': 'SELECT 1'}`},
		{"Postgres", `{'describe': 'UPDATE t SET a=$1, b=$2, c=$3, d=?', 'from': 'describe'}`, `{'describe': 'UPDATE t SET d = ?, b = $1, c = $2, a = $3', 'from': 'describe'}`,
			`{'params': ['int4', 'text', 'bool']}`, `{'params': ['text', 'bool', 'int4']}`},
		{"MySQL", `{'sql': 'SELECT COUNT(*), a FROM t'}`, `{'sql': 'SELECT a, count( * ) FROM t'}`,
			`{'columns': [{'name': 'COUNT(*)'}, {'name': 'a'}], 'rows': [[1, 2]]}`, `{'columns': [{'name': 'a'}, {'name': 'count( * )'}], 'rows': [[2, 1]]}`},
		{"MySQL", `{'sql': 'INSERT t (a, b) VALUES (?, ?)', 'batch': [[1, 2], [3, 4]]}`, `{'sql': 'INSERT t (b, a) VALUES (?, ?)', 'batch': [[2, 1], [4, 3]]}`, `{}`, `{}`},
		{"MySQL", `{'sql': 'SELECT \'\\\', \'a b\''}`, `{'sql': 'SELECT \'\\\', \'a  b\''}`, `{'status': 512}`, ``},
		{"Redis", `{'command': 'HMGET', 'args': ['h', 'a', 'b', 'c']}`, `{'command': 'HMGET', 'args': ['h', 'b', 'c', 'a']}`, `[1, 2, 3]`, `[2, 3, 1]`},
		{"Redis", `{'command': 'HMGET', 'args': ['h', 'a', 'b']}`, `{'command': 'HMGET', 'args': ['a', 'h', 'b']}`, `[]`, ``},
		{"Redis", `{'command': 'SUNION', 'args': ['a', 'b']}`, `{'command': 'SUNION', 'args': ['b', 'a']}`, `[1, 2]`, `[1, 2]`},
		{"Redis", `{'command': 'SDIFF', 'args': ['a', 'b']}`, `{'command': 'SDIFF', 'args': ['b', 'a']}`, `[]`, ``},
		{"Redis", `{'command': 'EXEC', 'queued': [{'command': 'MGET', 'args': ['a', 'b']}]}`, `{'command': 'EXEC', 'queued': [{'command': 'MGET', 'args': ['b', 'a']}]}`, `[[1, 2]]`, `[[2, 1]]`},
		{"Mongo", `{'find': 'c', 'filter': {'$or': [{'a': {'$in': [1, {'$oid': 'f'}]}}]}}`, `{'find': 'c', 'filter': {'$or': [{'a': {'$in': [{'$oid': 'f'}, 1]}}]}}`, `{}`, `{}`},
		{"Mongo", `{'delete': 'c', 'deletes': [{'q': {'a': {'$nin': [1, 2]}}}]}`, `{'delete': 'c', 'deletes': [{'q': {'a': {'$nin': [2, 1]}}}]}`, `{}`, `{}`},
		{"Mongo", `{'find': 'c', 'filter': {'$expr': {'$in': ['$a', '$b']}}}`, `{'find': 'c', 'filter': {'$expr': {'$in': ['$b', '$a']}}}`, `{}`, ``},
		{"Mongo", `{'aggregate': 'c', 'pipeline': [{'$set': {'q': {'$in': ['$a', '$b']}}}]}`, `{'aggregate': 'c', 'pipeline': [{'$set': {'q': {'$in': ['$b', '$a']}}}]}`, `{}`, ``},
	} {
		request := func(text string) *call.Call {
			n := parse(strings.ReplaceAll(text, `\'`, `\u0027`))
			if !n.Exists() {
				t.Fatalf("%s is no JSON", text)
			}
			return keyed(c.protocol, n)
		}
		mock := request(c.mock)
		mock.Reply = parse(c.reply)
		aligned, arrange := All.Align(mock, request(c.live), nil)
		got := mock.Reply
		if arrange != nil {
			got = arrange(got)
		}
		if aligned.Equal(mock.Request) != (c.want != "") || c.want != "" && !got.Equal(parse(c.want)) {
			t.Errorf("%s became %s, with the reply %s", c.live, aligned, got)
		}
	}
}
