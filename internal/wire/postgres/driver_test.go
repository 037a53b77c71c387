package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"provenflow/internal/model/call"
	"provenflow/internal/testenv"
)

var background = context.Background()

// connected is an app with one pgx connection.
func connected(options string, use func(conn *pgx.Conn, see func(...any))) app {
	return func(url string, see func(...any)) {
		conn, err := pgx.Connect(background, url+options)
		if err != nil {
			see(err)
			return
		}
		use(conn, see)
		conn.Close(background)
		<-conn.PgConn().CleanupDone()
	}
}

var sampleValues = []string{
	"true", `'\x00ff'::bytea`, "'a'::name", "(-32768)::int2", "9007199254740993", "26::oid", `'é"'::text`, `'{"a": 1.0}'::json`, `'{"a": 1e2}'::jsonb`,
	"0.1::float4", "1e15::float8", "'-0'::float8", "'NaN'::float8", "'-Infinity'::float4", "0::numeric", "-0.00001200", "123456789.5", "1e20", "'NaN'::numeric", "'Infinity'::numeric",
	"date '2024-02-29'", "date '0044-03-15 BC'", "date 'infinity'", "time '24:00'", "timetz '01:02:03.4+05:30'", "timestamp '1969-12-31 23:59:59.999999'", "timestamptz '12024-01-01 00:00+02'",
	"inet '::1/64'", "interval '0'", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", "inet '10.0.0.1'", "cidr '10.0.0.0/8'", "macaddr '08:00:2b:01:02:03'",
	"B'101'", "point(1.5, 2)", "box '(1,1),(0,0)'", "int4range(1, 5)", "numrange(1.5, NULL)", "'empty'::daterange",
	"ARRAY[[1, NULL], [3, 4]]", `ARRAY['', 'NULL', 'a "b", \']`, "'{}'::uuid[]", "ARRAY[timestamptz '2024-01-01']", "NULL::int", "'x'::char(3)",
}

// A driver may change formats after some uses of a statement, so each must serve for the other.
func TestValuesReplayInEitherFormat(t *testing.T) {
	server := testenv.Postgres(t)
	read := func(format int16) app {
		return connected("", func(conn *pgx.Conn, see func(...any)) {
			for _, value := range sampleValues {
				result := conn.PgConn().ExecParams(background, "SELECT "+value, nil, nil, nil, []int16{format}).Read()
				see(value, fmt.Sprintf("%q", result.Rows), result.Err)
			}
		})
	}
	inText, text := recordApp(t, server, read(0))
	inBinary, binary := recordApp(t, server, read(1))
	_, textFromBinary := replayApp(t, inBinary, read(0))
	_, binaryFromText := replayApp(t, inText, read(1))
	got := strings.Split(textFromBinary+binaryFromText, "\n")
	for i, want := range strings.Split(text+binary, "\n") {
		if i >= len(got) || got[i] != want || strings.Contains(want, "ERROR") {
			t.Errorf("got  %s\nwant %s", got[min(i, len(got)-1)], want)
		}
	}
}

func TestPgxInEachMode(t *testing.T) {
	server := testenv.Postgres(t)
	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"} {
		run := connected("&max_protocol_version=3.2&default_query_exec_mode="+mode, func(conn *pgx.Conn, see func(...any)) {
			see(conn.Exec(background, "CREATE TEMP TABLE t (n int PRIMARY KEY, s text, at timestamptz)"))
			see(conn.CopyFrom(background, pgx.Identifier{"t"}, []string{"n", "s", "at"}, pgx.CopyFromSlice(10_000, func(i int) ([]any, error) {
				return []any{i, "it's", time.Unix(1.7e9, 0)}, nil
			})))
			var batch pgx.Batch
			for _, n := range []int{-1, 0, -2} {
				batch.Queue("INSERT INTO t VALUES ($1)", n)
			}
			see(conn.SendBatch(background, &batch).Close())
			see(conn.Exec(background, "SELECT missing FROM t WHERE n = $1", 1))
			rows, _ := conn.Query(background, "SELECT *, ROW(n, s), '[2:2]={1}'::int[] FROM t WHERE n >= $1 ORDER BY n", 0)
			see(pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() }))
		})
		if _, seen := keep(t, server, run, run); !strings.Contains(seen, "23505") || !strings.Contains(seen, "[9999 it's") {
			t.Errorf("%s saw %.1000s", mode, seen)
		}
	}
}

// The order of two calls is checked only if the recording shows that the app awaited the first.
func TestAnAwaitedCallEndsBeforeTheNextBegins(t *testing.T) {
	recording := &fakeBook{slow: true}
	recordInto(t, recording, testenv.Postgres(t), connected("", func(conn *pgx.Conn, _ func(...any)) {
		for i := range 10 {
			must(conn.Exec(background, fmt.Sprint("SELECT 2 + ", i)))
		}
	}))
	calls := slices.DeleteFunc(recording.calls, func(c call.Call) bool { return c.Role != call.Owned })
	for i, next := range calls[1:10] {
		if end := calls[i].At.Add(calls[i].Took); calls[i].Took == 0 || end.After(next.At) {
			t.Errorf("call %d took %v, and ended %v after the next began", i, calls[i].Took, end.Sub(next.At))
		}
	}
}

func TestLoadingTypesIsNoCall(t *testing.T) {
	recording, seen := recordApp(t, testenv.Postgres(t), connected("", func(conn *pgx.Conn, see func(...any)) {
		must(conn.Exec(background, "CREATE TYPE pair AS (a int, b text)"))
		see(must(conn.LoadType(background, "pair")).Name, len(must(conn.LoadTypes(background, []string{"pair"}))) > 0)
	}))
	if calls := recording.requests(call.Owned); len(calls) != 1 || seen != "pair true\n" {
		t.Errorf("saw %s, with the calls %q", seen, calls)
	}
}

func TestWaitingAndRefusals(t *testing.T) {
	server := testenv.Postgres(t)
	sleep := func(conn *pgx.Conn, see func(...any)) {
		soon, cancel := context.WithTimeout(background, 200*time.Millisecond)
		defer cancel()
		_, err := conn.Exec(soon, "SELECT pg_sleep($1)", 60)
		see("timed out:", errors.Is(err, context.DeadlineExceeded), pgconn.Timeout(err))
		var refusal *pgconn.PgError
		if errors.As(err, &refusal) {
			see(refusal.Code)
			see(conn.Exec(background, "SELECT 2"))
		}
	}
	for want, run := range map[string]app{
		"timed out: true": connected("", sleep),
		"57014\nSELECT 1": func(url string, see func(...any)) {
			config := must(pgx.ParseConfig(url))
			config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
				return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: 10 * time.Second}
			}
			conn := must(pgx.ConnectConfig(background, config))
			defer conn.Close(background)
			sleep(conn, see)
		},
		"3D000": connected("&dbname=missing", nil),
		"News hello": connected("", func(conn *pgx.Conn, see func(...any)) {
			see(conn.Exec(background, `LISTEN "News"`))
			see(conn.Exec(background, `NOTIFY "News", 'hello'`))
			news := must(conn.WaitForNotification(background))
			see(news.Channel, news.Payload)
		}),
	} {
		if recording, seen := keep(t, server, run, run); !strings.Contains(seen, want) || len(recording.requests(call.Owned)) == 0 {
			t.Errorf("want %q and a call, saw %s", want, seen)
		}
	}
}

// BenchmarkQuery gives the cost of recording and replaying beside that of the server itself.
func BenchmarkQuery(b *testing.B) {
	server := testenv.Postgres(b)
	for _, rows := range []int{1, 1000, 10_000} {
		query := func(times int) app {
			return connected("", func(conn *pgx.Conn, _ func(...any)) {
				for range times {
					must(conn.Exec(background, "SELECT n, md5(n::text), now() FROM generate_series(1, $1::int) n", rows))
				}
			})
		}
		b.Run(fmt.Sprint(rows, "/direct"), func(b *testing.B) { query(b.N)(server.URL+"?sslmode=disable", b.Error) })
		b.Run(fmt.Sprint(rows, "/record"), func(b *testing.B) { recordApp(b, server, query(b.N)) })
		b.Run(fmt.Sprint(rows, "/replay"), func(b *testing.B) {
			recording, _ := recordApp(b, server, query(1))
			recording.endless = true
			b.ResetTimer()
			replayApp(b, recording, query(b.N))
		})
	}
}
