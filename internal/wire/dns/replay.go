package dns

import (
	"math"
	"net/netip"
	"slices"

	"golang.org/x/net/dns/dnsmessage"

	"provenflow/internal/model/tree"
)

func (r *Resolver) replay(q query, forward func() []byte) []byte {
	if r.machine.Renamed != "" && slices.Contains(r.machine.spellings(q.name), r.machine.Renamed) {
		if q.question.Type == dnsmessage.TypeA {
			return r.fit(q, addressReply(r.machine.Own))
		}
		return r.fit(q, tree.Obj())
	}
	name, reply := r.recorded(q.name, q.kind)
	if r.live(name) || slices.ContainsFunc(r.machine.spellings(q.name), r.live) {
		if response := forward(); response != nil {
			answer, _ := parseReply(response)
			r.learn(name, answer)
			return response
		}
		if !reply.Exists() {
			reply = failed(dnsmessage.RCodeServerFailure)
		}
	}
	if !reply.Exists() {
		reply = r.invent(name, q)
	}
	r.learn(name, reply)
	if name != q.name && found(reply) && q.question.Type != dnsmessage.TypeCNAME {
		reply = aliasOf(name, reply)
	}
	return r.fit(q, reply)
}

// aliasOf answers through a CNAME, so that the canonical name is the recorded one under any search domain.
func aliasOf(name string, reply tree.Node) tree.Node {
	owner := tree.Str(name + ".")
	records := []tree.Node{tree.Obj(tree.Str("CNAME").As("type"), owner.As("data"))}
	for _, record := range reply.Get("records").Kids {
		records = append(records, record.With(owner.As("name"))) // a name of its own comes first
	}
	return tree.Obj(tree.Arr(records...).As("records"))
}

// fit truncates a long answer, as a server does over UDP. The same query then
// comes again, over TCP, and gets all of it.
func (r *Resolver) fit(q query, reply tree.Node) []byte {
	if _, again := r.cutShort.LoadAndDelete(q); again {
		q.room = math.MaxUint16
	}
	response, truncated := q.respond(reply)
	if truncated {
		r.cutShort.Store(q, true)
	}
	return response
}

// recorded finds what a name stood for in the recording, whatever search domain
// either machine adds to it. The reply is Absent for a name that it never saw.
func (r *Resolver) recorded(asked, kind string) (name string, reply tree.Node) {
	spellings := r.machine.spellings(asked)
	for _, name = range spellings {
		direct := r.reply(name, kind)
		if searched := name == asked && len(spellings) > 1; found(direct) || searched && direct.Exists() {
			return name, direct
		}
		if full, ok := r.book.Plumbing(lookup(name, typeShort)); ok {
			return full.Text, r.reply(full.Text, kind)
		}
		if direct.Exists() {
			reply = direct
		}
	}
	return name, reply
}

// reply takes a missing address family for empty: machines differ in which they ask for.
func (r *Resolver) reply(name, kind string) tree.Node {
	reply, ok := r.book.Plumbing(lookup(name, kind))
	if other, isFamily := otherFamily[kind]; !ok && isFamily {
		if reply, _ = r.book.Plumbing(lookup(name, other)); found(reply) {
			return tree.Obj()
		}
	}
	return reply
}

// invent answers for a name that was never recorded. An error could be
// swallowed, so the name gets an address, and the call to it is what misses.
func (r *Resolver) invent(name string, q query) tree.Node {
	switch q.question.Type {
	case dnsmessage.TypeA:
		return addressReply(r.makeUp(name))
	case dnsmessage.TypeAAAA, dnsmessage.TypeCNAME, dnsmessage.TypeHTTPS:
		return tree.Obj()
	case dnsmessage.TypePTR: // libraries ask for the machine's own name
	default: // no call would follow that could miss
		r.book.Answer(lookup(name, q.kind))
	}
	return failed(dnsmessage.RCodeNameError)
}

// makeUp hands out addresses from 198.18.0.0/15, which is set aside for tests.
func (r *Resolver) makeUp(name string) netip.Addr {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, ok := r.madeUp[name]; !ok {
		n := len(r.madeUp) + 1
		r.madeUp[name] = netip.AddrFrom4([4]byte{198, 18 | byte(n>>16&1), byte(n >> 8), byte(n)})
	}
	return r.madeUp[name]
}
