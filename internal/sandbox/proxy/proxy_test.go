package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"weak"

	"github.com/jackc/pgx/v5/pgconn"

	"provenflow/internal/model/call"
	"provenflow/internal/model/dest"
	"provenflow/internal/model/tree"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/testenv"
	"provenflow/internal/wire"
	"provenflow/internal/wire/protocols"
)

// shout answers each line in capitals, except one that starts with a dash.
func shout(conn net.Conn) {
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if !strings.HasPrefix(lines.Text(), "-") {
			fmt.Fprintln(conn, strings.ToUpper(lines.Text()))
		}
	}
}

func closedPort(t *testing.T) string { return fmt.Sprint("127.0.0.1:", testenv.FreePort(t)) }

func TestUnknownProtocol(t *testing.T) {
	server := listen(t, func(conn net.Conn) {
		io.WriteString(conn, "hello\n")
		shout(conn)
	})
	talk := func(steps ...string) func(*world) {
		return func(w *world) {
			conn, err := w.dial("192.0.2.1:7", server)
			must(t, err)
			defer conn.Close()
			exchange(t, conn, "", "hello\n")
			for i := 0; i < len(steps); i += 2 {
				exchange(t, conn, steps[i], steps[i+1])
				if steps[i+1] == "" {
					time.Sleep(80 * time.Millisecond)
				}
			}
		}
	}
	r := record(t, nil, talk("-login hunter2\n", "", "a\n", "A\n", "b\n", "B\n"))
	if strings.Contains(r.text(), "hunter2") {
		t.Errorf("the app's bytes are stored:\n%s", r.text())
	}
	r.kept(t, talk("b\n", "B\n", "-login hunter2\na\n", "A\n"))
	r.kept(t, talk("-login", "", " hunter2\n", "", "a\nb\n", "A\nB\n"))

	o := r.replay(t, nil, talk("a\n", "A\n", "a\n", ""))
	wantList(t, "one call too many", o.misses, "192.0.2.1:7 bytes of an unknown protocol")
}

func TestReplyEndedByClose(t *testing.T) {
	long := "<" + strings.Repeat("x", 3<<20-2) + ">" // so that its parts differ, should a pause split it
	server := listen(t, func(conn net.Conn) {
		n, _ := io.CopyN(io.Discard, conn, int64(len(long)))
		fmt.Fprint(conn, n)
	})
	app := func(w *world) {
		conn := w.connect(server)
		defer conn.Close()
		io.WriteString(conn, long)
		if got, err := io.ReadAll(conn); string(got) != "3145728" || err != nil {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	record(t, nil, app).kept(t, app)
}

// On a busy machine, a pause in the middle of a request makes two of it in the recording.
func TestARequestThatWasRecordedInParts(t *testing.T) {
	part := strings.Repeat("x", 100_000)
	server := listen(t, func(conn net.Conn) {
		io.CopyN(io.Discard, conn, int64(2*len(part)))
		io.WriteString(conn, "ok")
	})
	record(t, nil, func(w *world) {
		conn := w.connect(server)
		defer conn.Close()
		io.WriteString(conn, part)
		time.Sleep(150 * time.Millisecond)
		exchange(t, conn, part, "ok")
	}).kept(t, func(w *world) {
		conn := w.connect(server)
		defer conn.Close()
		exchange(t, conn, part+part, "ok")
	})
}

func TestProbeIsPlumbingOnlyIfRecorded(t *testing.T) {
	server := listen(t, shout)
	probe := func(addr string, times int) func(*world) {
		return func(w *world) {
			for range times {
				conn, err := w.dial(addr, server)
				must(t, err)
				conn.Close()
			}
		}
	}
	r := record(t, nil, probe("127.0.0.1:7", 2))
	r.kept(t, probe("[::1]:7", 5))
	r.kept(t, probe("127.0.0.1:7", 0))
	o := r.replay(t, nil, probe("127.0.0.1:8", 1))
	wantList(t, "misses", o.misses, "localhost:8 connect")
	wantList(t, "dialled", o.dialed)
}

func TestRefusals(t *testing.T) {
	up, down := listen(t, shout), closedPort(t)
	// Each step is an address, and whether a server is behind it.
	type step struct {
		addr string
		up   bool
	}
	const four, six = "127.0.0.1:7", "[::1]:7"
	app := func(steps []step) func(*world) {
		return func(w *world) {
			for i, s := range steps {
				conn, err := w.dial(s.addr, map[bool]string{true: up, false: down}[s.up])
				if s.up != (err == nil) || err != nil && !errors.Is(err, syscall.ECONNREFUSED) {
					w.t.Fatalf("step %d: %v", i, err)
				} else if err == nil {
					conn.Close()
				}
			}
		}
	}
	for name, c := range map[string]struct{ recorded, replayed []step }{
		"one loopback listens":      {[]step{{six, false}, {four, true}}, []step{{six, true}}},
		"down on both, then on one": {[]step{{six, false}, {four, false}}, []step{{four, false}}},
		"down on one, then on both": {[]step{{four, false}, {four, true}}, []step{{six, false}, {four, false}, {six, true}}},
		"a pool redials more often": {[]step{{four, false}}, []step{{four, false}, {four, false}, {four, false}}},
	} {
		t.Run(name, func(t *testing.T) { record(t, nil, app(c.recorded)).kept(t, app(c.replayed)) })
	}
	o := record(t, nil, app([]step{{four, false}})).replay(t, nil, app(nil))
	wantList(t, "a dropped call to what is down", o.unmade, "connect")
}

func TestRealDestination(t *testing.T) {
	server := listen(t, shout)
	real := dest.Real{"LocalHost:7"}
	app := func(w *world) {
		conn, err := w.dial("[::1]:7", server)
		must(t, err)
		defer conn.Close()
		exchange(t, conn, "a\n", "A\n")
		exchange(t, conn, "b\n", "B\n")
	}
	r := record(t, real, app)
	if marks := r.labels(call.Real); len(marks) != 3 || len(r.calls) != 3 || marks[0] != "localhost:7 " {
		t.Errorf("want a mark for the connect and for each send, got %q of %d calls", marks, len(r.calls))
	}
	if o := r.replay(t, real, app); !o.book.WasReached("localhost:7") || len(o.misses) > 0 {
		t.Errorf("not reached, or missed %q", o.misses)
	}
	o := r.replay(t, real, func(w *world) {
		if _, err := w.dial("127.0.0.1:7", closedPort(t)); err == nil {
			t.Error("connected to what is down")
		}
	})
	if o.book.WasReached("localhost:7") {
		t.Error("a refusal counts as reached")
	}
}

func TestPanicBreaksNoTraffic(t *testing.T) {
	broken := &wire.Protocol{
		Protocol: call.Protocol{Name: "Broken", Key: func(tree.Node) string { return "" }},
		Opens:    func(first []byte) bool { return first[0] == '!' },
		Record:   func(*wire.Recording) error { panic("!secret") },
		Replay:   func(*wire.Replaying) error { panic("!secret") },
	}
	protocols.Table = append(protocols.Table, broken)
	defer func() { protocols.Table = protocols.Table[:len(protocols.Table)-1] }()
	server := listen(t, shout)
	r := record(t, nil, func(w *world) {
		conn := w.connect(server)
		defer conn.Close()
		exchange(t, conn, "!a\n", "!A\n")
		exchange(t, conn, "b\n", "B\n")
	})
	if lost := r.labels(call.Lost); len(lost) < 2 || strings.Contains(r.text(), "secret") {
		t.Errorf("want a loss for each send, that quotes nothing: %q", lost)
	}
	o := r.replay(t, nil, func(w *world) {
		conn := w.connect(server)
		defer conn.Close()
		io.WriteString(conn, "!a\n")
		io.ReadAll(conn)
	})
	if len(o.misses) != 1 {
		t.Errorf("misses: %q", o.misses)
	}
}

func TestCloseEndsWhatHangsAndRemovesFiles(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	server := listen(t, func(net.Conn) { <-release })
	var env []string
	r := record(t, nil, func(w *world) {
		env = w.Env()
		conn := w.connect(server)
		io.WriteString(conn, "never answered\n")
		conn.Close()
	})
	if len(r.labels(call.Owned)) != 1 {
		t.Errorf("the unanswered call is missing:\n%s", r.text())
	}
	_, file, _ := strings.Cut(env[0], "=")
	if _, err := os.Stat(file); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%s: %v", file, err)
	}
}

func BenchmarkReplayer(b *testing.B) {
	for b.Loop() {
		Replayer(nil, nil, here(b)).Close()
	}
}

func TestARoundLeavesItsMocksToTheCollector(t *testing.T) {
	server := testenv.Postgres(t)
	app := func(w *world) {
		config, err := pgconn.ParseConfig(server.URL + "?sslmode=disable")
		must(t, err)
		config.DialFunc = func(context.Context, string, string) (net.Conn, error) {
			// Not w.dial, whose listener holds the proxy until the test ends.
			serve, err := w.Connect(tap.Addr{IP: netip.MustParseAddrPort(server.Addr())}, func(context.Context) (net.Conn, error) { return net.Dial("tcp", server.Addr()) })
			must(t, err)
			ours, theirs := net.Pipe()
			go serve(theirs)
			return ours, nil
		}
		conn, err := pgconn.ConnectConfig(t.Context(), config)
		must(t, err)
		conn.Close(t.Context())
	}
	r := record(t, nil, app)
	sink, book := weak.Make(r), weak.Make(r.replay(t, nil, app).book)
	for deadline := time.Now().Add(5 * time.Second); sink.Value() != nil || book.Value() != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still held: the recording %v, the replay's mocks %v", sink.Value() != nil, book.Value() != nil)
		}
		runtime.GC()
	}
}
