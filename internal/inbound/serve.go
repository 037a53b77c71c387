package inbound

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"sync"
	"time"

	"provenflow/internal/httpmsg"
	"provenflow/internal/wire"
)

const (
	// patience is how long the app has to finish a response once its client has
	// left or the recording is over.
	patience = 5 * time.Second
	// hesitation is how long a client may pause before it is clear what it speaks.
	hesitation = 500 * time.Millisecond
)

// server fronts one port of the app.
type server struct {
	port  int
	app   Client
	admit func() (release func())
	done  func(Exchange)

	stopping context.Context // ends with the recording
	cutoff   context.Context // ends when what was in flight has had its time
}

// Serve fronts one port of the app until ctx ends. It then closes front,
// finishes what is in flight and returns. Every request reaches done: one that
// was cut short is Lost or Open.
//
// admit is called once a request is read, and blocks until it may go in. Its
// release, which must be idempotent, is called when the response is over, or
// early once that shows itself a long-lived stream or an upgrade. Start is
// taken after admit returns, and End before the client can see the end.
func Serve(ctx context.Context, front net.Listener, port int, dial Dial, admit func() (release func()), done func(Exchange)) {
	cutoff, cut := context.WithCancel(context.WithoutCancel(ctx))
	defer cut()
	defer context.AfterFunc(ctx, func() {
		front.Close()
		time.AfterFunc(patience, cut)
	})()
	s := &server{port: port, app: Client{Dial: dial}, admit: admit, done: done, stopping: ctx, cutoff: cutoff}
	defer s.app.Close()
	var clients sync.WaitGroup
	defer clients.Wait()
	for {
		switch conn, err := front.Accept(); {
		case err == nil:
			clients.Go(func() { s.serve(conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of descriptors, until a connection ends
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// client is a connection from one of the app's clients. Its tape holds the
// bytes of the request being read, in case they must pass through as they are.
type client struct {
	net.Conn
	tape httpmsg.Tape
	in   *bufio.Reader
}

func (c *client) Read(p []byte) (int, error) { return c.in.Read(p) }

func (s *server) serve(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(s.cutoff, func() { conn.Close() })()
	c := &client{Conn: conn, tape: httpmsg.Tape{From: conn}}
	c.in = bufio.NewReader(&c.tape)
	keepReading := context.AfterFunc(s.stopping, func() {
		if half, ok := conn.(interface{ CloseRead() error }); ok {
			half.CloseRead()
		} else {
			conn.Close()
		}
	})
	defer keepReading()
	first, err := c.await(1)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		if s.greet(c) {
			return
		}
		c.in.Peek(1)
	}
	for first, err = c.await(c.in.Buffered()); err == nil && unfinishedLine.Match(first) && !httpmsg.OpensRequest(first); {
		first, err = c.await(len(first) + 1)
	}
	switch {
	case len(first) == 0:
	case httpmsg.OpensHTTP2(first):
		keepReading()
		s.serve2(c)
	case httpmsg.OpensRequest(first):
		for s.serve1(c) && s.stopping.Err() == nil {
		}
	case first[0] == 0x16:
		s.passThrough(c, s.opaque("the app's port speaks TLS, which is not recorded: have it serve plain HTTP"))
	default:
		s.passThrough(c, s.opaque(notHTTP))
	}
}

const notHTTP = "the connection was neither HTTP nor gRPC"

var unfinishedLine = regexp.MustCompile(`^[ -~]+\r?$`)

// await waits a moment for n bytes, and returns all that have come.
func (c *client) await(n int) ([]byte, error) {
	c.SetReadDeadline(time.Now().Add(hesitation))
	defer c.SetReadDeadline(time.Time{})
	_, err := c.in.Peek(n)
	first, _ := c.in.Peek(c.in.Buffered())
	return first, err
}

func (s *server) opaque(lost string) Exchange {
	return Exchange{Port: s.port, Lost: lost, Request: Request{Method: opaqueMethod, URL: urlOf(s.port, nil, "/"), Header: http.Header{}}}
}

// greet finds out whether a silent client is waiting for the app to speak
// first, and if so serves it. Most are browsers that connect ahead of need.
func (s *server) greet(c *client) bool {
	app, err := s.app.Dial(s.stopping)
	if err != nil {
		return false
	}
	defer app.Close()
	stream := wire.NewStream(app)
	if greeting, _ := stream.Await(hesitation / 2); len(greeting) == 0 {
		return false
	}
	e := s.opaque(notHTTP)
	e.Start = time.Now()
	s.splice(c, stream, e)
	return true
}

// passThrough hands the app a connection that cannot be recorded, from the bytes on its tape on.
func (s *server) passThrough(c *client, e Exchange) {
	release := s.admit()
	e.Start = time.Now()
	s.app.Close() // an app that serves a connection at a time may be waiting on the idle one
	app, err := s.app.Dial(s.cutoff)
	release()
	if err != nil {
		e.End = time.Now()
		s.done(e)
		return
	}
	defer app.Close()
	s.splice(c, wire.NewStream(app), e)
}

// splice joins a client to the app until either, or the recording, is over.
func (s *server) splice(c *client, app *wire.Stream, e Exchange) {
	defer context.AfterFunc(s.stopping, func() {
		c.Close()
		app.Close()
	})()
	from := wire.NewStream(c.Conn)
	from.In = bufio.NewReader(io.MultiReader(bytes.NewReader(c.tape.Held), c.Conn))
	wire.Pipe(from, app, nil)
	e.End = time.Now()
	s.done(e)
}
