// Package protocols is the one table of what an app can speak with its dependencies.
// To add a protocol, write a package that exports a wire.Protocol, and add it here.
package protocols

import (
	"slices"
	"strings"

	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
	"provenflow/internal/wire/dns"
	"provenflow/internal/wire/http1"
	"provenflow/internal/wire/http2"
	"provenflow/internal/wire/mongo"
	"provenflow/internal/wire/mysql"
	"provenflow/internal/wire/postgres"
	"provenflow/internal/wire/redis"
	"provenflow/internal/wire/tcp"
)

// Table is tried in this order on a connection's first bytes.
var Table = []*wire.Protocol{
	http2.Protocol,
	http1.Protocol,
	mongo.Protocol,
	postgres.Protocol,
	mysql.Protocol,
	redis.Protocol,
	// These recognise nothing: the proxy picks them itself.
	tcp.Protocol,
	dns.Protocol,
	Connection,
	// These come from the tap, and not over a connection.
	{Name: files.FileKind, Key: files.Key, Label: files.Label},
	{Name: files.SQLiteKind, Key: files.Key, Label: files.Label},
}

// Connection is the kind of what happens below any protocol: connecting, tunnels and TLS.
var Connection = &wire.Protocol{Name: "Connection", Key: func(request tree.Node) string { return request.Get("event").Text }}

func find(is func(*wire.Protocol) bool) *wire.Protocol {
	if i := slices.IndexFunc(Table, is); i >= 0 {
		return Table[i]
	}
	return nil
}

// Named returns the protocol of that name, or nil.
func Named(name string) *wire.Protocol {
	return find(func(p *wire.Protocol) bool { return p.Name == name })
}

// OpenedBy returns the protocol in which an app begins with these bytes, or nil.
func OpenedBy(first []byte) *wire.Protocol {
	return find(func(p *wire.Protocol) bool { return p.Opens != nil && p.Opens(first) })
}

// GreetedBy returns the protocol in which a server begins with these bytes, or nil.
func GreetedBy(first []byte) *wire.Protocol {
	return find(func(p *wire.Protocol) bool { return p.Greets != nil && p.Greets(first) })
}

// Known returns a kind of mock as its protocol spells it, and whether it can be replayed.
func Known(kind string) (protocol string, ok bool) {
	if p := find(func(p *wire.Protocol) bool { return strings.EqualFold(p.Name, kind) }); p != nil {
		return p.Name, true
	}
	return kind, false
}

// Key derives the key of a call that was read from disk.
func Key(c *call.Call) string {
	if p := Named(c.Protocol); p != nil && p.Key != nil {
		return p.Key(c.Request)
	}
	return ""
}

// CheckReply says why a call's reply could not be sent, as far as that shows without a connection.
func CheckReply(c *call.Call) error {
	if p := Named(c.Protocol); p != nil && p.CheckReply != nil {
		return p.CheckReply(c.Reply)
	}
	return nil
}

// Label names a call without any of its values.
func Label(c *call.Call) string {
	if cause := c.Request.Get("cause"); cause.Exists() && len(c.Request.Kids) == 1 {
		return cause.Text
	}
	if p := Named(c.Protocol); p != nil && p.Label != nil {
		return p.Label(c.Request)
	}
	return Key(c)
}

// Touch says what a call acts on, if its protocol can tell.
func Touch(c *call.Call) wire.Touch {
	if p := Named(c.Protocol); p != nil && p.Touch != nil {
		return p.Touch(c.Request)
	}
	return wire.Touch{}
}
