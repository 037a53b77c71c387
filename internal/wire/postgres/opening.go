package postgres

import (
	"cmp"
	"encoding/binary"
	"strings"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// opening is a connection's first message, or its first inside TLS.
type opening struct {
	code uint32 // a protocol version, or a request
	body []byte // what follows the code
}

func readOpening(app *wire.Stream) (opening, error) {
	body, err := readSized(app.In, maxOpening)
	if err != nil {
		return opening{}, err
	}
	if len(body) < 4 {
		return opening{}, errMalformed
	}
	return opening{binary.BigEndian.Uint32(body), body[4:]}, nil
}

func (o opening) bytes() []byte {
	return appendSized(nil, append(binary.BigEndian.AppendUint32(nil, o.code), o.body...))
}

func (o opening) parameters() map[string]string {
	parameters := map[string]string{}
	for parts := strings.Split(string(o.body), "\x00"); len(parts) > 1 && parts[0] != ""; parts = parts[2:] {
		parameters[parts[0]] = parts[1]
	}
	return parameters
}

func (o opening) database() string {
	parameters := o.parameters()
	return cmp.Or(parameters["database"], parameters["user"])
}

// settings are those that the connection starts with, as SET would leave them.
// The time zone is not among them: JDBC sends that of the machine it runs on.
func (o opening) settings() map[string]string {
	s := session{settings: map[string]string{}}
	for name, value := range o.parameters() {
		name = strings.ToLower(name)
		switch {
		case name == "options":
			for option := range strings.FieldsSeq(value) {
				if name, value, ok := strings.Cut(strings.TrimPrefix(option, "-c"), "="); ok {
					s.set(strings.ToLower(strings.ReplaceAll(strings.TrimLeft(name, "-"), "-", "_")), value)
				}
			}
		case name != "user" && name != "database" && name != "timezone" && !strings.HasPrefix(name, extensionPrefix):
			s.set(name, value)
		}
	}
	return s.settings
}

// extensionPrefix marks a start-up parameter that asks for an extension of the protocol.
const extensionPrefix = "_pq_."

// Plumbing that a start-up leaves. anyLogin stands in when a replay's app logs in otherwise.
var (
	tlsOffer = tree.Obj(flag("tls", true))
	anyLogin = tree.Obj(field("login", "any"))
)

// loginRequest holds the parameters that the server reports back in its own spelling.
func (o opening) loginRequest() tree.Node {
	asked := map[string]string{}
	for name, value := range o.parameters() {
		asked[strings.ToLower(name)] = value
	}
	return tree.Obj(tree.Obj(field("client_encoding", asked["client_encoding"]),
		field("datestyle", asked["datestyle"]), field("timezone", asked["timezone"])).As("login"))
}

// refusedRequest is the call that a login becomes when the server turns it down.
func (o opening) refusedRequest(app *wire.Stream) tree.Node {
	return tree.Obj(tree.Str(o.database()).As("connect"), flag("tls", app.Secure()))
}

// otherDatabaseRequest is plumbing that tells a replay which databases calls must name.
func otherDatabaseRequest(name string) tree.Node { return tree.Obj(field("database", name)) }
