package testenv

import (
	"strconv"
	"testing"
)

// Memcached starts an empty memcached, which has no login.
func Memcached(t testing.TB) *Server {
	t.Helper()
	program := Program(t, "memcached", "memcached")
	s := newServer(t)
	s.start(t, s.Listening, program, "-l", "127.0.0.1", "-p", strconv.Itoa(s.Port), "-t", "1")
	return s
}
