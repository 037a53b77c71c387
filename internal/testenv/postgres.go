package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Postgres starts an empty PostgreSQL whose superuser is [User]. Every login is SCRAM and TLS is on offer.
// The URL names no sslmode. To use the Unix socket, give the server's Dir as the host.
func Postgres(t testing.TB) *Server { return PostgresWith(t) }

// PostgresWith is [Postgres] with further settings, each name=value as in postgresql.conf.
func PostgresWith(t testing.TB, settings ...string) *Server {
	t.Helper()
	postgres := Program(t, "postgres", "postgresql", "/usr/lib/postgresql/*/bin")
	s := newServer(t)
	s.URL = fmt.Sprintf("postgres://%s:%s@%s/%s", User, Password, s.Addr(), Database)
	s.Socket = filepath.Join(s.Dir, fmt.Sprintf(".s.PGSQL.%d", s.Port))
	s.stopSignal = syscall.SIGQUIT // immediate, yet it ends the backends first
	var key string
	s.Cert, key = Certificate(t, s.Dir)
	data := s.dataDir(t, postgres, func(dir string) { initPostgres(t, postgres, dir) })

	args := []string{"-D", data, "-p", strconv.Itoa(s.Port), "-k", s.Dir, "-h", "localhost"}
	for _, setting := range append([]string{
		"ssl=on", "ssl_cert_file=" + s.Cert, "ssl_key_file=" + key,
		"fsync=off", "autovacuum=off", "jit=off", "shared_buffers=16MB", "dynamic_shared_memory_type=mmap", "timezone=UTC",
	}, settings...) {
		args = append(args, "-c", setting)
	}
	s.start(t, s.logged("ready to accept connections"), postgres, args...)
	return s
}

func initPostgres(t testing.TB, postgres, dir string) {
	passwordFile := dir + ".password"
	check(t, os.WriteFile(passwordFile, []byte(Password), 0o644))
	run(t, filepath.Join(filepath.Dir(postgres), "initdb"), "-D", dir, "-U", User, "--pwfile", passwordFile,
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--wal-segsize=1", "--no-sync")

	rename := Command(postgres, "--single", "-F", "-D", dir, "-c", "exit_on_error=on", "template1")
	rename.Stdin = strings.NewReader("ALTER DATABASE postgres RENAME TO " + Database + "\n")
	if out, err := rename.CombinedOutput(); err != nil {
		t.Fatalf("naming the database: %v\n%s", err, out)
	}
}
