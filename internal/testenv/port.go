package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// FreePort reserves a TCP port until the test ends, against all other tests on this machine.
// It is below the range from which the kernel hands out ports, so no stray socket takes it either.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 1000 {
		port := 12000 + rand.IntN(15000)
		claim, err := net.Listen("unix", fmt.Sprintf("@provenflow-test-port-%d", port))
		if err != nil {
			continue
		}
		t.Cleanup(func() { claim.Close() })
		if probe, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			probe.Close()
			return port
		}
	}
	t.Fatal("found no free port")
	return 0
}
