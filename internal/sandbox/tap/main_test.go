//go:build linux && (amd64 || arm64)

package tap

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	python   = "/usr/bin/python3"
	longWait = 90 * time.Second
)

func TestMain(m *testing.M) {
	Main()
	if len(os.Args) > 2 && os.Args[1] == "app" {
		goApps[os.Args[2]](os.Args[3:])
		return
	}
	flag.Parse()
	if os.Geteuid() == 0 && flag.Lookup("test.fuzz").Value.String() == "" {
		os.Exit(rerunIsolated())
	}
	os.Exit(m.Run())
}

// rerunIsolated runs the tests as nobody, in a network namespace that has only loopback.
func rerunIsolated() int {
	const nobody = 65534
	home := must(os.MkdirTemp("", "tap"))
	defer os.RemoveAll(home)
	binary := filepath.Join(home, "tap.test")
	check(os.WriteFile(binary, must(os.ReadFile("/proc/self/exe")), 0o755))
	check(os.Chown(home, nobody, nobody))
	args := slices.DeleteFunc(os.Args[1:], func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile") })
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = home, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "HOME="+home, "TMPDIR="+home, "GOTMPDIR="+home)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	runtime.LockOSThread()
	if unix.Unshare(unix.CLONE_NEWNET) == nil {
		up := must(unix.NewIfreq("lo"))
		up.SetUint16(unix.IFF_UP)
		check(unix.IoctlIfreq(must(newSocket(loopback4, unix.SOCK_DGRAM)).fd, unix.SIOCSIFFLAGS, up))
		// There, tests may serve DNS, while port 22 is still kept for root.
		check(os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("53"), 0))
		cmd.Env = append(cmd.Env, "TAP_TEST_ISOLATED=1")
	}
	if err := cmd.Run(); err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("this test needs", what)
	}
	t.Skip("this test needs", what)
}

func need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			lacking(t, program)
		}
	}
}

// needIsolation guards the tests that would reach other hosts if the tap failed.
func needIsolation(t testing.TB) {
	t.Helper()
	if os.Getenv("TAP_TEST_ISOLATED") == "" {
		lacking(t, "a network namespace, which it makes when run as root")
	}
}

// world is a Network that by default greets each connection with its destination.
type world struct {
	connect func(Addr, dialer) (func(net.Conn), error)
	resolve func([]byte, func(context.Context, []byte) ([]byte, error)) []byte
	ports   chan listening
	seen    set
}

type listening struct {
	port  int
	front net.Listener
}

func (w *world) Connect(to Addr, dial dialer) (func(net.Conn), error) {
	w.seen.add(to.String())
	if w.connect != nil {
		return w.connect(to, dial)
	}
	return greeter("mock of " + to.String()), nil
}

func greeter(line string) func(net.Conn) {
	return func(conn net.Conn) {
		defer conn.Close()
		fmt.Fprintln(conn, line)
		io.Copy(io.Discard, conn)
	}
}

func (w *world) Resolve(query []byte, ask func(context.Context, []byte) ([]byte, error)) []byte {
	if w.resolve != nil {
		return w.resolve(query, ask)
	}
	return answerDNS(query)
}

func (w *world) Listening(port int, front net.Listener) { w.ports <- listening{port, front} }

// run is an app under test.
type run struct {
	*App
	*world
	t     testing.TB
	lines chan string
}

// files writes name and content pairs into a new folder.
func sourceFiles(t testing.TB, pairs ...string) string {
	dir := t.TempDir()
	for pair := range slices.Chunk(pairs, 2) {
		check(os.WriteFile(filepath.Join(dir, pair[0]), []byte(pair[1]), 0o644))
	}
	return dir
}

func launch(t testing.TB, config Config) *run {
	t.Helper()
	r := &run{t: t, world: &world{}, lines: make(chan string, 1000)}
	if config.Network != nil {
		r.world = config.Network.(*world)
	}
	r.ports = make(chan listening, 16)
	output, writer := io.Pipe()
	config.Network, config.Output = r.world, writer
	config.Env = slices.Concat(os.Environ(), config.Env, []string{"SELF=" + must(os.Executable()), "PYTHONUNBUFFERED=1"})
	app, err := Start(config)
	if err != nil {
		t.Fatal(err)
	}
	r.App = app
	t.Cleanup(func() { app.Stop(0) })
	go func() {
		<-app.Done()
		writer.Close()
	}()
	go func() {
		for scanner := bufio.NewScanner(output); scanner.Scan(); {
			r.lines <- scanner.Text()
		}
		close(r.lines)
	}()
	return r
}

// launchPython runs a script, with the usual modules imported and these helpers defined.
func launchPython(t testing.TB, config Config, script string) *run {
	t.Helper()
	need(t, python)
	config.Command = python + " app.py"
	config.Dir = sourceFiles(t, "app.py", `import errno, os, select, signal, socket, sys, time
from socket import *
def line(s): return s.makefile().readline().strip()
def outcome(f, *args):
    try: f(*args); return "ok"
    except OSError as e: return errno.errorcode[e.errno]
def server(address, family=AF_INET, *options):
    s = socket(family)
    for option in options: s.setsockopt(*option, 1)
    s.bind(address); s.listen(); return s
def greet(s, text):
    c, _ = s.accept(); c.sendall(f"{text}\n".encode()); c.close()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
def pause(): print(os.getpid()); signal.sigwait([signal.SIGUSR1])
`+script)
	return launch(t, config)
}

// paused waits for the script's pause(), and returns a function that ends it.
func (r *run) paused() func() {
	r.t.Helper()
	pid := r.number()
	return func() { check(unix.Kill(int(pid), unix.SIGUSR1)) }
}

func receive[T any](t testing.TB, from <-chan T) (T, bool) {
	t.Helper()
	select {
	case value, ok := <-from:
		return value, ok
	case <-time.After(longWait):
		t.Fatal("waited too long")
		panic("unreachable")
	}
}

func (r *run) line() string {
	r.t.Helper()
	line, ok := receive(r.t, r.lines)
	if !ok {
		r.t.Fatalf("the app ended early with code %d; notes: %+v", r.ExitCode(), r.Notes())
	}
	return line
}

func (r *run) number() (n float64) {
	r.t.Helper()
	line := r.line()
	if _, err := fmt.Sscan(line, &n); err != nil {
		r.t.Fatalf("want a number, got %q%s", line, r.rest())
	}
	return n
}

func (r *run) rest() (text string) {
	r.Stop(time.Second)
	for line := range r.lines {
		text += "\n" + line
	}
	return text
}

func (r *run) expect(want ...string) {
	r.t.Helper()
	for _, want := range want {
		if got := r.line(); got != want {
			time.Sleep(100 * time.Millisecond) // for the rest of a traceback
			r.t.Fatalf("want %q, got %q%s", want, got, r.rest())
		}
	}
}

func (r *run) listening() listening {
	r.t.Helper()
	l, _ := receive(r.t, r.ports)
	return l
}

// greeting dials a port of the app's and returns the first line.
func (r *run) greeting(port int) string {
	r.t.Helper()
	conn, err := r.Dial(r.t.Context(), port)
	if err != nil {
		r.t.Fatal(err, r.rest())
	}
	return firstLine(conn)
}

func firstLine(conn net.Conn) string {
	defer conn.Close()
	conn.SetDeadline(time.Now().Add(longWait))
	line, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(line)
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

var portMu sync.Mutex
var nextPort = 21000 // below the kernel's own choices, so that none takes it meanwhile

func freePort() int {
	portMu.Lock()
	defer portMu.Unlock()
	for {
		nextPort++
		if l, err := net.Listen("tcp", fmt.Sprint(":", nextPort)); err == nil {
			l.Close()
			return nextPort
		}
	}
}

func isRefused(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, unix.ECONNREFUSED)
}

func inBothModes(t *testing.T, test func(*testing.T, Config)) {
	t.Run("record", func(t *testing.T) { test(t, Config{}) })
	t.Run("replay", func(t *testing.T) { test(t, Config{Replay: true}) })
}

// goApps are the Go programs that tests run, as "$SELF app NAME ARGS".
var goApps = map[string]func(args []string){
	"dial": func(args []string) {
		conn := must(net.Dial(args[0], args[1]))
		fmt.Println(conn.RemoteAddr(), firstLine(conn))
	},
	"serve": func(args []string) {
		for l := must(net.Listen("tcp", args[0])); ; {
			conn := must(l.Accept())
			fmt.Fprintln(conn, l.Addr(), conn.LocalAddr())
			conn.Close()
		}
	},
	"lookup": func(args []string) {
		fmt.Println(must((&net.Resolver{PreferGo: true}).LookupHost(context.Background(), args[0]))[0])
	},
	"now": func([]string) { fmt.Println(time.Now().Unix()) },
	"sleep": func([]string) {
		start := time.Now()
		fmt.Println("waiting")
		time.Sleep(time.Minute)
		fmt.Println(time.Since(start).Seconds())
	},
	"tap": func(args []string) {
		app, err := Start(Config{Command: args[0], Output: os.Stdout, Network: &world{}})
		if err != nil {
			fmt.Println(err)
			return
		}
		<-app.Done()
	},
	"tap-without":         tapWithout,
	"skip-without-ptrace": skipWithoutPtrace,
}
