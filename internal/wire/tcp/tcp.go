// Package tcp records any protocol that has no decoder, as exchanges of bytes:
// what the app sent, and what the server said until the app sent again.
//
// Nobody knows where such bytes hold a password, so of the app's only a salted
// digest is kept. A request is answered when its bytes repeat exactly.
package tcp

import (
	"fmt"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// Protocol is any other TCP.
var Protocol = &wire.Protocol{
	Protocol: call.Protocol{Name: "Tcp", Key: key, Label: func(tree.Node) string { return "bytes of an unknown protocol" }},
	Record:   record,
	Replay:   replay,
}

var errTooLong = fmt.Errorf("an exchange is longer than %d MiB", wire.MaxMessage>>20)

// key holds the digest, so that it can never be mistaken for a generated value.
func key(request tree.Node) string { return request.Get("digest").Text + request.Get("sha256").Text }

// greeting is the request that stands for what a server says before the app has spoken.
func greeting(app *wire.Stream) tree.Node {
	return tree.Obj(tree.Boolean(true).As("greeting"), tree.Boolean(app.Secure()).OmitEmpty().As("tls"))
}

// Greeted reports whether the destination's server spoke first while recording.
func Greeted(r *wire.Replaying) bool {
	_, ok := r.Plumbing(greeting(r.App))
	return ok
}
