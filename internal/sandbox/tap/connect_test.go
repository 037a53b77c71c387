//go:build linux && (amd64 || arm64)

package tap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestEveryRuntimeReachesTheMock(t *testing.T) {
	needIsolation(t)
	need(t, "node", "java", python)
	dir := sourceFiles(t, "app.js", `
const c = require("net").connect(5432, "192.0.2.7")
c.on("data", d => { console.log(c.remoteAddress + ":" + c.remotePort, String(d).trim()); c.destroy() })`,
		"App.java", `class App { public static void main(String[] a) throws Exception {
  var c = java.nio.channels.SocketChannel.open(new java.net.InetSocketAddress("192.0.2.7", 5432)).socket();
  System.out.println(c.getInetAddress().getHostAddress() + ":" + c.getPort() + " " + new java.util.Scanner(c.getInputStream()).nextLine());
}}`, "app.py", `import socket
c = socket.create_connection(("192.0.2.7", 5432))
print("%s:%d" % c.getpeername(), c.makefile().readline().strip())`)
	for _, command := range []string{"$SELF app dial tcp 192.0.2.7:5432", "node app.js", "java App.java", python + " app.py"} {
		launch(t, Config{Command: command, Dir: dir, Replay: true}).expect("192.0.2.7:5432 mock of 192.0.2.7:5432")
	}
}

func TestAddressForms(t *testing.T) {
	needIsolation(t)
	inBothModes(t, func(t *testing.T, config Config) {
		r := launchPython(t, config, `
def show(family, to, v6only=0, source=None):
    s = socket(family)
    if v6only: s.setsockopt(IPPROTO_IPV6, IPV6_V6ONLY, 1)
    if source: s.bind(source)
    s.connect(to); peer = s.getpeername()
    print(line(s), peer[:2] if family != AF_UNIX else peer)
show(AF_INET6, ("2001:db8::1", 80))
show(AF_INET6, ("2001:db8::1", 81), v6only=1)
show(AF_INET6, ("2001:db8::1", 82), v6only=1, source=("::", 0))
show(AF_INET6, ("::ffff:192.0.2.1", 83))
show(AF_INET6, ("::1", 84), source=("::1", 0))
show(AF_INET, ("192.0.2.1", 85), source=("127.0.0.9", 0))
show(AF_UNIX, "/no/such/.s.PGSQL.5432")
show(AF_UNIX, "\0abstract")
os.chdir("/usr"); show(AF_UNIX, "db.sock")`)
		r.expect(
			"mock of [2001:db8::1]:80 ('2001:db8::1', 80)",
			"mock of [2001:db8::1]:81 ('2001:db8::1', 81)",
			"mock of [2001:db8::1]:82 ('2001:db8::1', 82)",
			"mock of 192.0.2.1:83 ('::ffff:192.0.2.1', 83)",
			"mock of [::1]:84 ('::1', 84)",
			"mock of 192.0.2.1:85 ('192.0.2.1', 85)",
			"mock of /no/such/.s.PGSQL.5432 /no/such/.s.PGSQL.5432",
			`mock of @abstract b'\x00abstract'`,
			"mock of /usr/db.sock /usr/db.sock",
		)
	})
}

func relay(_ Addr, dial dialer) (func(net.Conn), error) {
	server, err := dial(context.Background())
	if err != nil {
		return nil, err
	}
	return func(app net.Conn) {
		defer app.Close()
		defer server.Close()
		go io.Copy(server, app)
		io.Copy(app, server)
	}, nil
}

func serveLine(t *testing.T, network, address, line string) string {
	l := must(net.Listen(network, address))
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			fmt.Fprintln(conn, line)
			conn.Close()
		}
	}()
	return l.Addr().String()
}

func TestDialReachesTheRealDestination(t *testing.T) {
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": filepath.Join(t.TempDir(), "s")} {
		address = serveLine(t, network, address, "real")
		r := launch(t, Config{Command: "$SELF app dial " + network + " " + address, Network: &world{connect: relay}})
		r.expect(address + " real")
		equal(t, r.seen.sorted(), []string{address})
	}
}

func TestConnectFailsAsDecided(t *testing.T) {
	closed := freePort()
	r := launchPython(t, Config{Network: &world{connect: func(to Addr, dial dialer) (func(net.Conn), error) {
		switch to.IP.Port() {
		case uint16(closed + 1):
			return nil, fmt.Errorf("recorded: %w", unix.EHOSTUNREACH)
		case uint16(closed + 2):
			return nil, errors.New("no errno")
		}
		return relay(to, dial)
	}}}, fmt.Sprintf(`
for port in range(%d, %[1]d + 3): print(outcome(socket().connect, ("127.0.0.1", port)))
print(outcome(socket(AF_UNIX).connect, "/no/such/socket"))`, closed))
	r.expect("ECONNREFUSED", "EHOSTUNREACH", "ECONNREFUSED", "ENOENT")
}

func TestSlowConnectHoldsUpNothing(t *testing.T) {
	needIsolation(t)
	release := make(chan struct{})
	r := launchPython(t, Config{Network: &world{connect: func(to Addr, _ dialer) (func(net.Conn), error) {
		if to.IP.Port() < 3 {
			<-release
		}
		if to.IP.Port() == 2 {
			return nil, unix.ECONNREFUSED
		}
		return greeter(to.String()), nil
	}}}, `
slow = [socket(), socket()]
for port, s in enumerate(slow, 1): s.setblocking(False); print(outcome(s.connect, ("192.0.2.1", port)))
print(select.select([], slow, [], 0.05)[1], outcome(slow[0].connect, ("192.0.2.1", 1)))
print(line(create_connection(("192.0.2.1", 3))))
for s in slow: select.select([], [s], []); s.setblocking(True)
print(line(slow[0]), slow[0].getpeername(), errno.errorcode[slow[1].getsockopt(SOL_SOCKET, SO_ERROR)])`)
	r.expect("EINPROGRESS", "EINPROGRESS", "[] EALREADY", "192.0.2.1:3")
	close(release)
	r.expect("192.0.2.1:1 ('192.0.2.1', 1) ECONNREFUSED")
}

func TestParallelConnectsKeepTheirDestinations(t *testing.T) {
	needIsolation(t)
	launchPython(t, Config{Replay: true}, `
from concurrent.futures import ThreadPoolExecutor
def right(port): return line(create_connection(("192.0.2.1", port), 60)) == f"mock of 192.0.2.1:{port}"
print(sum(ThreadPoolExecutor(16).map(right, range(1000, 1300))))`).expect("300")
}

// Before Linux 5.19 each signal restarts the call that we are answering.
func TestSignalsRepeatNoConnect(t *testing.T) {
	var decisions atomic.Int32
	r := launchPython(t, Config{Replay: true, Network: &world{connect: func(Addr, dialer) (func(net.Conn), error) {
		decisions.Add(1)
		time.Sleep(10 * time.Millisecond)
		return greeter("hello"), nil
	}}}, fmt.Sprintf(`
signal.signal(signal.SIGALRM, lambda *_: 0); signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
def call(family, to): s = socket(family); s.connect(to); return line(s)
print({call(*to) for to in [(AF_INET, ("127.0.0.1", %d)), (AF_UNIX, "/no/such/socket")] * 10})
for _ in range(20): server(("127.0.0.1", %d)).close()
signal.setitimer(signal.ITIMER_REAL, 0); print("done")`, freePort(), freePort()))
	r.expect("{'hello'}", "done")
	equal(t, decisions.Load(), 20)
}

func TestProxyServesOnlyRedirectedSockets(t *testing.T) {
	r := launchPython(t, Config{}, fmt.Sprintf(`
for _ in range(2): print(line(create_connection(("127.0.0.1", %d)))); pause()`, freePort()))
	first := r.line()
	resume := r.paused()
	r.redirector.mu.Lock()
	stranger := must(net.Dial("tcp", r.redirector.ports[loopback4].Addr().String()))
	r.redirector.mu.Unlock()
	resume()
	r.expect(first)
	equal(t, firstLine(stranger), "EOF")
}

func TestNoWayAroundConnect(t *testing.T) {
	r := launchPython(t, Config{Replay: true}, fmt.Sprintf(`
import ctypes
libc, to = ctypes.CDLL(None, use_errno=True), ("127.0.0.1", %d)
print(outcome(socket().sendto, b"x", MSG_FASTOPEN, to), outcome(socket().sendmsg, [b"x"], [], MSG_FASTOPEN, to))
print(libc.syscall(425, 1, ctypes.create_string_buffer(120)), errno.errorcode[ctypes.get_errno()]) # io_uring_setup
print(outcome(socket, AF_PACKET, SOCK_RAW), outcome(socket, AF_INET, SOCK_STREAM, IPPROTO_SCTP))
libc.prctl(4, 0) # PR_SET_DUMPABLE
s = socket(); s.setsockopt(IPPROTO_TCP, 30, 1); s.connect(to); print(line(s)[:7]) # TCP_FASTOPEN_CONNECT
libc.syscall(0x40000000 | 39) # getpid, of the x32 ABI
print("done")`, freePort()))
	r.expect("ENOTSUP ENOTSUP", "-1 ENOSYS", "EAFNOSUPPORT EPROTONOSUPPORT", "mock of", "done")
	if denied := fmt.Sprint(r.Notes().Denied); !strings.Contains(denied, "32-bit") {
		t.Errorf("got notes %s", denied)
	}
}

func TestMachineServicesAreNoDependencies(t *testing.T) {
	for path, want := range map[string]string{
		"/var/run/nscd/socket":                    "fails",
		"/run/systemd/resolve/io.systemd.Resolve": "fails",
		"/var/run/dbus/system_bus_socket":         "fails",
		"/var/lib/sss/pipes/nss":                  "fails",
		"/dev/log":                                "passes",
		"/run/systemd/journal/stdout":             "passes",
		"/run/user/1000/bus":                      "passes",
		"/var/run/postgresql/.s.PGSQL.5432":       "dependency",
		"/dev/logger":                             "dependency",
	} {
		got := "dependency"
		if isUnder(path, nameServices) {
			got = "fails"
		} else if isSystemService(path) {
			got = "passes"
		}
		equal(t, path+" "+got, path+" "+want)
	}
}

func FuzzDecodeAddr(f *testing.F) {
	f.Add([]byte("\x02\x00\x00\x50\x7f\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Add([]byte("\x0a\x00\x00\x50\x00\x00\x00\x00\xfe\x80" + strings.Repeat("\x01", 18)))
	f.Add([]byte("\x01\x00/tmp/s\x00"))
	f.Add([]byte("\x01\x00\x00name"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if len(raw) < 2 {
			return
		}
		if addr, err := decodeAddr(raw); err == nil && addr != (Addr{}) {
			s := &socket{family: int(raw[0])}
			equal(t, must(decodeAddr(s.encode(addr))), addr)
		}
	})
}
