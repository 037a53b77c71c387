package trigger

import (
	"context"
	"net"

	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
)

// Driver knows one kind of trigger: how to send it, and what its fields mean.
// Package inbound has the one for HTTP and gRPC.
type Driver interface {
	// Connect returns a sender for one start of the app.
	Connect(App) Sender

	Summarize(Trigger) Summary
	// Request is the request as a person compares it, without what describes the connection.
	Request(Trigger) tree.Node
	// Response is the reply as a test compares it.
	Response(Trigger) tree.Node
	// Shape hashes the fields of the request and the response, without their values.
	Shape(Trigger) string

	// Edit returns the reply with parts replaced by hand.
	Edit(Trigger, Edit) (tree.Node, error)
	// Accept returns the reply to store when a live one takes the recorded one's place.
	Accept(recorded Trigger, live tree.Node) tree.Node

	// Created lists the ids of what the trigger made.
	Created(Trigger) []shape.ID
	// RewriteIDs returns the request with the ids in it passed through change.
	RewriteIDs(t Trigger, change func(shape.ID) string) tree.Node
	// CompareResent compares the recorded reply with the one that record --from got.
	// follow maps the recorded values in a text to the live ones.
	CompareResent(recorded Trigger, live tree.Node, follow func(string) string) Change
	// NewValues pairs the ids and the session values of the recorded reply with those of that live one.
	NewValues(recorded Trigger, live tree.Node) NewValues
}

// App is a running app, as a driver reaches it.
type App interface {
	// Listening waits until the app listens on a port, or on any if port is 0.
	Listening(ctx context.Context, port int) (Dial, error)
}

// Dial opens a connection to the app.
type Dial func(context.Context) (net.Conn, error)

// Sender sends triggers to one start of the app. Only Send may be called concurrently.
type Sender interface {
	// Ready waits until the app can take t. It comes before Send.
	Ready(ctx context.Context, t Trigger) error
	// Send sends t's request once, and returns the reply when the app is done with it.
	// The recorded reply tells it when that is, for a stream that never ends.
	Send(ctx context.Context, t Trigger) (reply tree.Node, err error)
	Close()
}

// Senders sends each trigger by its own driver.
type Senders struct {
	App     App
	senders map[Driver]Sender
}

// Ready waits until the app can take t, and returns what sends it.
func (s *Senders) Ready(ctx context.Context, t Trigger) (Sender, error) {
	if s.senders == nil {
		s.senders = map[Driver]Sender{}
	}
	if s.senders[t.Driver] == nil {
		s.senders[t.Driver] = t.Driver.Connect(s.App)
	}
	return s.senders[t.Driver], s.senders[t.Driver].Ready(ctx, t)
}

// Close closes every sender.
func (s *Senders) Close() {
	for _, sender := range s.senders {
		sender.Close()
	}
}

// Summary is what the rest of the program knows of a trigger. Only Path holds values.
type Summary struct {
	Endpoint string // groups tests in a report: "GET /orders/{}"
	Route    string // the endpoint with the names of its parameters
	Name     string // what a test's name is made of: "GET /orders/by-id"
	Path     string // as it was sent
	Writes   bool   // it may change the app's state
	Status   int    // the protocol's own code for the outcome
	Outcome  Outcome
	Denies   bool     // the response may be to a credential that was not accepted
	Noise    []string // the paths of the response that differ in every run
}

// Outcome is how the app dealt with a trigger.
type Outcome int

// In HTTP these are no response, a status below 400, one below 500, and the rest.
const (
	Unanswered Outcome = iota
	Succeeded
	Refused
	Failed
)

// Edit is the parts of an expected response to replace. A header that is "" is removed.
type Edit struct {
	Status int
	Header map[string]string
	Body   *string
}

// Change is how the outcome of a trigger that was sent again differs from the recorded one.
type Change struct {
	Text string // such as "200 → 302"; empty if there is none. It may hold secrets
	// OtherOutcome says that the test would now check something else, as after a failed login.
	OtherOutcome bool
}

// NewValues are recorded values with what a live reply has in their place.
type NewValues struct {
	IDs      []NewID
	Sessions []NewSessionValue
}

// NewID is an id, such as a row's number, that a dependency chose anew.
type NewID struct {
	shape.ID
	Live string
}

// NewSessionValue is a named value, such as a cookie, that the client is to send back.
type NewSessionValue struct{ Name, Recorded, Live string }
