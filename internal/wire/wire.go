// Package wire is what a protocol builds on. Each package below it turns one
// protocol's bytes into calls while recording, and calls' replies back into
// bytes in a replay.
//
// Requests and replies are trees of readable text. Whatever an app may generate
// (an id, a time) must appear as text in both, and lengths and checksums are
// computed on the way out: a replay swaps such values inside a reply before the
// protocol encodes it. Two strings that both hold JSON are compared by field,
// and an object's fields in any order.
//
// A protocol's Record gets a Recording: both sides of a connection, and a place to
// note calls. Its Replay gets a Replaying: the app's side, and the recorded replies.
package wire

import (
	"sync"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// MaxMessage caps one decoded message or body, after decompression.
const MaxMessage = 256 << 20

// Protocol is one dependency protocol: what the core may ask about its calls, and how it serves a connection.
type Protocol struct {
	call.Protocol

	// Opens recognises the app's first bytes, Greets the server's. A protocol has one of the two.
	Opens, Greets func(first []byte) bool
	// SendsEarly, if set, recognises what a server may send before the app has spoken, though it is no greeting.
	SendsEarly func(first []byte) bool

	// Record relays one connection to its end. An error is noted as a capture loss.
	Record func(*Recording) error
	// Replay serves one connection to its end. An error counts as an unanswered
	// call. Both kinds of error become evidence, so they must not quote traffic.
	Replay func(*Replaying) error
	// Blank, if set, makes up a reply that says "done, and nothing found", for an ignored call that was never recorded.
	// A status other than 0 is the one that HTTP gives.
	Blank func(request tree.Node, status int) tree.Node
	// Inspect, if set, reads from the app's processes what Replay needs and no recording may hold; see Launch.
	Inspect func(question string, pids []int) []string
}

// TLS turns both sides of a connection to TLS, for StartTLS. In a replay there
// is no server: it is nil going in and coming out.
type TLS func(app, server *Stream) (plainApp, plainServer *Stream, err error)

// PerDestination returns the one T that a run's connections to a destination share. The first to ask builds it.
func PerDestination[T any](shared *sync.Map, destination string, build func() T) T {
	type key string // another type for each T
	once, _ := shared.LoadOrStore(key(destination), sync.OnceValue(build))
	return once.(func() T)()
}
