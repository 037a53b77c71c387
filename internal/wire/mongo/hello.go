package mongo

import (
	"slices"

	"provenflow/internal/model/tree"
)

// negotiated fields of a hello belong to one connection. A driver that is told no topologyVersion
// polls at its own slow pace, and asks for no heartbeats that wait or stream.
var negotiated = set("topologyVersion compression speculativeAuthenticate saslSupportedMechs helloOk ismaster isWritablePrimary")

// unrecordedHello is the hello of a server that the recording never heard from. An error would make a driver
// wait for a better server. This makes it send its command, or drop the host from its replica set.
var unrecordedHello = tree.Obj(
	tree.Int(16<<20).As("maxBsonObjectSize"), tree.Int(48_000_000).As("maxMessageSizeBytes"), tree.Int(100_000).As("maxWriteBatchSize"),
	tree.Int(30).As("logicalSessionTimeoutMinutes"), tree.Int(0).As("minWireVersion"), tree.Int(25).As("maxWireVersion"), succeeded)

// helloRequest keeps a server's roles apart, since it may be elected during a recording.
func helloRequest(writable bool) tree.Node {
	return plumbing("hello", true).With(tree.Boolean(writable).As("writable"))
}

// members lists the hosts of the replica set that a hello describes, the electable ones first.
func members(hello tree.Node) (hosts []string) {
	for _, host := range slices.Concat(hello.Get("hosts").Kids, hello.Get("passives").Kids, hello.Get("arbiters").Kids) {
		hosts = append(hosts, host.Text)
	}
	return hosts
}

// callDestination is one for a whole replica set, as drivers pick the member to read from at random.
func callDestination(hello tree.Node, dialled string) string {
	if hosts, electable := members(hello), len(hello.Get("hosts").Kids); len(hosts) > 1 && electable > 0 {
		return slices.Min(hosts[:electable])
	}
	return dialled
}

func (r *recorder) hello(reply tree.Node) {
	if !isOK(reply) {
		return
	}
	r.Plumbing(helloRequest(reply.Get("isWritablePrimary").True() || reply.Get("ismaster").True()), without(reply, negotiated))
	for _, host := range members(reply) {
		r.Monitored(host)
	}
	calls := *r.Recording
	calls.Destination = callDestination(reply, r.Destination)
	r.calls.Store(&calls)
}

func (r *replayer) hello(command tree.Node) tree.Node {
	reply, writable := r.Plumbing(helloRequest(true))
	if !writable {
		reply, _ = r.Plumbing(helloRequest(false))
	}
	if !reply.Exists() {
		reply, writable = unrecordedHello, true
	}
	r.calls.Destination = callDestination(reply, r.Destination)
	role := "ismaster"
	if name(command) == "hello" {
		role = "isWritablePrimary"
	}
	// Ignoring speculativeAuthenticate makes a driver log in the ordinary way.
	var mechanisms tree.Node
	if command.Get("saslSupportedMechs").Exists() {
		mechanisms = tree.Strings([]string{scramSHA256, scramSHA1})
	}
	return reply.With(tree.Boolean(writable).As(role), command.Get("helloOk"), mechanisms.As("saslSupportedMechs"))
}
