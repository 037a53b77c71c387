package dns

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

func (r *Resolver) record(q query, response []byte) []byte {
	if response == nil {
		response, _ = q.respond(failed(dnsmessage.RCodeServerFailure))
	}
	reply, whole := parseReply(response)
	r.learn(q.name, reply)
	if !whole {
		return response // the app asks again over TCP
	}
	c := lookup(q.name, q.kind)
	if !found(reply) {
		r.mu.Lock()
		defer r.mu.Unlock()
		c.Reply = reply
		r.failures[c.Key] = c
		return response
	}
	r.add(c, reply)
	for _, short := range r.machine.spellings(q.name)[1:] {
		r.add(lookup(short, typeShort), tree.Str(q.name))
	}
	return response
}

// Flush records the look-ups that found nothing. They come last because the
// first answer is the one kept, and a name may have resolved on a later try.
func (r *Resolver) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(r.failures)) {
		r.add(r.failures[key], r.failures[key].Reply)
	}
}

// recordHosts keeps a line of the hosts file for machines that lack it.
func (r *Resolver) recordHosts(ip netip.Addr, names []string) {
	r.add(lookup(ip.String(), typeHosts), tree.Str(names[0]))
	r.add(lookup(names[0], addressType(ip)), addressReply(ip))
	for _, alias := range names[1:] {
		r.add(lookup(alias, typeShort), tree.Str(names[0]))
	}
}

func (r *Resolver) add(c call.Call, reply tree.Node) {
	c.Role, c.At, c.Reply = call.Plumbing, time.Now(), reply
	r.sink.Add(c)
}
