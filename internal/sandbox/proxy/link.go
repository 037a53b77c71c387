package proxy

import (
	"bytes"
	"net"
	"path/filepath"
	"slices"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/wire"
	"provenflow/internal/wire/protocols"
)

// link is one connection of the app's.
type link struct {
	*Proxy
	to          tap.Addr
	dial        dialer
	destination string
	hosts       []string // the names that share the address, the latest looked up first
	app, server *wire.Stream
	fresh       bool // nothing has been exchanged, so another connection to the server would do as well
}

func (p *Proxy) newLink(to tap.Addr, dial dialer) *link {
	l := &link{Proxy: p, to: to, dial: dial, fresh: true}
	candidates, aliases := l.spellings()
	if i := slices.IndexFunc(aliases, p.real.Has); i >= 0 {
		l.destination = aliases[i]
	} else {
		l.destination = candidates[max(0, slices.IndexFunc(candidates, p.recorded))]
	}
	return l
}

// spellings returns what the destination may be called in a recording, best
// first, and what it may be called in mock.real.
func (l *link) spellings() (candidates, aliases []string) {
	if !l.to.IP.IsValid() {
		candidates = []string{"unix:" + portable(l.site.Dir, l.to.Path), "unix:" + l.to.Path}
		return candidates, candidates
	}
	ip, port := l.to.IP.Addr(), l.to.IP.Port()
	if literal(ip) != localhost {
		l.hosts = l.names.Names(ip)
	}
	for _, host := range append(slices.Clone(l.hosts), literal(ip)) {
		candidates = append(candidates, hostPort(host, port))
	}
	aliases = []string{candidates[0], hostPort(literal(ip), port)}
	for _, host := range l.names.Aliases(ip) {
		aliases = append(aliases, hostPort(host, port))
	}
	return candidates, aliases
}

// portable writes a path inside the project as another checkout would see it.
func portable(dir, path string) string {
	if inside, err := filepath.Rel(dir, path); err == nil && dir != "/" && filepath.IsLocal(inside) {
		return "./" + inside
	}
	return path
}

// refine tells names that share an address apart by the one that the app's
// first bytes spell out, as a TLS hello and a Host header do.
func (l *link) refine(first []byte) {
	best := ""
	for _, host := range l.hosts {
		if len(l.hosts) > 1 && len(host) > len(best) && bytes.Contains(first, []byte(host)) {
			best = host
		}
	}
	if best != "" {
		l.destination = hostPort(best, l.to.IP.Port())
	}
	l.hosts = nil
}

// host is the destination without its port.
func (l *link) host() string {
	host, _, _ := net.SplitHostPort(l.destination)
	return host
}

func (p *Proxy) recorded(destination string) bool {
	return p.book != nil && len(p.book.Protocols(destination)) > 0
}

// note records an event of this connection.
func (l *link) note(role call.Role, c call.Call, reply tree.Node) {
	c.Role, c.At, c.Reply = role, time.Now(), reply
	l.sink.Add(c)
}

func (l *link) recording(p *wire.Protocol) *wire.Recording {
	return &wire.Recording{
		App: l.app, Server: l.server, Protocol: p, Destination: l.destination,
		TLS: l.recordTLS, Sink: l.sink, Shared: &l.shared, Monitored: l.outcomes.monitor,
	}
}

// miss holds a connection that could not be served against the run.
func (l *link) miss(p *wire.Protocol, cause string) {
	l.book.Answer(call.Call{Protocol: p.Name, Destination: l.destination, Key: cause, Request: tree.Obj(tree.Str(cause).As("cause"))})
}

// opening returns the app's first bytes once there are enough to go by, or
// nothing if the connection ended without any.
func (l *link) opening() []byte {
	const enough, patience = 24, 20 * time.Millisecond
	_, err := l.app.In.Peek(1)
	first, _ := l.app.In.Peek(l.app.In.Buffered())
	for err == nil && len(first) < enough && !bytes.HasSuffix(first, []byte("\n")) && protocols.OpenedBy(first) == nil {
		first, err = l.app.Await(patience)
	}
	l.refine(first)
	return first
}

// event is the call for something that happens below any protocol.
func event(destination, name string, details ...tree.Node) call.Call {
	request := tree.Obj(tree.Str(name).As("event")).With(details...)
	return call.Call{Protocol: protocols.Connection.Name, Destination: destination, Key: name, Request: request}
}
