package sqltext

import (
	"strings"
	"testing"
)

func TestRewriting(t *testing.T) {
	mask := func(d Dialect) func(string) string {
		return func(sql string) string { return d.MaskPasswords(sql, "*") }
	}
	for _, tc := range []struct {
		change    func(string) string
		sql, want string
	}{
		{Postgres.Shape, "SELECT  a1, $1,\n'it''s', E'\\'', $q$;'$q$, -1.5e-3 /* a /* b */ c */ FROM \"t 1\"; -- end", `SELECT a1, $1, ?, ?, ?, -? FROM "t 1"`},
		{Postgres.Shape, `SELECT '\', a # 1`, "SELECT ?, a # ?"},
		{MySQL.Shape, "SELECT \"a\\\"\", `b`, 1--1 # end", "SELECT ?, `b`, ?--?"},
		{Postgres.WithoutComments, "/* id=7 */ SELECT/**/'--' /*+ hint */ -- end", "SELECT '--' /*+ hint */"},
		{Postgres.Label, strings.Repeat("é", 100), strings.Repeat("é", 60) + "…"},
		{mask(Postgres), "alter role a login password 'p' valid until 'x'", "alter role a login password '*' valid until 'x'"},
		{mask(Postgres), "DO $$BEGIN IF x THEN CREATE USER a PASSWORD 'p'; END IF; END$$", "DO $$BEGIN IF x THEN CREATE USER a PASSWORD '*'; END IF; END$$"},
		{mask(Postgres), "CREATE ROLE a; UPDATE users SET password = 'p'", "CREATE ROLE a; UPDATE users SET password = 'p'"},
		{mask(MySQL), "CREATE USER 'a' IDENTIFIED BY 'p'; SET PASSWORD = 'q'", "CREATE USER 'a' IDENTIFIED BY '*'; SET PASSWORD = '*'"},
	} {
		if got := tc.change(tc.sql); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.sql, got, tc.want)
		}
	}
}

// FuzzTokens checks that the tokens of any text make up that text.
func FuzzTokens(f *testing.F) {
	f.Add("DO $a$ CREATE ROLE x PASSWORD E'\\")
	f.Add("SELECT 1e+, .5, `a``, $1 /*! /* ;")
	f.Fuzz(func(t *testing.T, sql string) {
		for _, d := range []Dialect{Postgres, MySQL} {
			var whole strings.Builder
			for token := range d.Tokens(sql) {
				_ = token.Name()
				whole.WriteString(token.Text)
			}
			if whole.String() != sql {
				t.Errorf("%q became %q", sql, whole.String())
			}
			d.Label(d.MaskPasswords(d.WithoutComments(sql), "*"))
		}
	})
}
