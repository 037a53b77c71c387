package sqltext

import "testing"

func TestDiff(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"SELECT id FROM people", "SELECT id, name FROM users", "SELECT id{+, name+} FROM [-people-] {+users+}"},
		{"SELECT a\n  FROM t WHERE b < $1", "select a from t where b <= $1", "select a from t where b <{+=+} $1"},
	} {
		if got := Postgres.Diff(c.before, c.after); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestOnlyAWriteNeedsNoRealReply(t *testing.T) {
	for sql, want := range map[string]bool{
		"CREATE INDEX i ON t (a); DROP TABLE u":            true,
		"UPDATE t SET a = 1":                               true,
		"INSERT INTO t VALUES (1) RETURNING id":            true,
		"SELECT a FROM t":                                  false,
		"SELECT a FROM t FOR UPDATE":                       false,
		"WITH d AS (DELETE FROM t RETURNING a) SELECT 1":   false,
		"DELETE FROM t RETURNING a; UPDATE u SET b = null": false,
	} {
		if _, known := Postgres.Returns(sql); known != want {
			t.Errorf("%s: got %v", sql, known)
		}
	}
}
