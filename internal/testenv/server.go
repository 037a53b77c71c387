// Package testenv starts real servers for tests, on free loopback ports and never as root.
//
// A new kind of server is one file and an entry in [Starters]: find its program with [Program], get a port and a folder from
// newServer, and call start. See postgres.go.
package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The login of every server that has one.
const (
	User     = "app"
	Password = "pw-7Hq2xKd93mZr"
	Database = "app"
)

const startTimeout = time.Minute

// A Server is a running server. It ends with the test, or with the test's process.
type Server struct {
	Port   int
	URL    string // with the login, as drivers take it
	Dir    string // the server's own files; any user may enter it
	Socket string // its Unix socket, if it has one
	Cert   string // its self-signed PEM certificate, if it speaks TLS

	stopSignal syscall.Signal
	process    *os.Process
	exited     chan struct{}
}

// Starters holds every kind of server under the name that scenarios use for it.
var Starters = map[string]func(testing.TB) *Server{
	"mariadb": MariaDB, "memcached": Memcached, "mongo": Mongo, "mysql": MySQL, "postgres": Postgres, "redis": Redis,
}

// Addr returns the server's host:port.
func (s *Server) Addr() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(s.Port)) }

// Stop ends the server and waits until it has gone. Its port stays reserved until the test ends.
func (s *Server) Stop() {
	s.process.Signal(s.stopSignal)
	<-s.exited
}

// Log returns what the server has printed so far.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.logFile())
	return string(log)
}

func (s *Server) logFile() string { return filepath.Join(s.Dir, "server.log") }

func newServer(t testing.TB) *Server {
	return &Server{Port: FreePort(t), Dir: TempDir(t), stopSignal: syscall.SIGKILL}
}

// start runs the program in s.Dir and returns once ready reports true.
func (s *Server) start(t testing.TB, ready func() bool, program string, args ...string) {
	t.Helper()
	s.startCommand(t, ready, Command(program, args...))
}

func (s *Server) startCommand(t testing.TB, ready func() bool, cmd *exec.Cmd) {
	t.Helper()
	log, err := os.Create(s.logFile())
	check(t, err)
	defer log.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, log, log
	s.exited, err = Start(cmd)
	check(t, err)
	s.process = cmd.Process
	t.Cleanup(s.Stop)

	for deadline := time.After(startTimeout); !ready(); {
		select {
		case <-s.exited:
			t.Fatalf("%s exited at start:\n%s", cmd, s.Log())
		case <-deadline:
			t.Fatalf("%s was not ready after %v:\n%s", cmd, startTimeout, s.Log())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// logged is the readiness of a server that announces it.
func (s *Server) logged(text string) func() bool {
	return func() bool { return strings.Contains(s.Log(), text) }
}

// Listening reports whether the server's port accepts connections: enough readiness for most servers.
func (s *Server) Listening() bool {
	conn, err := net.Dial("tcp", s.Addr())
	if err != nil {
		return false
	}
	conn.Close()
	return true
}

// Start starts cmd so that it is killed when this process dies. The channel closes when it has exited.
func Start(cmd *exec.Cmd) (chan struct{}, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	dieWithParent(cmd.SysProcAttr)
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The kernel sends Pdeathsig when the starting thread ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- cmd.Start()
		cmd.Wait()
	}()
	return exited, <-started
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
