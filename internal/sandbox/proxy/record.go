package proxy

import (
	"cmp"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
	"provenflow/internal/wire/protocols"
	"provenflow/internal/wire/tcp"
)

// record unwraps the connection until it finds a protocol, and runs that.
func (c *connection) record() {
	if c.serverSpeaksFirst() {
		if greeting, _ := c.server.In.Peek(c.server.In.Buffered()); len(greeting) > 0 {
			c.recordAs(cmp.Or(protocols.GreetedBy(greeting), tcp.Protocol))
		} else {
			c.recordIdle()
		}
		return
	}
	first := c.firstBytes()
	switch telemetry := c.site.Ignore.TakesOnly(c.destination); {
	case telemetry.Ignored(): // unread, as its client may trust only its own CA
		c.sink.Add(telemetry.Mark(c.destination))
		wire.Pipe(c.app, c.server, nil)
	case len(first) == 0:
		c.recordIdle()
	case opensTLS(first):
		if app, server, err := c.recordTLS(c.app, c.server); err == nil {
			c.app, c.server = app, server
			c.record()
		}
	case opensTunnel(first):
		err := c.recordTunnel() // first, as it may change the destination
		c.relayAfterError(c.recording(protocols.Connection), err)
	default:
		c.recordAs(cmp.Or(protocols.OpenedBy(first), tcp.Protocol))
	}
}

// recordIdle notes a connection on which nothing was said: a port probe, or a pool's spare.
func (c *connection) recordIdle() {
	c.note(call.Plumbing, event(c.destination, "open"), tree.Nil())
}

func (c *connection) recordAs(p *wire.Protocol) {
	c.fresh = false
	r := c.recording(p)
	c.relayAfterError(r, wire.Guard(func() error { return p.Record(r) }))
}

// relayAfterError keeps the traffic going after a decoder has given up on it.
func (c *connection) relayAfterError(r *wire.Recording, err error) {
	if err != nil && !wire.Ended(err) {
		lost := func() { r.Lost(err.Error()) }
		lost()
		wire.Pipe(r.App, r.Server, lost)
	}
}

// serverSpeaksFirst waits until one side sends something or hangs up.
func (c *connection) serverSpeaksFirst() bool {
	spoke := make(chan *wire.Stream, 2)
	sides := []*wire.Stream{c.app, c.server}
	for _, side := range sides {
		go func() {
			side.In.Peek(1)
			spoke <- side
		}()
	}
	first := <-spoke
	for _, side := range sides {
		side.SetReadDeadline(time.Unix(1, 0)) // in the past, which ends the other Peek
		defer side.SetReadDeadline(time.Time{})
	}
	<-spoke
	greeting, _ := c.server.In.Peek(c.server.In.Buffered())
	return first == c.server && c.app.In.Buffered() == 0 && !protocols.SentEarly(greeting)
}
