// Package proxy stands between the tap and the protocols. It names each
// connection's destination, opens tunnels and TLS, recognises what is spoken
// inside, and hands the connection to that protocol.
package proxy

import (
	"context"
	"net"
	"sync"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/wire"
	"provenflow/internal/wire/dns"
)

// closeGrace is how long connections may go on after the app has stopped.
const closeGrace = 500 * time.Millisecond

type dialer = func(context.Context) (net.Conn, error)

// Proxy is the network of one run of the app.
type Proxy struct {
	sink call.Sink // set while recording
	book call.Book // set in a replay
	real Real
	site Site

	names    *dns.Resolver
	outcomes outcomes
	tlsNotes sync.Map // destination to *tlsNote
	shared   sync.Map // the protocols' own

	mu      sync.Mutex
	closed  bool
	closing context.Context
	cut     context.CancelFunc
	serving sync.WaitGroup
}

// Recorder returns a proxy that forwards the app's traffic and adds its calls to sink.
func Recorder(sink call.Sink, real Real, site Site) *Proxy {
	return start(&Proxy{sink: sink, real: real, site: site, names: dns.Recorder(sink, site.Resolvers)})
}

// Replayer returns a proxy that answers from book, and dials only what real lists.
func Replayer(book call.Book, real Real, site Site) *Proxy {
	return start(&Proxy{book: book, real: real, site: site, names: dns.Replayer(book, site.Resolvers, real.HasHost)})
}

func start(p *Proxy) *Proxy {
	p.closing, p.cut = context.WithCancel(context.Background())
	return p
}

// Env returns the variables that make the app, and only the app, trust our certificates.
func (p *Proxy) Env() []string { return p.site.TrustVars }

// Resolve implements tap.Network.
func (p *Proxy) Resolve(query []byte, ask func(context.Context, []byte) ([]byte, error)) []byte {
	return p.names.Resolve(p.closing, query, ask)
}

// Connect implements tap.Network.
func (p *Proxy) Connect(to tap.Addr, dial func(context.Context) (net.Conn, error)) (serve func(net.Conn), err error) {
	if !p.admit() {
		return nil, net.ErrClosed
	}
	l := p.newLink(to, dial)
	handle, err := l.connect()
	if err != nil {
		p.serving.Done()
		return nil, err
	}
	claim := context.AfterFunc(p.closing, p.serving.Done) // the app may die before it is connected
	return func(app net.Conn) {
		defer app.Close()
		if !claim() {
			return
		}
		defer p.serving.Done()
		release := context.AfterFunc(p.closing, func() { app.Close() })
		defer release()
		l.app = wire.NewStream(app)
		defer l.hangUp()
		handle()
	}, nil
}

func (p *Proxy) admit() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.serving.Add(1)
	}
	return !p.closed
}

// Close is called after the app has stopped. It returns when all calls have
// reached the sink or the book.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	grace := time.AfterFunc(closeGrace, p.cut)
	p.serving.Wait()
	grace.Stop()
	p.cut()
	if p.sink != nil {
		p.outcomes.record(p.sink)
		p.names.Flush()
	}
	p.site.Close()
}
