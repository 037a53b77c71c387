package proxy

import (
	"context"
	"net"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/wire"
	"provenflow/internal/wire/protocols"
)

// connect decides the app's connect, and returns what serves the connection.
func (l *link) connect() (handle func(), err error) {
	switch {
	case l.real.Has(l.destination):
		l.markReal()
		l.server, err = l.dialServer()
		if err == nil && l.book != nil {
			l.book.Reached(l.destination)
		}
		return func() { wire.Pipe(l.app, l.server, l.markReal) }, err
	case l.sink != nil:
		at := time.Now()
		l.server, err = l.dialServer()
		l.outcomes.add(l.destination, failure{to: l.to, at: at}, err)
		return l.record, err
	case !l.recorded(l.destination):
		// The app is still let in, so that what it wants can be shown too.
		l.book.Answer(event(l.destination, "connect"))
		return l.replay, nil
	}
	return l.replay, l.outcomes.replay(l.book, l.destination, l.to)
}

func (l *link) hangUp() {
	l.app.Close()
	if l.server != nil {
		l.server.Close()
	}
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

func (l *link) markReal() {
	if l.sink != nil {
		l.sink.Add(call.Call{Protocol: protocols.Connection.Name, Destination: l.destination, Role: call.Real, At: time.Now()})
	}
}
