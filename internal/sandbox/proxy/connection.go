package proxy

import (
	"bytes"
	"context"
	"net"
	"slices"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/wire"
	"provenflow/internal/wire/protocols"
)

// connection is one connection of the app's. server is nil in a replay, unless the destination is live.
type connection struct {
	*Proxy
	book        call.Book // the proxy's, or one that watches this connection
	to          tap.Addr
	by          string // the program that connects
	dial        dialer
	destination string
	hosts       []string // the names that share the address, the latest looked up first
	app, server *wire.Stream
	fresh       bool // nothing has been exchanged, so another connection to the server would do as well
}

// newConnection names the destination as mock.real does, or else as the recording does, or else by its likeliest name.
func (p *Proxy) newConnection(to tap.Addr, dial dialer) *connection {
	c := &connection{Proxy: p, book: p.book, to: tap.Addr{IP: to.IP, Path: to.Path}, by: to.By, dial: dial, fresh: true}
	candidates, aliases := c.destinationNames()
	if i := slices.IndexFunc(aliases, p.real.Has); i >= 0 {
		c.destination = aliases[i]
	} else {
		c.destination = candidates[max(0, slices.IndexFunc(candidates, p.recorded))]
	}
	return c
}

// connect decides the app's connect, and returns what serves the connection.
func (c *connection) connect() (handle func(), err error) {
	switch {
	case c.real.Has(c.destination):
		c.markReal()
		c.server, err = c.dialServer()
		if err == nil && c.book != nil {
			c.book.Reached(c.destination)
		}
		return func() { wire.Pipe(c.app, c.server, c.markReal) }, err
	case c.sink != nil && (c.book == nil || c.live.Whole.Has(c.destination)):
		at := time.Now()
		c.server, err = c.dialServer()
		c.connects.add(c.destination, failedConnect{to: c.to, by: c.by, at: at}, err)
		return c.record, err
	case !c.recorded(c.destination):
		// The app is still let in, so that what it wants can be shown too.
		ended := c.missConnect()
		return func() {
			defer ended()
			c.replay()
		}, nil
	}
	return c.replay, c.replayed.replay(c.book, c.destination, c.to, c.by)
}

func (c *connection) closeBoth() {
	c.app.Close()
	if c.server != nil {
		c.server.Close()
	}
}

// dialServer returns a connection that ends, at the latest, with the proxy.
func (c *connection) dialServer() (*wire.Stream, error) {
	conn, err := c.dial(c.closing)
	if err != nil {
		return nil, err
	}
	return wire.NewStream(serverConn{conn, context.AfterFunc(c.closing, func() { conn.Close() })}), nil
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

// markReal notes, while recording, that the running test uses a mock.real destination.
func (c *connection) markReal() {
	if c.sink != nil {
		c.sink.Add(call.Call{Protocol: protocols.Connection.Name, Destination: c.destination, Role: call.Real, At: time.Now()})
	}
}

// recorded reports whether a replay has any call to a destination.
func (p *Proxy) recorded(destination string) bool {
	return p.book != nil && len(p.book.Protocols(destination)) > 0
}

// note records an event of this connection.
func (c *connection) note(role call.Role, event call.Call, reply tree.Node) {
	event.Role, event.At, event.Reply = role, time.Now(), reply
	c.sink.Add(event)
}

func (c *connection) recording(p *wire.Protocol) *wire.Recording {
	return &wire.Recording{
		App: c.app, Server: c.server, Protocol: p, Destination: c.destination,
		TLS: c.recordTLS, Sink: c.sink, Shared: &c.shared, Monitored: c.connects.monitor,
	}
}

// miss fails the run for a connection that could not be served, as a call with no recorded answer does.
func (c *connection) miss(p *wire.Protocol, cause string) {
	c.book.Answer(call.Call{Protocol: p.Name, Destination: c.destination, Key: cause, Request: tree.Obj(tree.Str(cause).As("cause"))})
}

// firstBytes returns the app's first bytes once there are enough to go by, or
// nothing if the connection ended without any.
func (c *connection) firstBytes() []byte {
	const (
		enough = 24                    // bytes; with that many, we wait for no more
		pause  = 20 * time.Millisecond // after which a shorter message is taken to be whole
	)
	_, err := c.app.In.Peek(1)
	first, _ := c.app.In.Peek(c.app.In.Buffered())
	for err == nil && len(first) < enough && !bytes.HasSuffix(first, []byte("\n")) && protocols.OpenedBy(first) == nil {
		first, err = c.app.Await(pause)
	}
	c.pickHost(first)
	return first
}

// event is the call for something that happens below any protocol.
func event(destination, name string, details ...tree.Node) call.Call {
	request := tree.Obj(tree.Str(name).As("event")).With(details...)
	return call.Call{Protocol: protocols.Connection.Name, Destination: destination, Key: name, Request: request}
}
