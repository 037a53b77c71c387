package inbound

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"provenflow/internal/wire"
	"provenflow/internal/wire/grpcmsg"
	"provenflow/internal/wire/httpmsg"
)

const (
	// A response of unknown length is taken for a long-lived stream after this
	// long, or a tenth of it if it is one of events or gRPC messages.
	longLived = time.Second
	// stall is how long a chunked request may pause before it is taken for one
	// that waits on the response.
	stall = 10 * time.Second
	// grace lets a response of unknown length end after its client has stopped sending.
	grace = 250 * time.Millisecond

	unreachable = "the app could not be reached"
	unfinished  = "the request was not sent to its end, or paused for a response"
	hasTrailer  = "the request has a trailer, which a test cannot hold"
	unanswered  = "the client left, or the recording ended, before the app had answered"
)

// serve1 serves one HTTP/1 request, and reports whether another may follow.
func (s *server) serve1(c *client) bool {
	c.tee.Keep(c.in.Buffered())
	e, raw, encoded, err := s.readRequest(c)
	if err != nil {
		if e.Request.Method != opaqueMethod || len(bytes.TrimSpace(c.tee.Held)) > 0 {
			if e.Lost = err.Error(); httpmsg.Interrupted(err) {
				e.Lost = unfinished
			}
			s.passThrough(c, e)
		}
		return false
	}
	c.tee.Keep(c.in.Buffered())
	if e.Request.Body, err = decode(e.Request.Header, raw); err != nil {
		e.Lost = err.Error()
	}
	release := s.admit(e.Request)
	defer release()
	e.Start = time.Now()
	app, err := s.app.connect(s.cutoff)
	if err != nil {
		e.Lost, e.End = unreachable, time.Now()
		s.done(e)
		return false
	}
	return s.forward(c, app, e, encoded, release)
}

func (s *server) readRequest(c *client) (e Exchange, raw string, encoded []byte, err error) {
	head, err := httpmsg.ReadRequest(c.in)
	if head.Method == "" {
		return s.opaque(""), "", nil, err
	}
	e = Exchange{Port: s.port, Request: Request{
		Method: head.Method, URL: urlOf(s.port, head.Header, head.Target), ProtoMajor: 1, ProtoMinor: head.Minor, Header: head.Header,
	}}
	if err == nil && head.Length > wire.MaxMessage {
		err = httpmsg.ErrTooLarge
	}
	if err != nil {
		return e, "", nil, err
	}
	if head.AwaitsContinue() {
		io.WriteString(c, httpmsg.Continue)
	}
	body := head.Body(c.in)
	var reader io.Reader = body
	if head.Chunked {
		extend := wire.Watcher(func([]byte) { c.SetReadDeadline(time.Now().Add(stall)) })
		extend(nil)
		defer c.SetReadDeadline(time.Time{})
		reader = io.TeeReader(body, extend)
	}
	if raw, err = httpmsg.ReadAll(reader); err == nil {
		encoded, err = encode(e.Request, raw, body.Trailer)
	}
	if body.Trailer != nil {
		e.Lost = hasTrailer
	}
	return e, raw, encoded, err
}

// forward sends a request to the app and passes the response on as it comes.
func (s *server) forward(c *client, app *conn, e Exchange, encoded []byte, release func()) (more bool) {
	keep := context.AfterFunc(s.cutoff, func() { app.SetReadDeadline(time.Now()) })
	w := watchClient(c, app)
	head, err := app.roundTrip(e.Request, encoded)
	e.Response = Response{Status: head.Status, Header: head.Header}
	if err == nil && head.Switches(e.Request.Method) || err != nil && !httpmsg.Interrupted(err) {
		keep()
		w.stop()
		release()
		s.leaveHTTP(c, app, e, err)
		return false
	}
	var raw string
	var trailer http.Header
	if err == nil {
		if head.Length < 0 {
			defer streaming(head.Header, release).Stop()
			w.streaming(head.Header)
		}
		body := app.body(head, w)
		if raw, err = httpmsg.ReadAll(body); err == httpmsg.ErrTooLarge {
			release()
			io.Copy(io.Discard, body)
		}
		trailer = body.Trailer
	}
	e.End = time.Now()
	more = err == nil && !head.Closes() && !e.Request.closes()
	if silent := head.Status == 0 && app.unanswered(err); !silent {
		e.conclude(raw, trailer, err, errors.Is(err, os.ErrDeadlineExceeded), head.Length < 0)
	}
	s.done(e)
	app.tee.To = w
	app.tee.Flush()
	if !more {
		wire.CloseWrite(c.Conn)
	}
	left := w.stop()
	app.reusable = keep() && !left && err == nil && app.reusable
	s.app.keepIdle(app)
	return more && !left
}

// leaveHTTP passes on a connection whose response is an upgrade, or is malformed.
func (s *server) leaveHTTP(c *client, app *conn, e Exchange, malformed error) {
	defer app.Close()
	if e.Lost = "the connection turned from HTTP to another protocol, such as WebSocket"; malformed != nil {
		e.Lost = malformed.Error()
	}
	app.SetReadDeadline(time.Time{})
	io.Copy(c.Conn, app.tee.All())
	s.splice(c, wire.NewStream(app.Conn), e)
}

// streaming lets the next request in if a response goes on for long.
func streaming(header http.Header, release func()) *time.Timer {
	if httpmsg.IsEventStream(header) || grpcmsg.Is(header) {
		return time.AfterFunc(longLived/10, release)
	}
	return time.AfterFunc(longLived, release)
}

// conclude takes in the response's body, whose reading ended in err.
func (e *Exchange) conclude(raw string, trailer http.Header, err error, clientLeft, stream bool) {
	if err == nil {
		e.Response.Trailer = trailer
		e.Response.Body, err = decode(e.Response.Header, raw)
	}
	switch {
	case err == nil:
	case clientLeft && stream && e.Response.Status != 0 && err != httpmsg.ErrTooLarge:
		e.Response.leave(raw)
	case clientLeft && err != httpmsg.ErrTooLarge:
		e.Lost = cmp.Or(e.Lost, unanswered)
	default:
		e.Lost = cmp.Or(e.Lost, describe(err).Error())
	}
}
