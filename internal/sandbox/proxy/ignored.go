package proxy

import (
	"slices"
	"strings"
	"sync"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/ignore"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/dns"
	"provenflow/internal/wire/protocols"
	"provenflow/internal/wire/tcp"
)

// ignoringSink leaves out the ignored calls that no replay has a use for.
type ignoringSink struct {
	call.Sink
	list *ignore.List
}

func (s ignoringSink) Add(c call.Call) {
	if m := s.list.Match(&c); m.Unstored {
		c = m.Mark(c.Destination)
	}
	s.Sink.Add(c)
}

// ignoringBook answers the ignored calls itself.
type ignoringBook struct {
	call.Book
	list *ignore.List
	// counted, if set, is told before each call is answered whether it counts.
	counted func(bool)
}

func (b ignoringBook) tell(m ignore.Match) (ignored bool) {
	if b.counted != nil {
		b.counted(!m.Ignored())
	}
	return m.Ignored()
}

func (b ignoringBook) Answer(c call.Call) (tree.Node, bool) {
	// gRPC clients ask for these before any connection, and that is the call.
	if name := c.Request.Get("name").Text; c.Protocol == dns.Protocol.Name && (strings.HasPrefix(name, "_grpc_config.") || strings.HasPrefix(name, "_grpclb._tcp.")) {
		return tree.Node{}, false
	}
	m := b.list.Next(&c)
	if !b.tell(m) {
		return b.Book.Answer(c)
	}
	if reply, ok := b.list.Reply(&c, m, false); ok {
		return reply, true
	}
	return madeUp(c, m), true
}

func madeUp(c call.Call, m ignore.Match) tree.Node {
	if m.Download { // with a status that stops a package manager, where 404 would send it elsewhere
		const advice = "keploy: a replay downloads nothing: fetch the app's packages before it, as with go mod download or npm ci"
		return tree.Obj(tree.Int(400).As("status"), tree.Str(advice).As("reason"), tree.Obj(tree.Str("text/plain").As("Content-Type")).As("header"), tree.Str(advice).As("body"))
	}
	p := protocols.Named(c.Protocol)
	if p == nil || p.Blank == nil {
		return tree.Obj()
	}
	return p.Blank(c.Request, m.Status)
}

func (b ignoringBook) Offer(c call.Call) (tree.Node, bool) {
	if m := b.list.Match(&c); m.Ignored() {
		return b.list.Reply(&c, m, true)
	}
	return b.Book.Offer(c)
}

// Plumbing is a login or the like, so the connection is not a collector's.
func (b ignoringBook) Plumbing(c call.Call) (tree.Node, bool) {
	if c.Protocol != protocols.Connection.Name && c.Protocol != tcp.Protocol.Name {
		b.tell(ignore.Match{})
	}
	return b.Book.Plumbing(c)
}

func (b ignoringBook) Protocols(destination string) []string {
	return append(slices.Clip(b.Book.Protocols(destination)), b.list.Protocols(destination)...)
}

func (b ignoringBook) Requests(c call.Call) []tree.Node {
	return append(slices.Clip(b.Book.Requests(c)), b.list.Requests(&c)...)
}

// firstCallTimeout is how long a connection to an unknown destination may take over TLS and its first request.
const firstCallTimeout = 2 * time.Second

// missConnect fails the run for a connection to an unknown destination, unless its first call turns out to be ignored.
// The function that it returns is called when the connection ends.
func (c *connection) missConnect() (ended func()) {
	connect, book := event(c.destination, "connect"), c.book // in a tunnel, that still watches the connection to the proxy
	var once sync.Once
	settled := make(chan struct{})
	c.unsettled.Store(settled, nil)
	settle := func(counts bool) {
		once.Do(func() {
			if counts {
				book.Answer(connect)
			} else if outer := book.(ignoringBook).counted; outer != nil {
				outer(false)
			}
			c.unsettled.Delete(settled)
			close(settled)
		})
	}
	watched := book.(ignoringBook)
	watched.counted = settle
	c.book = watched
	timer := time.AfterFunc(firstCallTimeout, func() { settle(true) })
	return func() {
		timer.Stop()
		settle(true)
	}
}

// Settle waits until the book knows of every connection to an unknown destination. It comes before the book's last look.
func (p *Proxy) Settle() {
	for settled := range p.unsettled.Range {
		<-settled.(chan struct{})
	}
}
