package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// MySQL starts an empty MySQL. [User] logs in with caching_sha2_password, in full the first time, and TLS is on offer.
func MySQL(t testing.TB) *Server {
	t.Helper()
	// Debian's mysqld is MariaDB, so PATH is no use.
	mysqld := Program(t, filepath.Join(strings.Replace(CondaBin, "*", "mysql-server", 1), "mysqld"), "mysql-server")
	small := []string{"--no-defaults", "--innodb-redo-log-capacity=16M", "--innodb-doublewrite=off", "--innodb-flush-method=nosync", "--skip-log-bin"}
	return startMySQL(t, mysqld, append(small, "--mysqlx=off", "--performance-schema=off"), func(dir string) {
		run(t, mysqld, append(small, "--initialize-insecure", "--auto-generate-certs=off", "--datadir="+dir)...)
	})
}

// MariaDB starts an empty MariaDB. [User] logs in with mysql_native_password, and TLS is on offer.
func MariaDB(t testing.TB) *Server {
	t.Helper()
	mariadbd := Program(t, "mariadbd", "mariadb-server", "/usr/sbin")
	small := []string{"--no-defaults", "--innodb-log-file-size=16M"}
	return startMySQL(t, mariadbd, append(small, "--character-set-server=utf8mb4"), func(dir string) {
		run(t, Program(t, "mariadb-install-db", "mariadb-server"), append(small, "--skip-test-db", "--datadir="+dir)...)
	})
}

func startMySQL(t testing.TB, program string, args []string, create func(dir string)) *Server {
	t.Helper()
	s := newServer(t)
	s.URL = fmt.Sprintf("mysql://%s:%s@%s/%s", User, Password, s.Addr(), Database)
	s.Socket = filepath.Join(s.Dir, "mysql.sock")
	var key string
	s.Cert, key = Certificate(t, s.Dir)
	setUp := filepath.Join(s.Dir, "set-up.sql")
	check(t, os.WriteFile(setUp, fmt.Appendf(nil, "CREATE DATABASE %s;\nCREATE USER %s IDENTIFIED BY '%s';\nGRANT ALL ON *.* TO %[2]s WITH GRANT OPTION;\n", Database, User, Password), 0o644))
	s.start(t, s.logged("ready for connections"), program, append(args,
		"--datadir="+s.dataDir(t, program, create), "--tmpdir="+s.Dir, "--init-file="+setUp, "--ssl-cert="+s.Cert, "--ssl-key="+key,
		"--bind-address=127.0.0.1", "--port="+strconv.Itoa(s.Port), "--socket="+s.Socket, "--skip-name-resolve", "--default-time-zone=+00:00",
		"--innodb-buffer-pool-size=64M", "--innodb-flush-log-at-trx-commit=0", "--innodb-use-native-aio=off", "--local-infile=on", "--max-allowed-packet=64M")...)
	return s
}
