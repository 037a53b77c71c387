//go:build linux && (amd64 || arm64)

package tap

import (
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// launchWorkers starts three workers that take one request at a time. Each answers with its id,
// after it has done what the path says, and may then go on before it comes for the next.
func launchWorkers(t *testing.T) *run {
	r := launchPython(t, Config{Replay: true}, `
s = server(("", 8080)); s.setblocking(False)
def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end: pass
def ask(busily):
    c = create_connection(("127.0.0.1", 8080)); c.sendall(b"GET / HTTP/1.0\r\n\r\n")
    while busily and not select.select([c], [], [], 0)[0]: pass
    return c.makefile().read().split()[-1]
for i in range(3):
    if os.fork() == 0: break
else: signal.pause()
os.write(1, b"ready\n")
while True:
    select.select([s], [], [])
    try: c, _ = s.accept()
    except BlockingIOError: continue
    path = c.recv(999).split()[1]
    answer = ask(path == b"/self/busily") if path.startswith(b"/self") else os.getpid()
    c.sendall(f"HTTP/1.0 200 OK\r\n\r\n{answer}".encode()); c.close()
    if path == b"/work": spin(0.3)
    if path == b"/sleep": time.sleep(600)`)
	r.expect("ready", "ready", "ready")
	return r
}

// expectWorker sends requests, and checks that one worker takes them all.
func (r *run) expectWorker(want string, requests int) {
	r.t.Helper()
	for i := range requests {
		if got := r.get(8080, "/"); got != want {
			r.t.Fatalf("request %d went to worker %s, and not to %s", i, got, want)
		}
	}
}

func TestOneWorkerTakesEveryConnection(t *testing.T) {
	r := launchWorkers(t)
	first := r.get(8080, "/")
	r.expectWorker(first, 100)
	r.get(8080, "/work")
	r.expectWorker(first, 5)
}

func TestAnotherWorkerTakesOverForGood(t *testing.T) {
	for _, cause := range []string{"/sleep", "/self", "/self/busily", "killed"} {
		t.Run(cause, func(t *testing.T) {
			r := launchWorkers(t)
			first, start := r.get(8080, "/"), time.Now()
			if cause == "killed" {
				check(unix.Kill(must(strconv.Atoi(first)), unix.SIGKILL))
				r.settle()
			} else {
				r.get(8080, cause)
			}
			second := r.get(8080, "/")
			if took := time.Since(start); second == first || took >= workingLimit {
				t.Errorf("after %v, worker %s has followed %s", took, second, first)
			}
			r.expectWorker(second, 20)
		})
	}
}

func TestSelfCallsUseTheSameTwoWorkers(t *testing.T) {
	r := launchWorkers(t)
	pair := []string{r.get(8080, "/"), r.get(8080, "/self")}
	for i := range 10 {
		equal(t, r.get(8080, "/self"), pair[i%2])
	}
}

func TestServersKeepToOneWorkerFromTheStart(t *testing.T) {
	preforkServers(t, func(t *testing.T, r *run) {
		first := r.get(8080, "/")
		for range 20 { // the others boot meanwhile
			r.expectWorker(first, 5)
			time.Sleep(30 * time.Millisecond)
		}
	})
}
