// Package call is the one model of what an app asks of a dependency.
//
// A protocol turns traffic into Calls and adds them to a Sink while recording. In a
// replay it asks a Book for their replies. What the core must know of a protocol to
// store, match and mask its calls is a Protocol, so that the core need name none.
package call

import (
	"time"

	"provenflow/internal/model/tree"
)

// Role says how a recorded call takes part in a replay.
type Role string

const (
	// Owned calls belong to a test, to start-up or to the background scope.
	Owned Role = ""
	// Plumbing belongs to no test, and is answered any number of times:
	// handshakes, session set-up, statement descriptions, DNS.
	Plumbing Role = "plumbing"
	// Pushed is a message that the dependency sent unasked. Request names the subscription.
	Pushed Role = "pushed"
	// Lost marks traffic that could not be captured. Request holds a value-free "cause".
	Lost Role = "lost"
	// Real marks a use of a mock.real destination, of which nothing else is kept.
	Real Role = "real"
)

// Call is one request to a dependency, with its reply.
type Call struct {
	Name     string // "mock-3", once recorded
	Protocol string
	// Destination is "host:port" or "unix:PATH", with loopback written "localhost".
	// It is empty in a mock that does not say, which then answers for any destination.
	Destination string
	Role        Role
	At          time.Time     // when the app made it
	Took        time.Duration // until its reply came
	Connection  int           // tells the calls of one run's connections apart; 0 if unknown
	// Client says who made it: the "user" that logged in, the "database" that it chose then, and whether
	// over "tls". It is Absent in a mock that does not say, which then answers for any client.
	Client tree.Node
	// Key is the part of Request that must be equal for two calls to be alike at
	// all, such as an SQL statement without its literals. It is derived, not stored.
	Key     string
	Request tree.Node
	Reply   tree.Node // Absent if the app gave up before one came
	// Withheld is the credentials that Request masks, by name. They are looked for
	// elsewhere, and only the stand-in of one that the app was handed is stored.
	Withheld []tree.Node
	// Unproven says that a mock was accepted from a replay, so no dependency has seen its request.
	Unproven bool
	// Guess, which a live call may have, makes up a mock for a write that has none. like is the mock in whose place
	// the call came, or nil. It returns nil if the app needs more of the reply than that the write has worked.
	Guess func(like *Call) *Call
}

// Sink takes the calls of a recording, from any goroutine. Equal plumbing may
// be added any number of times: the first is kept.
type Sink interface {
	Add(Call)
}

// Book answers the calls of a replay, from any goroutine.
type Book interface {
	// Answer spends the recorded call that c matches. A miss is held against
	// the run, whatever the app makes of it.
	Answer(c Call) (reply tree.Node, ok bool)
	// Offer is Answer for a call that may have no mock: finding none does not fail the run.
	Offer(c Call) (reply tree.Node, ok bool)
	// OfferFailure is Offer among the calls whose reply is a failure. Plumbing that failed was recorded
	// as a call, and its request may equal that of a real one, as two ROLLBACKs do.
	OfferFailure(c Call, failed func(reply tree.Node) bool) (reply tree.Node, ok bool)
	// Plumbing finds plumbing with the same protocol, destination and request.
	// Finding none does not fail the run.
	Plumbing(c Call) (reply tree.Node, ok bool)
	// Subscribe hands deliver, in order and off the caller's goroutine, each
	// Pushed call with c's destination and request as it falls due.
	Subscribe(c Call, deliver func(message tree.Node)) (cancel func())
	// Protocols lists what was spoken with a destination while recording.
	Protocols(destination string) []string
	// Requests lists all that were recorded with c's protocol, destination and role.
	Requests(c Call) []tree.Node
	// Reached notes that a mock.real destination accepted a connection.
	Reached(destination string)
}

// ByTime orders calls by when they were made.
func ByTime(a, b *Call) int { return a.At.Compare(b.At) }
