//go:build linux && (amd64 || arm64)

package tap

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
)

func TestReplaysShareAPortThatNobodyServes(t *testing.T) {
	port := freePort()
	config := Config{Command: fmt.Sprint("$SELF app serve :", port), Replay: true}
	for _, r := range []*run{launch(t, config), launch(t, config)} {
		equal(t, r.listening(), listening{port, nil})
		equal(t, r.greeting(port), fmt.Sprintf("[::]:%d 127.0.0.1:%[1]d", port))
	}
	equal(t, isRefused(fmt.Sprint("127.0.0.1:", port)), true)
}

func TestFrontServesEachAddressFromListenToStop(t *testing.T) {
	port := freePort()
	v4, v6 := fmt.Sprint("127.0.0.1:", port), fmt.Sprint("[::1]:", port)
	r := launchPython(t, Config{}, fmt.Sprintf(`
s = socket(); s.bind(("0.0.0.0", %d)); print(s.getsockname()); pause(); s.listen()
s6 = server(("::", %[1]d), AF_INET6, (IPPROTO_IPV6, IPV6_V6ONLY)); print(s6.getsockname()[:2]); pause()`, port))
	r.expect(fmt.Sprintf("('0.0.0.0', %d)", port))
	resume := r.paused()
	equal(t, isRefused(v4), true)
	resume()
	r.expect(fmt.Sprintf("('::', %d)", port))
	front := r.listening().front
	for _, address := range []string{v4, v6} {
		defer must(net.Dial("tcp", address)).Close()
		equal(t, must(front.Accept()).LocalAddr().String(), address)
	}
	r.Stop(time.Second)
	equal(t, len(r.ports), 0)
	equal(t, isRefused(v4) && isRefused(v6), true)
}

func TestProbeThenListen(t *testing.T) {
	inBothModes(t, func(t *testing.T, config Config) {
		port := freePort()
		r := launchPython(t, config, fmt.Sprintf(`
s = socket(); s.bind(("", %d)); s.close()
s = server(("127.0.0.1", %[1]d)); select.select([s], [], []); s.close()
greet(server(("::", %[1]d), AF_INET6), "first"); print("closed"); time.sleep(0.02)
greet(server(("::", %[1]d), AF_INET6), "reloaded")`, port))
		r.listening()
		equal(t, r.greeting(port), "first")
		r.expect("closed")
		equal(t, r.greeting(port), "reloaded")
		equal(t, len(r.ports), 0)
		equal(t, r.Notes(), Notes{})
	})
}

func TestDialGivesUp(t *testing.T) {
	port := freePort()
	r := launchPython(t, Config{Replay: true}, fmt.Sprintf(`server(("", %d)).close(); pause()`, port))
	resume := r.paused()
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	fails := func(ctx context.Context, port int, want string) {
		if _, err := r.Dial(ctx, port); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	fails(t.Context(), port+1, "has not listened")
	fails(brief, port, "no longer listens")
	fails(brief, port, "no longer listens") // the time may be up in the middle of an attempt
	resume()
	fails(t.Context(), port, "has ended")
}

func TestWorkersShareAPortOnlyIfTheyAsk(t *testing.T) {
	inBothModes(t, func(t *testing.T, config Config) {
		port := freePort()
		r := launchPython(t, config, fmt.Sprintf(`
for worker in range(2):
    s = server(("", %d), AF_INET, (SOL_SOCKET, SO_REUSEPORT))
    if os.fork() == 0:
        while True: greet(s, worker)
    s.close()
print(outcome(socket().bind, ("", %[1]d)))`, port))
		r.expect("EADDRINUSE")
		var workers set
		for range 50 {
			workers.add(r.greeting(port))
		}
		equal(t, workers.sorted(), []string{"0", "1"})
	})
}

func TestPortThatWeCannotServe(t *testing.T) {
	taken := serveLine(t, "tcp", "127.0.0.1:0", "")
	script := fmt.Sprintf(`print(outcome(server, ("127.0.0.1", %s)))`, strings.TrimPrefix(taken, "127.0.0.1:"))
	r := launchPython(t, Config{}, script)
	r.expect("EADDRINUSE")
	equal(t, r.Notes(), Notes{Busy: []string{taken}})
	launchPython(t, Config{Replay: true}, script).expect("ok")

	needIsolation(t)
	script = `print(outcome(server, ("127.0.0.1", 22)))`
	r = launchPython(t, Config{}, script)
	r.expect("EACCES")
	if denied := fmt.Sprint(r.Notes().Denied); !strings.Contains(denied, "127.0.0.1:22, a port kept for root") {
		t.Errorf("got notes %s", denied)
	}
	launchPython(t, Config{Replay: true}, script).expect("ok")
}

func TestOwnListenersStayLive(t *testing.T) {
	inBothModes(t, func(t *testing.T, config Config) {
		port := freePort()
		r := launchPython(t, config, fmt.Sprintf(`
def call(s, family, to):
    c = socket(family); c.connect(to); greet(s, "own"); print(line(c), family == AF_UNIX or c.getpeername() == to)
call(server(("::", %d), AF_INET6), AF_INET, ("127.0.0.1", %[1]d))
any = server(("", 0)); call(any, AF_INET, ("127.0.0.1", any.getsockname()[1]))
os.symlink(".", "link"); call(server("own.sock", AF_UNIX), AF_UNIX, "link/own.sock")`, port))
		r.expect("own True", "own True", "own True")
		equal(t, r.seen.sorted(), nil)
		equal(t, len(r.Notes().Live), 3)
		equal(t, r.listening().port, port)
		equal(t, len(r.ports), 0)
	})
}

func TestClientBindIsNoListener(t *testing.T) {
	inBothModes(t, func(t *testing.T, config Config) {
		from, to := freePort(), freePort()
		r := launchPython(t, config, fmt.Sprintf(`
s = socket(); s.bind(("127.0.0.1", %d)); s.connect(("127.0.0.1", %d)); print(s.getsockname()[1], line(s))`, from, to))
		r.expect(fmt.Sprintf("%d mock of 127.0.0.1:%d", from, to))
		equal(t, len(r.ports), 0)
	})
}

func TestServersOfEveryRuntime(t *testing.T) {
	need(t, "node", "java")
	dir := sourceFiles(t, "app.js", `
const cluster = require("cluster")
if (cluster.isPrimary) cluster.fork()
else require("net").createServer(c => c.end(c.localPort + "\n")).listen(process.env.PORT)`,
		"App.java", `class App { public static void main(String[] a) throws Exception {
  var c = new java.net.ServerSocket(Integer.parseInt(System.getenv("PORT"))).accept();
  c.getOutputStream().write((c.getLocalPort() + "\n").getBytes());
}}`)
	for _, command := range []string{"node app.js", "java App.java"} {
		port := freePort()
		r := launch(t, Config{Command: command, Dir: dir, Env: []string{fmt.Sprint("PORT=", port)}, Replay: true})
		equal(t, r.greeting(r.listening().port), fmt.Sprint(port))
	}
}
