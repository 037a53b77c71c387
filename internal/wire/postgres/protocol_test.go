package postgres

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	pg "github.com/jackc/pgx/v5/pgproto3"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/testenv"
)

// step is what an app sends before it reads, up to a message of the given type, if any.
type step struct {
	until string
	send  []pg.FrontendMessage
}

func until(kind string, send ...[]pg.FrontendMessage) step { return step{kind, slices.Concat(send...)} }
func batch(send ...[]pg.FrontendMessage) step {
	return until("ReadyForQuery", append(send, msgs(&pg.Sync{}))...)
}
func simple(sql string) step                               { return until("ReadyForQuery", msgs(&pg.Query{String: sql})) }
func msgs(send ...pg.FrontendMessage) []pg.FrontendMessage { return send }

func prepare(name, sql string) []pg.FrontendMessage {
	return msgs(&pg.Parse{Name: name, Query: sql}, &pg.Describe{ObjectType: 'S', Name: name})
}

func extended(sql string, params ...string) []pg.FrontendMessage {
	bind := &pg.Bind{}
	for _, param := range params {
		bind.Parameters = append(bind.Parameters, []byte(param))
	}
	return msgs(&pg.Parse{Query: sql}, bind, &pg.Describe{ObjectType: 'P'}, &pg.Execute{})
}

// speak is an app that sees each of the server's messages.
func speak(steps ...step) app {
	return func(url string, see func(...any)) {
		conn := must(must(pgconn.Connect(context.Background(), url)).Hijack())
		defer conn.Conn.Close()
		conn.Conn.SetDeadline(time.Now().Add(10 * time.Second))
		for _, s := range steps {
			for _, m := range s.send {
				conn.Frontend.Send(m)
			}
			conn.Frontend.Flush()
			for shown := ""; s.until != "" && !strings.Contains(shown, `"Type":"`+s.until); {
				m, err := conn.Frontend.Receive()
				if err != nil {
					see(err)
					return
				}
				if report, ok := m.(*pg.ErrorResponse); ok && report.Code == "25P02" {
					report.Line, report.Routine = 0, "" // one such refusal stands for all
				}
				shown = string(must(json.Marshal(m)))
				// A replay may fail a statement a step later, which no driver shows.
				if !strings.Contains(shown, "eComplete") && !strings.Contains(shown, "BindComplete") {
					see(strings.ReplaceAll(shown, testenv.Password, sensitive.Masked))
				}
			}
		}
	}
}

func TestMessagesComeBackTheSame(t *testing.T) {
	server := testenv.Postgres(t)
	table := simple("CREATE TEMP TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED, s text)")
	copyIn := func(end pg.FrontendMessage, rows string) step {
		return until("ReadyForQuery", msgs(&pg.CopyData{Data: []byte(rows[:1])}, &pg.CopyData{Data: []byte(rows[1:])}, end))
	}
	startCopy := until("CopyInResponse", msgs(&pg.Query{String: "COPY t FROM STDIN"}))
	fetch := msgs(&pg.Execute{Portal: "p", MaxRows: 2}, &pg.Flush{})
	for name, tc := range map[string]struct {
		steps []step
		calls int
		seen  string
	}{
		"several statements": {[]step{simple("SELECT 2, NULL, ''; SELECT; SELECT 1/0; SELECT 3")}, 1, "22012"},
		"pings":              {[]step{simple(";"), simple("-- ping"), batch(extended("")), simple("SELECT 1"), batch(extended("select 1"))}, 0, "EmptyQuery"},
		"error in a batch":   {[]step{batch(extended("SELECT $1::int", "1"), extended("SELECT 1/$1", "0"), extended("SELECT 3")), batch(extended("SELECT 4"))}, 3, "22012"},
		"error at parse":     {[]step{batch(prepare("a", "SELEC")), batch(extended("SELEC $1", "x"), extended("SELECT 5"))}, 2, "42601"},
		"error at bind":      {[]step{batch(extended("SELECT $1::int", "x"))}, 1, "22P02"},
		"error after rows":   {[]step{batch(extended("SELECT 6/(3-n) FROM generate_series(1,5) n"))}, 1, "DataRow"},
		"error at commit":    {[]step{table, batch(extended("INSERT INTO t VALUES (1), (1)")), simple("INSERT INTO t VALUES (1), (1)"), simple("BEGIN"), simple("INSERT INTO t VALUES (1), (1)"), simple("COMMIT")}, 5, "23505"},
		"only prepared":      {[]step{batch(prepare("a", "SELECT $1::uuid, relname FROM pg_class")), batch(msgs(&pg.Close{ObjectType: 'S', Name: "a"})), simple("DEALLOCATE ALL")}, 0, "2950"},
		"failed transaction": {[]step{simple("BEGIN"), simple("SAVEPOINT a"), simple("SELECT 1/0"), simple("SELECT 2"), batch(prepare("", "SELECT 3")), batch(extended("SELECT 4")), simple("ROLLBACK TO a"), simple("SELECT 5"), simple("COMMIT")}, 5, `"TxStatus":"E"`},
		"notices":            {[]step{simple("DO $$BEGIN RAISE NOTICE 'hello'; END$$"), simple("SET TIME ZONE 'Asia/Tokyo'"), batch(extended("SET TIME ZONE 'UTC'"))}, 1, "Tokyo"},
		"limited rows": {[]step{
			until("RowDescription", msgs(&pg.Parse{Query: "SELECT generate_series(1,5)"}, &pg.Bind{DestinationPortal: "p"}, &pg.Describe{ObjectType: 'P', Name: "p"}, &pg.Flush{})),
			until("PortalSuspended", fetch), until("PortalSuspended", fetch), until("CommandComplete", fetch), batch()}, 3, "Suspended"},
		"described, never fetched": {[]step{batch(extended("SELECT $1::int", "1")[:3])}, 0, "RowDescription"},
		"cursor":                   {[]step{simple("BEGIN"), simple("DECLARE p CURSOR FOR SELECT generate_series(1,3)"), batch(msgs(&pg.Describe{ObjectType: 'P', Name: "p"})), batch(fetch), simple("FETCH 1 FROM p"), simple("CLOSE p; COMMIT")}, 4, "FETCH 1"},
		"copy": {[]step{table, startCopy, copyIn(&pg.CopyDone{}, "1\ta\n2\tb\n"), startCopy, copyIn(&pg.CopyFail{Message: "no"}, "3\tc\n"), startCopy, copyIn(&pg.CopyDone{}, "x\ty\n"),
			simple("COPY missing FROM STDIN"), simple("COPY t TO STDOUT"), batch(extended("COPY t TO STDOUT (FORMAT binary)")), simple("SELECT * FROM t")}, 8, "COPY 2"},
		"extended copy":    {[]step{table, until("CopyInResponse", extended("COPY t FROM STDIN"), msgs(&pg.Sync{})), batch(msgs(&pg.CopyData{Data: []byte("1\ta\n")}, &pg.CopyDone{}))}, 2, "COPY 1"},
		"function call":    {[]step{until("ReadyForQuery", msgs(&pg.FunctionCall{Function: 2311, ArgFormatCodes: []uint16{1}, Arguments: [][]byte{[]byte("md5 of this")}, ResultFormatCode: 1})), until("ReadyForQuery", msgs(&pg.FunctionCall{Function: 1}))}, 2, "FunctionCallResponse"},
		"app hangs up":     {[]step{simple("BEGIN"), simple("END"), until("", extended("BEGIN"), extended("SELECT pg_sleep(1)"), extended("SELECT 2"), msgs(&pg.Sync{}))}, 2, ""},
		"server hangs up":  {[]step{simple("SELECT pg_terminate_backend(pg_backend_pid())")}, 1, "57P01"},
		"changing look-up": {[]step{simple("SELECT count(*) FROM pg_type"), simple("CREATE TYPE mood AS ENUM ()"), simple("SELECT count(*) FROM pg_type")}, 2, "CREATE TYPE"},
		"role":             {[]step{simple("CREATE ROLE r PASSWORD '" + testenv.Password + "'"), simple("ALTER ROLE r PASSWORD '" + testenv.Password + "' oops"), simple("DO $$BEGIN CREATE ROLE r PASSWORD '" + testenv.Password + "'; END$$")}, 3, "CREATE ROLE"},
	} {
		t.Run(name, func(t *testing.T) {
			recording, seen := keep(t, server, speak(tc.steps...), speak(tc.steps...))
			if calls := recording.requests(call.Owned); len(calls) != tc.calls || !strings.Contains(seen, tc.seen) {
				t.Errorf("want %d calls and %s, got\n%s\n%s", tc.calls, tc.seen, strings.Join(calls, "\n"), seen)
			}
		})
	}
}

func TestChangesAreOneUnansweredCall(t *testing.T) {
	server := testenv.Postgres(t)
	work := simple("SELECT 2")
	for name, tc := range map[string]struct {
		recorded, replayed []step
		miss               string
	}{
		"parameter":      {[]step{batch(extended("SELECT $1::int", "1"))}, []step{batch(extended("SELECT $1::int", "2"))}, `["2"]`},
		"new at prepare": {nil, []step{batch(prepare("a", "SELECT now()"))}, "SELECT now()"},
		"once more":      {[]step{work}, []step{work, work}, "SELECT 2"},
		"setting":        {[]step{simple("SET statement_timeout = 500")}, []step{simple("SET statement_timeout = 600")}, "600"},
		"dropped SET":    {[]step{simple("SET search_path = a"), work}, []step{work}, "SELECT 2"},
		"dropped BEGIN":  {[]step{simple("BEGIN"), work}, []step{work}, "SELECT 2"},
		"isolation":      {[]step{simple("BEGIN"), simple("END"), simple("BEGIN ISOLATION LEVEL SERIALIZABLE"), work}, []step{simple("BEGIN"), work, simple("ROLLBACK")}, "SELECT 2"},
		"rollback":       {[]step{simple("BEGIN"), work, simple("COMMIT")}, []step{simple("BEGIN"), work, simple("ROLLBACK")}, "ROLLBACK"},
		"tenant":         {[]step{simple("SET app.tenant = 1")}, []step{simple("SET app.tenant = 1"), simple("SET app.tenant = 1")}, "tenant"},
	} {
		recording, _ := recordApp(t, server, speak(tc.recorded...))
		if left, seen := replayApp(t, recording, speak(tc.replayed...)); len(left.misses) != 1 || !strings.Contains(left.misses[0], tc.miss) || !strings.Contains(seen, "XX000") {
			t.Errorf("%s: unanswered are %q, and the app saw\n%s", name, left.misses, seen)
		}
	}
}

func TestHousekeepingMayDiffer(t *testing.T) {
	server := testenv.Postgres(t)
	quiet := func(run app) app { return func(url string, _ func(...any)) { run(url, func(...any) {}) } }
	setUp := []step{simple("SHOW search_path"), simple("SET search_path = a"), simple("SHOW search_path"), simple("SHOW server_version"), simple("SELECT version()"), simple("SELECT oid FROM pg_type WHERE typname = 'hstore'")}
	named := func(name string) []step {
		return []step{simple("BEGIN /* " + name + " */"), simple("SAVEPOINT " + name), simple(`DECLARE "` + name + `" CURSOR FOR SELECT 2`), simple(`FETCH ALL FROM "` + name + `"`), simple("RELEASE " + name), simple("COMMIT")}
	}
	recorded := speak(slices.Concat([]step{simple("DISCARD ALL")}, setUp, named("s1"), []step{batch(extended("SELECT $1::text", "x"))})...)
	replayed := speak(slices.Concat(setUp, []step{simple("SELECT 1"), simple(";"), simple("DISCARD ALL")}, setUp, named("s2"), []step{
		batch(prepare("a", "SELECT $1::text")), batch(msgs(&pg.Bind{PreparedStatement: "a", Parameters: [][]byte{[]byte("x")}}, &pg.Execute{})), simple("DEALLOCATE a")})...)
	keep(t, server, quiet(recorded), quiet(replayed))
}

func TestWhatCannotBeRecordedStillWorks(t *testing.T) {
	recording, seen := recordApp(t, testenv.Postgres(t), speak(
		until("CopyInResponse", msgs(&pg.Query{String: "CREATE TABLE t (n int); COPY t FROM STDIN"})),
		until("ReadyForQuery", msgs(&pg.CopyData{Data: []byte("7\n")}, &pg.CopyDone{})), simple("SELECT n * 6 FROM t")))
	if !strings.Contains(seen, `"42"`) || len(recording.requests(call.Lost)) == 0 {
		t.Errorf("the losses are %q, and the app saw\n%s", recording.requests(call.Lost), seen)
	}
}
