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
	"provenflow/internal/wire/grpcmsg"
	"provenflow/internal/wire/http1"
	"provenflow/internal/wire/http2"
	"provenflow/internal/wire/httpmsg"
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
	{Protocol: files.FileProtocol},
	{Protocol: files.SQLiteProtocol},
}

// Connection is the kind of what happens below any protocol: connecting, tunnels and TLS.
var Connection = &wire.Protocol{
	Protocol: call.Protocol{Name: "Connection", Key: func(request tree.Node) string { return request.Get("event").Text }},
}

func find(is func(*wire.Protocol) bool) *wire.Protocol {
	if i := slices.IndexFunc(Table, is); i >= 0 {
		return Table[i]
	}
	return nil
}

// Named returns the protocol of that name, or nil.
func Named(name string) *wire.Protocol {
	return find(func(p *wire.Protocol) bool { return strings.EqualFold(p.Name, name) })
}

// OpenedBy returns the protocol in which an app begins with these bytes, or nil.
func OpenedBy(first []byte) *wire.Protocol {
	return find(func(p *wire.Protocol) bool { return p.Opens != nil && p.Opens(first) })
}

// GreetedBy returns the protocol in which a server begins with these bytes, or nil.
func GreetedBy(first []byte) *wire.Protocol {
	return find(func(p *wire.Protocol) bool { return p.Greets != nil && p.Greets(first) })
}

// SentEarly reports whether a server's first bytes leave it to the app to open the connection.
func SentEarly(first []byte) bool {
	return find(func(p *wire.Protocol) bool { return p.SendsEarly != nil && p.SendsEarly(first) }) != nil
}

// All is the table as the core sees it.
var All call.Protocols = func(name string) *call.Protocol {
	if p := Named(name); p != nil {
		return &p.Protocol
	}
	return nil
}

// Forwards reports whether a call can go out by itself, from a connection whose others are answered by mocks.
func Forwards(c *call.Call) bool {
	return c.Protocol == http1.Protocol.Name || c.Protocol == http2.Protocol.Name && !grpcmsg.Is(httpmsg.HeaderOf(c.Request.Get("header")))
}
