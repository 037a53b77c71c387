package postgres

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"provenflow/internal/model/tree"
)

func TestPlumbingIsNarrow(t *testing.T) {
	for want, statements := range map[bool][]string{
		true: {
			"", "SELECT 1+1 AS result", "select pg_catalog.version()", "SELECT current_schema(), current_user", "show transaction isolation level",
			"SELECT current_setting('server_version_num')::int", "SET client_min_messages TO warning; SET TIME ZONE INTERVAL '+00:00' HOUR TO MINUTE;",
			"SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED", "SELECT set_config('TimeZone', $1, false)", "SET hnsw.ef_search = 100",
			"SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL;", "select $1::text::regtype::oid", "select attname from pg_attribute where attrelid=$1",
			"DISCARD ALL", "BEGIN READ ONLY", "ROLLBACK",
			"SELECT t.oid, typarray FROM pg_type t JOIN pg_namespace ns ON typnamespace = ns.oid WHERE typname IN ('hstore', 'b') ORDER BY 1, 2",
			"WITH RECURSIVE r AS (SELECT a FROM pg_range), s(a, b) AS MATERIALIZED (TABLE r) SELECT typname, a FROM pg_catalog.pg_type t, r, s",
		},
		false: {
			"SELECT 2", "SELECT $1::int", "SELECT 'a'", "SELECT now()", "SELECT 1 FROM orders", "SELECT 1; DELETE FROM orders", "SELECT version(), charge()",
			"SET LOCAL statement_timeout = 5", "SET TRANSACTION READ ONLY", "SET CONSTRAINTS ALL DEFERRED", "SET app.tenant = 1", "RESET app.tenant", "SHOW app.tenant",
			"SELECT set_config('app.tenant', $1, false)", "SELECT set_config('role', $1, true)", "SELECT set_config($1, $2, false)", "SELECT current_setting('app.tenant')",
			"SELECT * FROM pg_type JOIN orders ON true", "SELECT * FROM pg_type, orders", "SELECT * INTO copy FROM pg_type", "SELECT * FROM pg_class", "COMMIT PREPARED 'a'", "SET",
		},
	} {
		for _, sql := range statements {
			if newSession(opening{}).isPlumbing(parseQuery(sql)) != want {
				t.Errorf("%q: plumbing is %v", sql, !want)
			}
		}
	}
}

func TestCallsCarryWhatPlumbingChanged(t *testing.T) {
	for _, tc := range []struct{ opening, statements, want string }{
		{"user|u|application_name|a|TimeZone|Asia/Tokyo", "BEGIN|COMMIT|DO a", `{"sql": "DO a"}`},
		{"options|-c search_path=shop --lock-timeout=5", "SET lock_timeout = 9|RESET ALL|DO a", `{"sql": "DO a", "session": {"lock_timeout": "5", "search_path": "shop"}}`},
		{"", "SET ROLE clerk|RESET ALL|DO a|DISCARD ALL|DO b", `{"sql": "DO a", "session": {"role": "clerk"}}{"sql": "DO b"}`},
		{"", "START TRANSACTION READ ONLY|DO a|END", `{"sql": "DO a", "transaction": "read only"}{"sql": "END", "transaction": "read only"}`},
		{"", `BEGIN|SAVEPOINT "s140_x1"; SAVEPOINT y|ROLLBACK TO SAVEPOINT s140_x1`,
			`{"sql": "SAVEPOINT savepoint_1; SAVEPOINT savepoint_2", "transaction": true}{"sql": "ROLLBACK TO SAVEPOINT savepoint_1", "transaction": true}`},
		{"", "DECLARE x7 CURSOR WITH HOLD FOR TABLE t|BEGIN|COMMIT|CLOSE x7", `{"sql": "DECLARE cursor_1 CURSOR WITH HOLD FOR TABLE t"}{"sql": "CLOSE cursor_1"}`},
	} {
		s, got := newSession(opening{body: []byte(strings.ReplaceAll(tc.opening, "|", "\x00"))}), ""
		for sql := range strings.SplitSeq(tc.statements, "|") {
			p := simplePortal(sql)
			if !s.isPlumbing(p.Query) {
				got += s.request(p).String()
			}
			s.advance(p, make([]tree.Node, len(p.Commands)))
		}
		if got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.statements, got, tc.want)
		}
	}
}

func TestASavepointCostsTheSameLateInATransaction(t *testing.T) {
	s := newSession(opening{})
	allocatedBy := func(statements ...string) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for _, sql := range statements {
			p := simplePortal(sql)
			s.request(p)
			s.advance(p, make([]tree.Node, 1))
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	var statements []string
	for i := range 5000 {
		statements = append(statements, fmt.Sprint("SAVEPOINT s", i), fmt.Sprint("RELEASE SAVEPOINT s", i))
	}
	allocatedBy("BEGIN")
	if early, late := allocatedBy(statements[:5000]...), allocatedBy(statements[5000:]...); late > early*3/2 {
		t.Errorf("the first half took %d bytes, and the second %d", early, late)
	}
}
