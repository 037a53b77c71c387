package proxy

import (
	"context"
	"net"
	"time"

	"provenflow/internal/call"
	"provenflow/internal/wire"
)

// dialPatience is how long the app's connect is held for the real one's result.
// The app cannot run meanwhile, even if it asked not to block.
const dialPatience = 500 * time.Millisecond

// reach dials the real destination and tells report the result. If that takes
// too long the app is let in, and finds its connection reset if the dial fails.
func (l *link) reach(report func(err error, late bool), use func()) (handle func(), err error) {
	result, patient := make(chan error), make(chan struct{})
	var failure error
	done := make(chan struct{})
	l.serving.Go(func() {
		defer close(done)
		l.server, failure = l.dialServer()
		select {
		case result <- failure:
			report(failure, false)
		case <-patient:
			report(failure, true)
		}
	})
	select {
	case err := <-result:
		if <-done; err != nil {
			return nil, err
		}
	case <-time.After(dialPatience):
		close(patient)
	}
	return func() {
		if <-done; failure != nil {
			reset(l.app)
			return
		}
		defer l.server.Close()
		use()
	}, nil
}

// dialServer returns a connection that ends, at the latest, with the proxy.
func (l *link) dialServer() (*wire.Stream, error) {
	conn, err := l.dial(l.closing)
	if err != nil {
		return nil, err
	}
	return wire.NewStream(serverConn{conn, context.AfterFunc(l.closing, func() { conn.Close() })}), nil
}

type serverConn struct {
	net.Conn
	release func() bool
}

func (c serverConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c serverConn) CloseWrite() error { return wire.CloseWrite(c.Conn) }

func reset(app *wire.Stream) {
	if conn, ok := app.Conn.(*net.TCPConn); ok {
		conn.SetLinger(0)
	}
}

// connectReal serves a mock.real destination, in both modes.
func (l *link) connectReal() (handle func(), err error) {
	l.markReal()
	reached := func(err error, _ bool) {
		if err == nil && l.book != nil {
			l.book.Reached(l.destination)
		}
	}
	return l.reach(reached, func() { wire.Pipe(l.app, l.server, l.markReal) })
}

func (l *link) markReal() {
	if l.sink != nil {
		l.sink.Add(call.Call{Protocol: connection.Name, Destination: l.destination, Role: call.Real, At: time.Now()})
	}
}
