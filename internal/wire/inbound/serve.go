package inbound

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"regexp"
	"sync"
	"time"

	"provenflow/internal/model/trigger"
	"provenflow/internal/wire/httpmsg"
)

const (
	// finishTimeout is how long the app has to finish a response once its client has
	// left or the recording is over.
	finishTimeout = 5 * time.Second
	// sniffTimeout is how long a client may pause before it is clear what it speaks.
	sniffTimeout = 500 * time.Millisecond
)

// server fronts one port of the app.
type server struct {
	port  int
	app   Client
	admit func(Request) (release func())
	done  func(Exchange)

	stopping context.Context // ends with the recording
	cutoff   context.Context // is cancelled when the grace period for open requests ends
}

// Serve fronts one port of the app until ctx ends. It then closes front,
// finishes what is in flight and returns. Every request reaches done: one that
// was cut short is lost, or its response is left open.
//
// admit is called once a request is read, and blocks until it may go in. Its
// release, which must be idempotent, is called when the response is over, or
// earlier if the response is a long-lived stream or an upgrade. The trigger begins
// after admit returns. The client sees the end of the response only after done returns.
func Serve(ctx context.Context, front net.Listener, port int, dial trigger.Dial, admit func(trigger.Trigger) (release func()), done func(trigger.Trigger)) {
	cutoff, cut := context.WithCancel(context.WithoutCancel(ctx))
	defer cut()
	defer context.AfterFunc(ctx, func() {
		front.Close()
		time.AfterFunc(finishTimeout, cut)
	})()
	s := &server{port: port, app: Client{Dial: dial}, stopping: ctx, cutoff: cutoff}
	s.admit = func(r Request) func() { return admit(Exchange{Port: port, Request: r}.Trigger()) }
	s.done = func(e Exchange) { done(e.Trigger()) }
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

// client is a connection from one of the app's clients. Its tee holds the
// bytes of the request being read, in case they must pass through as they are.
type client struct {
	net.Conn
	tee httpmsg.DelayedTee
	in  *bufio.Reader
}

func (c *client) Read(p []byte) (int, error) { return c.in.Read(p) }

func (s *server) serve(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(s.cutoff, func() { conn.Close() })()
	c := &client{Conn: conn, tee: httpmsg.DelayedTee{From: conn}}
	c.in = bufio.NewReader(&c.tee)
	keepReading := context.AfterFunc(s.stopping, func() {
		if half, ok := conn.(interface{ CloseRead() error }); ok {
			half.CloseRead()
		} else {
			conn.Close()
		}
	})
	defer keepReading()
	if _, err := c.await(1); errors.Is(err, os.ErrDeadlineExceeded) && s.greet(c) {
		return
	}
	switch first := c.opening(); {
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

var unfinishedLine = regexp.MustCompile(`^[ -~]+\r?$`)

// opening waits for the client to speak, and returns enough to tell in what protocol.
func (c *client) opening() []byte {
	first, err := c.in.Peek(1)
	if err == nil {
		first, err = c.await(1)
	}
	for err == nil && unfinishedLine.Match(first) && !httpmsg.OpensRequest(first) {
		first, err = c.await(len(first) + 1)
	}
	// A script that waits for the port, as with echo >/dev/tcp/HOST/PORT, sends a line end and leaves.
	if len(first) > 0 && len(bytes.TrimSpace(first)) == 0 {
		if all, err := c.await(len(first) + 1); errors.Is(err, io.EOF) && len(all) == len(first) {
			return nil
		}
		first, _ = c.await(1)
	}
	return first
}

// await waits a moment for n bytes, and returns all that have come.
func (c *client) await(n int) ([]byte, error) {
	c.SetReadDeadline(time.Now().Add(sniffTimeout))
	defer c.SetReadDeadline(time.Time{})
	_, err := c.in.Peek(n)
	first, _ := c.in.Peek(c.in.Buffered())
	return first, err
}
