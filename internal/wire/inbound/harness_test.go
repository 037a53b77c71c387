package inbound

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"provenflow/internal/model/trigger"
)

// rig is an app behind Serve, which lets in one request at a time.
type rig struct {
	testing.TB
	front, app string
	exchanges  chan Exchange
	replay     Client
	stop       func() // ends the recording, and waits for Serve
}

func listen(t testing.TB) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func newRig(t testing.TB, serve func(net.Listener)) *rig {
	app, front := listen(t), listen(t)
	go serve(app)
	r := &rig{TB: t, front: front.Addr().String(), app: app.Addr().String(), exchanges: make(chan Exchange, 100)}
	r.replay.Dial = func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", r.app) }
	var door sync.Mutex
	admit := func(trigger.Trigger) func() {
		door.Lock()
		return sync.OnceFunc(door.Unlock)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		Serve(ctx, front, 8080, r.replay.Dial, admit, func(t trigger.Trigger) { r.exchanges <- ExchangeOf(t) })
	})
	r.stop = func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(r.stop)
	t.Cleanup(r.replay.Close)
	return r
}

// goApp serves HTTP/1 and HTTP/2 with net/http.
func goApp(t testing.TB, handle http.HandlerFunc) *rig {
	server := &http.Server{Handler: handle, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(func() { server.Close() })
	return newRig(t, func(l net.Listener) { server.Serve(l) })
}

// rawApp serves one connection at a time.
func rawApp(t testing.TB, handle func(net.Conn, *bufio.Reader)) *rig {
	return newRig(t, func(l net.Listener) {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			handle(conn, bufio.NewReader(conn))
			conn.Close()
		}
	})
}

// send connects as a client and writes text.
func (r *rig) send(text string) (*net.TCPConn, *bufio.Reader) {
	conn, err := net.Dial("tcp", r.front)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { conn.Close() })
	conn.SetDeadline(time.Now().Add(20 * time.Second))
	io.WriteString(conn, text)
	return conn.(*net.TCPConn), bufio.NewReader(conn)
}

func (r *rig) expect(in io.Reader, want string) {
	r.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(in, got); err != nil || string(got) != want {
		r.Fatalf("the client read %q, %v; want %q", got, err, want)
	}
}

func (r *rig) exchange() Exchange {
	r.Helper()
	select {
	case e := <-r.exchanges:
		if e.Start.IsZero() || e.End.Before(e.Start) {
			r.Errorf("the exchange lasted from %v to %v", e.Start, e.End)
		}
		return e
	case <-time.After(20 * time.Second):
		r.Fatal("no exchange was reported")
		return Exchange{}
	}
}

func (r *rig) do(e Exchange) (Response, error) {
	ctx, cancel := context.WithTimeout(r.Context(), 20*time.Second)
	defer cancel()
	return r.replay.Do(ctx, e.Request, e.Response)
}

// kept takes the next exchange, and checks that it is whole and replays alike.
func (r *rig) kept() Exchange {
	r.Helper()
	e := r.exchange()
	if e.Lost != "" {
		r.Fatalf("lost: %s", e.Lost)
	}
	got, err := r.do(e)
	if err != nil {
		r.Fatal(err)
	}
	got.Header.Del("Date")
	e.Response.Header.Del("Date")
	if got, want := got.compared(e.Request.Method), e.Response.compared(e.Request.Method); !got.Equal(want) {
		r.Fatalf("replayed %.500s\nrecorded %.500s", got, want)
	}
	return e
}
