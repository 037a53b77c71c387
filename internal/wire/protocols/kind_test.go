package protocols

import (
	"strings"
	"testing"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// summary is a call's kind, and then its subjects, with a ! on each that it writes. * stands for everything.
func summary(c *call.Call) string {
	words := []string{[]string{"effect", "read", "fetch"}[All.Kind(c)]}
	accesses := All.Accesses(c)
	if accesses == nil {
		words = append(words, "*")
	}
	for _, a := range accesses {
		if a.Writes {
			a.Subject += "!"
		}
		words = append(words, a.Subject)
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func TestKindsAndSubjectsOfStatements(t *testing.T) {
	for protocol, cases := range map[string]map[string]string{
		"Postgres": {
			"SELECT count(*), lower(a)::numeric(3) FROM t x, u AS y, (v JOIN w USING (id)) WHERE a IN (1, 2) ORDER BY a, b": "read t u v w",
			"SELECT extract(day FROM at), a @> b FROM t JOIN u ON f = g, (SELECT a, b FROM v) s, w":                         "read t u v w",
			"WITH x(a) AS (SELECT 1 FROM t) SELECT * FROM x, generate_series(1, 2) g(n)":                                    "read t",
			"SELECT pg_catalog.format_type(a, b), t.update FROM pg_attribute t":                                             "read pg_attribute",
			"SELECT DISTINCT ON (a) charge(a) FROM t":                                                                       "effect *",
			"SELECT mine.lower(a) FROM t":                           "effect *",
			"SELECT * FROM t, charge(1)":                            "effect *",
			"SELECT nextval('s')":                                   "effect *",
			"SELECT a FROM t FOR NO KEY UPDATE":                     "effect t",
			"SELECT a INTO u FROM t":                                "effect *",
			"WITH x AS (DELETE FROM t RETURNING a) SELECT a FROM x": "effect t!",
			"SELECT a FROM t; DELETE FROM u":                        "effect t u!",
			"DELETE FROM u; DROP TABLE t":                           "effect *",
			"TRUNCATE t CASCADE":                                    "effect *",
			"EXPLAIN DELETE FROM t":                                 "read *",
			"EXPLAIN (ANALYZE) DELETE FROM t":                       "effect *",
			"FETCH 1 FROM c":                                        "effect *",
			"BEGIN":                                                 "effect",
			"COMMIT":                                                "effect",
			"":                                                      "effect *",
		},
		"MySQL": {
			"SELECT SQL_CALC_FOUND_ROWS a, @@sql_mode FROM t USE INDEX (i, j), u LIMIT 1, 2": "read t u",
			"SHOW FULL COLUMNS FROM t":                    "read *",
			"DESCRIBE t":                                  "read *",
			"SELECT FOUND_ROWS()":                         "effect *",
			"SELECT @@identity":                           "effect *",
			"SELECT @n := a FROM t":                       "effect t",
			"SELECT NEXT VALUE FOR s":                     "effect *",
			"SELECT a FROM t LOCK IN SHARE MODE":          "effect t",
			"SELECT a FROM t /*! FOR UPDATE */":           "effect t",
			"UPDATE t x, u y JOIN v ON a = b SET y.a = 1": "effect t! u! v!",
			"DELETE x FROM t JOIN u x ON a = b WHERE c IN (SELECT c FROM v)": "effect t! u!",
		},
	} {
		for sql, want := range cases {
			if got := summary(&call.Call{Protocol: protocol, Request: tree.Obj(tree.Str(sql).As("sql"))}); got != want {
				t.Errorf("%s is %q, want %q", sql, got, want)
			}
		}
	}
}

func TestKindsAndSubjects(t *testing.T) {
	for _, c := range []struct{ protocol, request, reply, want string }{
		{"Postgres", `{"sql": "SELECT a FROM t", "limit": 1, "fetched": 1}`, `{}`, "effect t"},
		{"MySQL", `{"sql": "SELECT a FROM t", "fetch": 1}`, `{}`, "effect t"},
		{"Http", `{"method": "HEAD"}`, `{}`, "fetch *"},
		{"Http2", `{"method": "POST"}`, `{}`, "effect *"},
		{"Redis", `{"command": "MGET", "args": ["a", "b"]}`, `{}`, "read a b"},
		{"Redis", `{"command": "KEYS", "args": ["a*"]}`, `{}`, "read *"},
		{"Redis", `{"command": "EVAL", "args": ["1", "a"]}`, `{}`, "effect *"},
		{"Redis", `{"command": "BLPOP", "args": ["a", "b", "0"]}`, `{}`, "effect a! b!"},
		{"Redis", `{"command": "XREAD", "args": ["block", "0", "STREAMS", "a", "$"]}`, `{}`, "effect *"},
		{"Redis", `{"command": "EXEC", "queued": [{"command": "GET", "args": ["a"]}, {"command": "TTL", "args": ["b"]}]}`, `{}`, "read a b"},
		{"Redis", `{"command": "EXEC", "queued": [{"command": "GET", "args": ["a"]}, {"command": "INCR", "args": ["b"]}]}`, `{}`, "effect a b!"},
		{"Redis", `{"command": "EXEC", "queued": [{"command": "GET", "args": ["a"]}, {"command": "FLUSHDB"}]}`, `{}`, "effect *"},
		{"Mongo", `{"find": "a"}`, `{"cursor": {"id": {"$numberLong": 0}}}`, "read a"},
		{"Mongo", `{"find": "a"}`, `{"cursor": {"id": 73000000000}}`, "effect a"},
		{"Mongo", `{"aggregate": "a", "pipeline": [{"$facet": {"x": [{"$lookup": {"from": "b"}}]}}, {"$unionWith": "c"}]}`, `{}`, "read a b c"},
		{"Mongo", `{"aggregate": "a", "pipeline": [{"$out": "b"}]}`, `{}`, "effect *"},
		{"Mongo", `{"findAndModify": "a"}`, `{}`, "effect a!"},
		{"Mongo", `{"commitTransaction": 1}`, `{}`, "effect"},
		{"Mongo", `{"drop": "a"}`, `{}`, "effect *"},
	} {
		request, _ := tree.FromJSON(c.request)
		reply, _ := tree.FromJSON(c.reply)
		if got := summary(&call.Call{Protocol: c.protocol, Request: request, Reply: reply}); got != c.want {
			t.Errorf("%s is %q, want %q", c.request, got, c.want)
		}
	}
}
