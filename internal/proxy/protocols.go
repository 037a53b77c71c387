package proxy

import (
	"slices"
	"strings"

	"provenflow/internal/call"
	"provenflow/internal/files"
	"provenflow/internal/tree"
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

// protocols are tried in this order on a connection's first bytes.
var protocols = []*wire.Protocol{
	http2.Protocol,
	http1.Protocol,
	mongo.Protocol,
	postgres.Protocol,
	mysql.Protocol,
	redis.Protocol,
	// These recognise nothing: the proxy picks them itself.
	tcp.Protocol,
	dns.Protocol,
	connection,
	// These come from the tap, and not over a connection.
	files.FileProtocol,
	files.SQLiteProtocol,
}

// connection is the kind of what happens below any protocol: connecting, tunnels and TLS.
var connection = &wire.Protocol{Name: "Connection", Key: func(request tree.Node) string { return request.Get("event").Text }}

func event(destination, name string, details ...tree.Node) call.Call {
	request := tree.Obj(tree.Str(name).As("event")).With(details...)
	return call.Call{Protocol: connection.Name, Destination: destination, Key: name, Request: request}
}

func find(is func(*wire.Protocol) bool) *wire.Protocol {
	if i := slices.IndexFunc(protocols, is); i >= 0 {
		return protocols[i]
	}
	return nil
}

func named(name string) *wire.Protocol {
	return find(func(p *wire.Protocol) bool { return p.Name == name })
}

func openedBy(first []byte) *wire.Protocol {
	return find(func(p *wire.Protocol) bool { return p.Opens != nil && p.Opens(first) })
}

func greetedBy(first []byte) *wire.Protocol {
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
	if p := named(c.Protocol); p != nil && p.Key != nil {
		return p.Key(c.Request)
	}
	return ""
}

// CheckReply says why a call's reply could not be sent, as far as that shows without a connection.
func CheckReply(c *call.Call) error {
	if p := named(c.Protocol); p != nil && p.CheckReply != nil {
		return p.CheckReply(c.Reply)
	}
	return nil
}

// Label names a call without any of its values.
func Label(c *call.Call) string {
	if cause := c.Request.Get("cause"); cause.Exists() && len(c.Request.Kids) == 1 {
		return cause.Text
	}
	if p := named(c.Protocol); p != nil && p.Label != nil {
		return p.Label(c.Request)
	}
	return Key(c)
}

// Touch says what a call acts on, if its protocol can tell.
func Touch(c *call.Call) wire.Touch {
	if p := named(c.Protocol); p != nil && p.Touch != nil {
		return p.Touch(c.Request)
	}
	return wire.Touch{}
}
