package proxy

import (
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"provenflow/internal/host/env"
	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/dest"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/sandbox/trust"
	"provenflow/internal/wire/protocols"
)

// world plays the tap's part for an app that is a function.
type world struct {
	*Proxy
	t      *testing.T
	dialed []string
}

// dial connects the app to addr, behind which stands the server at real.
func (w *world) dial(addr, real string) (net.Conn, error) {
	serve, err := w.Connect(tap.Addr{IP: netip.MustParseAddrPort(addr)}, func(ctx context.Context) (net.Conn, error) {
		w.dialed = append(w.dialed, real)
		return new(net.Dialer).DialContext(ctx, "tcp", real)
	})
	if err != nil {
		return nil, err
	}
	front := listen(w.t, serve)
	conn, err := net.Dial("tcp", front)
	must(w.t, err)
	conn.SetDeadline(time.Now().Add(20 * time.Second))
	return conn, nil
}

func (w *world) connect(addr string) net.Conn {
	conn, err := w.dial(addr, addr)
	must(w.t, err)
	return conn
}

func listen(t *testing.T, serve func(net.Conn)) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return l.Addr().String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// exchange sends text and wants exactly that answer.
func exchange(t *testing.T, conn net.Conn, send, want string) {
	t.Helper()
	io.WriteString(conn, send)
	got := make([]byte, len(want))
	if n, err := io.ReadFull(conn, got); string(got) != want {
		t.Fatalf("after %.80q: got %.200q (%v), want %.200q", send, got[:n], err, want)
	}
}

type recording struct {
	mu    sync.Mutex
	calls []*call.Call
}

func (r *recording) Add(c call.Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.Key = protocols.All.Key(&c)
	r.calls = append(r.calls, &c)
}

// installer is shared, as it is by the rounds of an operation.
var installer trust.Installer

func here(t testing.TB) Site {
	site, err := Here(env.OfProcess(), &installer)
	if err != nil {
		t.Fatal(err)
	}
	return site
}

func record(t *testing.T, real dest.Real, app func(*world)) *recording {
	t.Helper()
	r := &recording{}
	p := Recorder(r, real, here(t))
	defer p.Close()
	app(&world{Proxy: p, t: t})
	return r
}

// labels lists the recorded calls of a role, each with its destination.
func (r *recording) labels(role call.Role) (labels []string) {
	for _, c := range r.calls {
		if c.Role == role {
			labels = append(labels, c.Destination+" "+protocols.All.Label(c))
		}
	}
	return labels
}

func (r *recording) text() string {
	var text strings.Builder
	for _, c := range r.calls {
		text.WriteString(c.Request.String() + c.Reply.String() + "\n")
	}
	return text.String()
}

type outcome struct {
	misses, unmade, dialed []string
	book                   *ledger.Ledger
}

// replay runs the app against the recording, as one test.
func (r *recording) replay(t *testing.T, real dest.Real, app func(*world)) outcome {
	t.Helper()
	shared := ledger.Shared{Protocols: map[string][]string{}, All: r.calls}
	var owned []*call.Call
	for _, c := range r.calls {
		shared.Protocols[c.Destination] = append(shared.Protocols[c.Destination], c.Protocol)
		if c.Role == call.Plumbing {
			shared.Plumbing = append(shared.Plumbing, c)
		} else if c.Role == call.Owned || c.Role == call.Pushed {
			owned = append(owned, c)
		}
	}
	slices.SortStableFunc(owned, call.ByTime)
	session := learn.NewSession()
	o := outcome{book: ledger.New(protocols.All, session, shared, ledger.Checking)}
	account := o.book.Add(session.Scope(learn.Recorded{}, 0), owned, time.Time{}, time.Now())
	o.book.Open(account, 0)
	p := Replayer(o.book, real, here(t))
	w := &world{Proxy: p, t: t}
	func() {
		defer p.Close()
		app(w)
	}()
	for _, miss := range account.Misses {
		o.misses = append(o.misses, miss.Call.Destination+" "+protocols.All.Label(&miss.Call))
	}
	for _, c := range o.book.Unmade(account) {
		o.unmade = append(o.unmade, protocols.All.Label(c))
	}
	o.dialed = w.dialed
	return o
}

// kept wants a recording without loss, which the app replays whole with nothing dialled.
func (r *recording) kept(t *testing.T, app func(*world)) {
	t.Helper()
	if o := r.replay(t, nil, app); len(r.labels(call.Lost))+len(o.misses)+len(o.unmade)+len(o.dialed) > 0 {
		t.Fatalf("lost %q, missed %q, unmade %q, dialled %q\n%.3000s", r.labels(call.Lost), o.misses, o.unmade, o.dialed, r.text())
	}
}

func wantList(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}
