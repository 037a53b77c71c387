package testenv

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
)

// Redis starts an empty Redis that asks for [Password].
func Redis(t testing.TB) *Server {
	t.Helper()
	program := Program(t, "redis-server", "redis-server")
	s := newServer(t)
	s.URL = fmt.Sprintf("redis://:%s@%s", Password, s.Addr())
	s.Socket = filepath.Join(s.Dir, "redis.sock")
	s.start(t, s.Listening, program, "--port", strconv.Itoa(s.Port), "--bind", "127.0.0.1", "--requirepass", Password,
		"--save", "", "--unixsocket", s.Socket, "--unixsocketperm", "777")
	return s
}
