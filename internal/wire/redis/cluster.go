package redis

import (
	"net"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/dest"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// A cluster is one destination, since clients pick its nodes at random: to subscribe, to read from a replica, and for
// a command with no key. Once the app has been told the nodes, the calls to each go under the name that sorts first.

// membership is plumbing at each node. Its reply has the cluster's "destination", and the "seed" that listed the nodes.
var membership = tree.Obj(tree.Boolean(true).As("cluster"))

// nodeLocal commands are about one node's share of the keys, so their calls name it.
var nodeLocal = set("KEYS, SCAN, DBSIZE, FLUSHDB, FLUSHALL")

// home is the key, in Recording.Shared, of the destination that a node's calls go under. It never changes.
type home string

// noteCluster takes the reply to plumbing, which may list a cluster's nodes.
func noteCluster(r *wire.Recording, c command, reply tree.Node) {
	nodes := clusterNodes(c, reply, r.Destination)
	if len(nodes) < 2 {
		return
	}
	cluster, _ := r.Shared.LoadOrStore(home(r.Destination), slices.Min(nodes))
	for _, node := range append(nodes, r.Destination) {
		if its, _ := r.Shared.LoadOrStore(home(node), cluster); its == cluster {
			r.Shared.Store(member(node), true)
			recordingAt(r, node).Plumbing(membership, tree.Obj(tree.Str(cluster.(string)).As("destination"), tree.Str(r.Destination).As("seed")))
		}
	}
}

// member is the key, in Recording.Shared, of a node that is known to be in a cluster.
type member string

func recordingAt(r *wire.Recording, destination string) *wire.Recording {
	at := *r
	at.Destination = destination
	return &at
}

func replayingAt(r *wire.Replaying, destination string) *wire.Replaying {
	at := *r
	at.Destination = destination
	return &at
}

// onNode adds the node to a request in a cluster, if it matters.
func onNode(request tree.Node, node string) tree.Node {
	if nodeLocal[request.Get("command").Text] {
		return request.With(tree.Str(node).As("node"))
	}
	return request
}

func isRedirection(reply tree.Node) bool {
	text := reply.Get("error").Text
	return strings.HasPrefix(text, "MOVED ") || strings.HasPrefix(text, "ASK ")
}

// nodeLine is the start of a line of CLUSTER NODES: an id, then host:port@bus.
var nodeLine = regexp.MustCompile(`(?m)^\S+ (\S*):(\d+)@`)

// clusterNodes returns the destinations that a reply lists. A node with no host is on that of the one which was asked.
func clusterNodes(c command, reply tree.Node, asked string) (nodes []string) {
	add := func(host, port string) {
		if host == "" {
			host, _, _ = net.SplitHostPort(asked)
		}
		if node := dest.Canonical(net.JoinHostPort(host, port)); node != "" {
			nodes = append(nodes, node)
		}
	}
	switch c.name {
	case "CLUSTER SLOTS":
		for _, slots := range reply.Kids {
			for _, node := range slots.Kids {
				if len(node.Kids) > 1 {
					add(node.Kids[0].Text, node.Kids[1].Text)
				}
			}
		}
	case "CLUSTER NODES":
		for text := range reply.Texts() {
			for _, line := range nodeLine.FindAllStringSubmatch(text, -1) {
				add(line[1], line[2])
			}
		}
	case "CLUSTER SHARDS": // names and values alternate, and a node's ports come before its endpoint
		var name string
		var ports []string
		for text := range reply.Texts() {
			switch name {
			case "port", "tls-port":
				ports = append(ports, text)
			case "endpoint":
				for _, port := range ports {
					add(text, port)
				}
				ports = nil
			}
			name = text
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
