// Package dns records and replays name look-ups as plumbing, and remembers
// which names the app knows each address by.
package dns

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

const askTimeout = 5 * time.Second

// Protocol is DNS. Its traffic goes to a Resolver.
var Protocol = &wire.Protocol{
	Protocol: call.Protocol{
		Name:  "DNS",
		Key:   func(request tree.Node) string { return request.Get("type").Text + " " + request.Get("name").Text },
		Label: func(request tree.Node) string { return request.Get("type").Text + " look-up" },
	},
}

// destination is the same for every server, as machines have different ones.
const destination = "dns:53"

// Besides DNS's own types, a recording holds these.
const (
	typeShort = "short name" // the full name that a search domain or a hosts file gave
	typeHosts = "hosts file" // the name that the hosts file gave an address
)

func lookup(name, kind string) call.Call {
	request := tree.Obj(tree.Str(name).As("name"), tree.Str(kind).As("type"))
	return call.Call{Protocol: Protocol.Name, Destination: destination, Key: Protocol.Key(request), Request: request}
}

// Ask puts a message to a real server.
type Ask = func(context.Context, []byte) ([]byte, error)

// Resolver answers the look-ups of one run of the app.
type Resolver struct {
	machine Machine
	sink    call.Sink         // set while recording
	book    call.Book         // set in a replay
	live    func(string) bool // the names that a replay resolves for real

	mu       sync.Mutex
	names    map[netip.Addr][]string // the latest looked up first
	failures map[string]call.Call
	madeUp   map[string]netip.Addr
	cutShort sync.Map // the queries whose answers did not fit a datagram
}

// Recorder returns a resolver that asks the real servers.
func Recorder(sink call.Sink, m Machine) *Resolver {
	return &Resolver{machine: m, sink: sink, names: map[netip.Addr][]string{}, failures: map[string]call.Call{}}
}

// Replayer returns a resolver that asks a real server only for live names.
func Replayer(book call.Book, m Machine, live func(name string) bool) *Resolver {
	return &Resolver{machine: m, book: book, live: live, names: map[netip.Addr][]string{}, madeUp: map[string]netip.Addr{}}
}

// Resolve answers a message. It returns nil for what gets no answer.
func (r *Resolver) Resolve(ctx context.Context, message []byte, ask Ask) []byte {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	forward := func() []byte {
		response, err := ask(ctx, message)
		if err != nil {
			return nil
		}
		return response
	}
	q, ok := parseQuery(message)
	switch {
	case r.sink == nil && !ok:
		r.book.Answer(lookup("", "unreadable"))
		return nil
	case r.sink == nil:
		return r.replay(q, forward)
	case !ok:
		return forward()
	}
	return r.record(q, forward())
}

// learn notes that the app now knows the reply's addresses by name.
func (r *Resolver) learn(name string, reply tree.Node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, record := range reply.Get("records").Kids {
		if ip, err := netip.ParseAddr(record.Get("data").Text); err == nil && isAddress(record.Get("type").Text) {
			others := slices.DeleteFunc(slices.Clone(r.names[ip]), func(n string) bool { return n == name })
			r.names[ip] = append([]string{name}, others...)
		}
	}
}

func (r *Resolver) lookedUp(ip netip.Addr) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.names[ip]
}

// Names lists the names under which the app may be connecting to ip, the likeliest first.
func (r *Resolver) Names(ip netip.Addr) []string {
	if names := r.lookedUp(ip); len(names) > 0 {
		return names
	}
	hosts := r.machine.Hosts[ip]
	if r.sink != nil && len(hosts) > 0 {
		r.recordHosts(ip, hosts)
		return hosts[:1]
	}
	if r.book == nil {
		return nil
	}
	if reply, ok := r.book.Plumbing(lookup(ip.String(), typeHosts)); ok {
		return []string{reply.Text}
	}
	var names []string
	for _, host := range hosts {
		name, _ := r.recorded(host, typeName(dnsmessage.TypeA))
		names = append(names, name)
	}
	return names
}

// Aliases lists the ways in which a user may write the name that the app has for ip.
func (r *Resolver) Aliases(ip netip.Addr) []string {
	names := r.lookedUp(ip)
	if len(names) == 0 {
		return r.machine.Hosts[ip]
	}
	return slices.Concat(r.machine.spellings(names[0]), r.machine.Hosts[ip])
}
