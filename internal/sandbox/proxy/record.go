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
func (l *link) record() {
	if l.serverSpeaksFirst() {
		if greeting, _ := l.server.In.Peek(l.server.In.Buffered()); len(greeting) > 0 {
			l.recordAs(cmp.Or(protocols.GreetedBy(greeting), tcp.Protocol))
			return
		}
		l.recordSilence()
		return
	}
	switch first := l.opening(); {
	case len(first) == 0:
		l.recordSilence()
	case opensTLS(first):
		if app, server, err := l.recordTLS(l.app, l.server); err == nil {
			l.app, l.server = app, server
			l.record()
		}
	case opensTunnel(first):
		err := l.recordTunnel()
		l.rescue(l.recording(protocols.Connection), err)
	default:
		l.recordAs(cmp.Or(protocols.OpenedBy(first), tcp.Protocol))
	}
}

// recordSilence notes a connection on which nothing was said: a port probe, or a pool's spare.
func (l *link) recordSilence() {
	l.note(call.Plumbing, event(l.destination, "open"), tree.Nil())
}

func (l *link) recordAs(p *wire.Protocol) {
	l.fresh = false
	r := l.recording(p)
	l.rescue(r, wire.Guard(func() error { return p.Record(r) }))
}

// rescue keeps the traffic going after a decoder has given up on it.
func (l *link) rescue(r *wire.Recording, err error) {
	if err != nil && !wire.Ended(err) {
		lost := func() { r.Lost(err.Error()) }
		lost()
		wire.Pipe(r.App, r.Server, lost)
	}
}

// serverSpeaksFirst waits until one side sends something or hangs up.
func (l *link) serverSpeaksFirst() bool {
	spoke := make(chan *wire.Stream, 2)
	sides := []*wire.Stream{l.app, l.server}
	for _, side := range sides {
		go func() {
			side.In.Peek(1)
			spoke <- side
		}()
	}
	first := <-spoke
	for _, side := range sides {
		side.SetReadDeadline(time.Unix(1, 0))
		defer side.SetReadDeadline(time.Time{})
	}
	<-spoke
	greeting, _ := l.server.In.Peek(l.server.In.Buffered())
	return first == l.server && l.app.In.Buffered() == 0 && !protocols.SentEarly(greeting)
}
