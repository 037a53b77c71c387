// Package proxy stands between the tap and the protocols. It names each
// connection's destination, opens tunnels and TLS, recognises what is spoken
// inside, and hands the connection to that protocol.
//
// Protocols come from the table in wire/protocols. The proxy names only two: dns, whose look-ups
// give destinations their names, and tcp, which takes what no other recognises.
package proxy

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/dest"
	"provenflow/internal/model/ignore"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/wire"
	"provenflow/internal/wire/dns"
	"provenflow/internal/wire/protocols"
)

// closeGrace is how long connections may go on after the app has stopped.
const closeGrace = 500 * time.Millisecond

type dialer = func(context.Context) (net.Conn, error)

// Proxy is the network of one run of the app.
type Proxy struct {
	sink call.Sink // set while recording
	book call.Book // set in a replay
	real dest.Real
	live Live // in a refresh, which has both a sink and a book
	site Site

	names              *dns.Resolver
	connects, replayed connectLog
	activity           activity
	tlsStates          sync.Map // destination to *tlsState
	unsettled          sync.Map // a channel for each connection that missConnect has not decided about
	shared             sync.Map // the protocols' own

	mu      sync.Mutex
	closed  bool
	closing context.Context
	cancel  context.CancelFunc
	serving sync.WaitGroup
}

// Recorder returns a proxy that forwards the app's traffic and adds its calls to sink.
func Recorder(sink call.Sink, real dest.Real, site Site) *Proxy {
	site.Ignore = listOf(site)
	sink = ignoringSink{sink, site.Ignore}
	return start(&Proxy{sink: sink, real: real, site: site, names: dns.Recorder(sink, site.Resolvers)})
}

// Replayer returns a proxy that answers from book, and dials only what real lists.
func Replayer(book call.Book, real dest.Real, site Site) *Proxy {
	site.Ignore = listOf(site)
	book = ignoringBook{Book: book, list: site.Ignore}
	return start(&Proxy{book: book, real: real, site: site, names: dns.Replayer(book, site.Resolvers, real.HasHost)})
}

// Live says what a refresh lets out.
type Live struct {
	Whole      dest.Real // every call goes there
	Unanswered dest.Real // only an HTTP call that the book has no answer for
}

// Refresher returns a proxy that records the calls to what is live, and answers the others from book.
func Refresher(sink call.Sink, book call.Book, live Live, real dest.Real, site Site) *Proxy {
	site.Ignore = listOf(site)
	sink, book = ignoringSink{sink, site.Ignore}, ignoringBook{Book: book, list: site.Ignore}
	return start(&Proxy{sink: sink, book: book, live: live, real: real, site: site, names: dns.Replayer(book, site.Resolvers, slices.Concat(real, live.Whole, live.Unanswered).HasHost)})
}

func listOf(site Site) *ignore.List {
	if site.Ignore == nil {
		return ignore.New(ignore.Options{Protocols: protocols.All})
	}
	return site.Ignore
}

func start(p *Proxy) *Proxy {
	p.connects.of, p.replayed.of = map[string]*history{}, map[string]*history{}
	p.closing, p.cancel = context.WithCancel(context.Background())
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
	c := p.newConnection(to, dial)
	handle, err := c.connect()
	if err != nil {
		p.serving.Done()
		return nil, err
	}
	stillOpen := context.AfterFunc(p.closing, p.serving.Done) // the app may die before it is connected
	return func(app net.Conn) {
		defer app.Close()
		if !stillOpen() {
			return
		}
		defer p.serving.Done()
		release := context.AfterFunc(p.closing, func() { app.Close() })
		defer release()
		c.app = wire.NewStream(app)
		defer p.activity.opened(c.app, c.destination)()
		defer c.closeBoth()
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
	grace := time.AfterFunc(closeGrace, p.cancel)
	p.serving.Wait()
	grace.Stop()
	p.cancel()
	if p.sink != nil {
		p.connects.record(p.sink)
		p.names.Flush()
	}
	p.site.Close()
}
