// Package wire is what a protocol builds on. Each package below it turns one
// protocol's bytes into calls while recording, and calls' replies back into
// bytes in a replay.
//
// Requests and replies are trees of readable text. Whatever an app may generate
// (an id, a time) must appear as text in both, and lengths and checksums are
// computed on the way out: a replay swaps such values inside a reply before the
// protocol encodes it. Two strings that both hold JSON are compared by field,
// and an object's fields in any order.
package wire

import "provenflow/internal/model/tree"

// MaxMessage caps one decoded message or body, after decompression.
const MaxMessage = 256 << 20

// Masked stands in a request for a credential, which is never stored.
const Masked = "[masked]"

// Missing reports whether text is what a program prints in place of a value that it lacks.
func Missing(text string) bool {
	switch text {
	case "undefined", "null", "None", "nil", "<nil>", "NaN", "[object Object]", "[object Promise]":
		return true
	}
	return false
}

// Touch is what a call does, and to which table or key.
type Touch struct {
	Subject, Verb         string
	Writes, InTransaction bool
	Settles               bool // the writes before it in its transaction, as COMMIT and ROLLBACK do
}

// Conflicts reports whether two calls on one subject must keep their order.
// Calls with one verb are left free, since they come from loops over maps.
func (t Touch) Conflicts(other Touch) bool {
	return t.Verb != other.Verb && (t.Writes && other.Writes || (t.Writes || other.Writes) && t.InTransaction && other.InTransaction)
}

// Protocol is one dependency protocol.
type Protocol struct {
	Name string // the kind of its mocks

	// Opens recognises the app's first bytes, Greets the server's. A protocol has one of the two.
	Opens, Greets func(first []byte) bool

	// Record relays one connection to its end. An error is noted as a capture loss.
	Record func(*Recording) error
	// Replay serves one connection to its end. An error counts as an unanswered
	// call. Both kinds of error become evidence, so they must not quote traffic.
	Replay func(*Replaying) error

	// Key derives call.Call.Key. It leaves out all that the app may generate,
	// and copes with any tree, since people edit mocks.
	Key func(request tree.Node) string
	// Label names a request for verdicts.yaml, without any value. If nil, Key does.
	Label func(request tree.Node) string
	// CheckReply, if set, says why an edited reply could not be sent.
	CheckReply func(reply tree.Node) error
	// Touch, if set, says what a request acts on.
	Touch func(request tree.Node) Touch
}

// TLS turns both sides of a connection to TLS, for StartTLS. In a replay there
// is no server: it is nil going in and coming out.
type TLS func(app, server *Stream) (plainApp, plainServer *Stream, err error)
