package inbound

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"time"

	"provenflow/internal/wire"
)

const notHTTP = "the connection was neither HTTP nor gRPC"

// opaque is the exchange of a connection that is not HTTP.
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
	if greeting, _ := stream.Await(sniffTimeout / 2); len(greeting) == 0 {
		return false
	}
	e := s.opaque(notHTTP)
	e.Start = time.Now()
	s.splice(c, stream, e)
	return true
}

// passThrough hands the app a connection that cannot be recorded, starting with the bytes that its tee holds.
func (s *server) passThrough(c *client, e Exchange) {
	release := s.admit(e.Request)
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
	from.In = bufio.NewReader(io.MultiReader(c.tee.All(), c.Conn))
	wire.Pipe(from, app, nil)
	e.End = time.Now()
	s.done(e)
}
