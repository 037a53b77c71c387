package testenv

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestPostgres(t *testing.T) {
	s := Postgres(t)
	for _, test := range []struct{ name, url, wantErr string }{
		{"plain", s.URL + "?sslmode=disable", ""},
		{"verified TLS", s.URL + "?sslmode=verify-full&sslrootcert=" + s.Cert, ""},
		{"Unix socket", fmt.Sprintf("host=%s port=%d user=%s password=%s dbname=%s", s.Dir, s.Port, User, Password, Database), ""},
		{"wrong password", strings.Replace(s.URL, Password, "wrong", 1), "password authentication failed"},
	} {
		conn, err := pgconn.Connect(t.Context(), test.url)
		if err == nil {
			conn.Close(t.Context())
		}
		if (err == nil) != (test.wantErr == "") || !strings.Contains(fmt.Sprint(err), test.wantErr) {
			t.Errorf("%s: got error %v, want %q", test.name, err, test.wantErr)
		}
	}
	s.Stop()
	if s.Listening() {
		t.Error("the port is still open after Stop")
	}
}
