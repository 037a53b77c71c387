package wire

import (
	"bufio"
	"errors"
	"io"
	"sync"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// Recording is one connection between the app and a live dependency.
type Recording struct {
	App, Server *Stream
	Protocol    *Protocol
	Destination string
	TLS         TLS
	Sink        call.Sink
	Shared      *sync.Map // for what a protocol learns across the connections of this run of the app
	// Monitored says that the driver probes a host:port on its own timer, so that failing to connect to it is no test's call.
	Monitored func(hostPort string)
	// Answered says when the reply of the call being recorded came. A protocol that decodes
	// behind the traffic must set it, as Server may have received later replies by then.
	Answered func() time.Time
}

// StartTLS is called when the app's next bytes are a TLS hello. It replaces App
// and Server with the streams inside TLS. After an error the connection is over
// and any loss is noted: return that error.
func (r *Recording) StartTLS() error {
	app, server, err := r.TLS(r.App, r.Server)
	if err == nil {
		r.App, r.Server = app, server
	}
	return err
}

// Call records a call that the app made at the given time, and notes the credentials that request masks.
func (r *Recording) Call(at time.Time, request, reply tree.Node, withheld ...tree.Node) {
	r.add(call.Owned, at, request, reply, withheld...)
}

// Plumbing records an exchange that belongs to no test.
func (r *Recording) Plumbing(request, reply tree.Node) {
	r.add(call.Plumbing, time.Now(), request, reply)
}

// Pushed records a message that the server sent unasked to a subscription.
func (r *Recording) Pushed(subscription, message tree.Node) {
	r.add(call.Pushed, r.Server.Arrived(), subscription, message)
}

// Lost marks the running test as incompletely captured. The
// cause becomes evidence, so it must not quote that traffic.
func (r *Recording) Lost(cause string) {
	r.add(call.Lost, time.Now(), tree.Obj(tree.Str(cause).As("cause")), tree.Node{})
}

func (r *Recording) add(role call.Role, at time.Time, request, reply tree.Node, withheld ...tree.Node) {
	c := call.Call{Protocol: r.Protocol.Name, Destination: r.Destination, Role: role, At: at, Request: request, Reply: reply, Withheld: withheld}
	if role == call.Owned && r.App != nil {
		c.Client = r.App.client()
	}
	if role == call.Owned && reply.Exists() && r.Server != nil {
		c.Connection = r.Server.number
		answered := r.Server.Arrived()
		if r.Answered != nil {
			answered = r.Answered()
		}
		c.Took = max(0, answered.Sub(at).Truncate(time.Microsecond))
	}
	r.Sink.Add(c)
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
	var sending func()
	err := Guard(func() error { return decode(bufio.NewReader(io.TeeReader(from, to))) })
	if err != nil && !Ended(err) {
		r.Lost(err.Error())
		if from == r.App { // a pooled connection goes on to serve other tests
			sending = func() { r.Lost(err.Error()) }
		}
	}
	copyRest(from, to, sending)
}

// Pipe forwards bytes both ways until the connection ends. sending, if not nil,
// is called before each burst of the app's bytes moves on.
func Pipe(app, server *Stream, sending func()) {
	var sides sync.WaitGroup
	sides.Go(func() { copyRest(app, server, sending) })
	copyRest(server, app, nil)
	sides.Wait()
}

func copyRest(from, to *Stream, sending func()) {
	var in io.Reader = from
	if sending != nil {
		in = io.TeeReader(from, Watcher(func([]byte) { sending() }))
	}
	if _, err := io.Copy(to, in); err != nil {
		from.Close()
		to.Close()
	}
	to.CloseWrite()
}

// Guard turns a decoder's panic into an error. The panic's value is left out,
// as it may quote traffic.
func Guard(decode func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the decoder failed on this traffic")
		}
	}()
	return decode()
}
