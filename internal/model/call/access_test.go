package call

import (
	"strings"
	"testing"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

func TestASelectReadsEveryTableThatItNames(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT (SELECT max(n) FROM a) FROM b":                   "a b",
		"SELECT * FROM a JOIN s.b ON true WHERE n IN (SELECT 1)": "a b",
		"WITH a AS (SELECT * FROM b) SELECT * FROM a, unnest(x)": "b",
		"SELECT a IS DISTINCT FROM b FROM generate_series(1, 2)": "",
	} {
		var tables []string
		for _, a := range sqlAccesses(&sqltext.Postgres, tree.Obj(tree.Str(sql).As("sql"))) {
			tables = append(tables, a.Subject)
		}
		if got := strings.Join(tables, " "); got != want {
			t.Errorf("%s reads %q, want %q", sql, got, want)
		}
	}
}
