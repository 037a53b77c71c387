package postgres

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/testenv"
)

func TestAConnectionOutlivesAReplyToAnotherStatement(t *testing.T) {
	app := func(url string, see func(...any)) {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		conn := must(pgx.Connect(ctx, url))
		defer conn.Close(ctx)
		for _, sql := range []string{"SELECT abs(2) AS a, lower('x') AS b", "SELECT lower('Next')"} {
			rows, _ := conn.Query(ctx, sql)
			values, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
			see(values, err != nil)
		}
	}
	recording, _ := recordApp(t, testenv.Postgres(t), app)
	first := slices.IndexFunc(recording.calls, func(c call.Call) bool { return c.Role == call.Owned })
	for reply, want := range map[string]string{
		`{"columns": ["c", "b", "a"], "types": ["bool", "text", "text"], "rows": [["t", "y", "z"]], "tag": "SELECT 1"}`: "[[<nil> y]] false",
		`{"rows": [["1"]], "tag": "SELECT 1"}`:                  "[[<nil> <nil>]] false",
		`{"tag": "UPDATE 1"}`:                                   "[] false",
		`{"suspended": true}`:                                   "[] true",
		`{"copy": {}, "rows": ["1\n"], "tag": "COPY 1"}`:        "[] true",
		`{"results": [{"tag": "UPDATE 1"}, {"tag": "COMMIT"}]}`: "[] true",
	} {
		recording.calls[first].Reply, _ = tree.FromJSON(reply)
		if left, got := replayApp(t, recording, app); got != want+"\n[[next]] false\n" || len(left.misses) > 0 {
			t.Errorf("given %s, the app saw\n%s%s", reply, got, strings.Join(left.misses, "\n"))
		}
	}
}
