package wire

import (
	"bufio"
	"io"
	"sync"
	"time"

	"provenflow/internal/call"
	"provenflow/internal/tree"
)

// Recording is one connection between the app and a live dependency.
type Recording struct {
	App, Server *Stream
	Protocol    *Protocol
	Destination string
	TLS         TLS
	Sink        call.Sink
}

// Call records a call that the app made at the given time.
func (r *Recording) Call(at time.Time, request, reply tree.Node) {
	r.add(call.Owned, at, request, reply)
}

// Plumbing records an exchange that belongs to no test.
func (r *Recording) Plumbing(request, reply tree.Node) {
	r.add(call.Plumbing, time.Now(), request, reply)
}

// Pushed records a message that the server sent unasked to a subscription.
func (r *Recording) Pushed(subscription, message tree.Node) {
	r.add(call.Pushed, r.Server.Arrived(), subscription, message)
}

// Lost charges the running test with traffic that could not be captured. The
// cause becomes evidence, so it must not quote that traffic.
func (r *Recording) Lost(cause string) {
	r.add(call.Lost, time.Now(), tree.Obj(tree.Str(cause).As("cause")), tree.Node{})
}

func (r *Recording) add(role call.Role, at time.Time, request, reply tree.Node) {
	r.Sink.Add(call.Call{Protocol: r.Protocol.Name, Destination: r.Destination, Role: role, At: at, Request: request, Reply: reply})
}

// Relay forwards the original bytes both ways until the connection ends, while
// two decoders, each on its own goroutine, read copies. Bytes move as they are
// read, so a decoder waits for nothing but its reader and, briefly, the other
// decoder. One that stops early never stops the traffic, and its error is a loss.
func (r *Recording) Relay(fromApp, fromServer func(*bufio.Reader) error) {
	var sides sync.WaitGroup
	sides.Go(func() { r.forward(r.App, r.Server, fromApp) })
	r.forward(r.Server, r.App, fromServer)
	sides.Wait()
}

func (r *Recording) forward(from, to *Stream, decode func(*bufio.Reader) error) {
	copied := io.TeeReader(from, to)
	if err := decode(bufio.NewReader(copied)); err != nil && !Ended(err) {
		r.Lost(err.Error())
	}
	if _, err := io.Copy(io.Discard, copied); err != nil {
		from.Close()
		to.Close()
	}
	to.CloseWrite()
}
