package wire

import (
	"context"
	"net"
	"sync"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// Replaying is one connection from the app to a dependency that mocks stand in
// for. Its methods are those of call.Book.
type Replaying struct {
	App         *Stream
	Protocol    *Protocol
	Destination string
	TLS         TLS
	Book        call.Book
	Shared      *sync.Map // as in a Recording
	Launch      Launch
	// Dial and Sink are set if a call with no recorded answer may go out to the real server, and is then recorded.
	Dial func(context.Context) (net.Conn, error)
	Sink call.Sink
}

// Launch is what a protocol can find out about the running app, apart from its traffic.
type Launch struct {
	Settings []string // the variables and the command that the user gave
	// Inspect has the protocol's own Inspect answer a question where the app runs, which may be in a container.
	Inspect func(question string) []string
	Cache   *sync.Map // for what is slow to find out; it lasts for all the app's runs in one operation
}

// StartTLS is called when the app's next bytes are a TLS hello. It replaces App
// with the stream inside TLS. After an error the connection is over: return it.
func (r *Replaying) StartTLS() error {
	app, _, err := r.TLS(r.App, nil)
	if err == nil {
		r.App = app
	}
	return err
}

// Answer returns the recorded reply. After a miss, which fails the run, the
// protocol gives the app an error that it will not retry or wait on.
func (r *Replaying) Answer(request tree.Node, withheld ...tree.Node) (tree.Node, bool) {
	return r.Book.Answer(r.call(request, withheld...))
}

// AnswerOrGuess is Answer for a call that may be a write. After a miss, guess may give the reply as call.Call.Guess does, with the
// request of the plumbing that this is the reply to, if it is.
func (r *Replaying) AnswerOrGuess(request tree.Node, guess func(like *call.Call) (plumbing, reply tree.Node)) (tree.Node, bool) {
	c := r.call(request)
	c.Guess = func(like *call.Call) *call.Call {
		plumbing, reply := guess(like)
		if !reply.Exists() {
			return nil
		}
		mock := r.call(request)
		if plumbing.Exists() {
			mock = call.Call{Protocol: mock.Protocol, Destination: mock.Destination, Role: call.Plumbing, Request: plumbing}
		}
		mock.Reply = reply
		return &mock
	}
	return r.Book.Answer(c)
}

// Offer is Answer for a call that may have no mock: finding none does not fail the run.
func (r *Replaying) Offer(request tree.Node, withheld ...tree.Node) (tree.Node, bool) {
	return r.Book.Offer(r.call(request, withheld...))
}

// OfferFailure is Offer among the calls whose reply is a failure.
func (r *Replaying) OfferFailure(request tree.Node, failed func(reply tree.Node) bool) (tree.Node, bool) {
	return r.Book.OfferFailure(r.call(request), failed)
}

// Plumbing returns the reply that this very request got as plumbing.
func (r *Replaying) Plumbing(request tree.Node) (tree.Node, bool) {
	return r.Book.Plumbing(r.call(request))
}

// PlumbingLike is Plumbing for a request that was recorded in another layout or order.
func (r *Replaying) PlumbingLike(request tree.Node) (tree.Node, bool) {
	byKey := PerDestination(r.Shared, r.Protocol.Name+" "+r.Destination, func() plumbingByKey {
		byKey := plumbingByKey{}
		for _, recorded := range r.PlumbingRequests() {
			mock := r.call(recorded)
			if reply, ok := r.Book.Plumbing(mock); ok {
				mock.Reply = reply
				byKey[mock.Key] = append(byKey[mock.Key], &mock)
			}
		}
		return byKey
	})
	for _, mock := range byKey[r.Protocol.Key(request)] {
		switch aligned, arrange := r.Protocol.Align(mock, request, func(value string) string { return value }); {
		case !aligned.Equal(mock.Request):
		case arrange != nil:
			return arrange(mock.Reply), true
		default:
			return mock.Reply, true
		}
	}
	return tree.Node{}, false
}

type plumbingByKey map[string][]*call.Call

// PlumbingRequests lists all the plumbing that was recorded with this destination.
func (r *Replaying) PlumbingRequests() []tree.Node {
	all := r.call(tree.Node{})
	all.Role = call.Plumbing
	return r.Book.Requests(all)
}

// Requests lists all that were recorded with this destination, whichever test they belong to.
func (r *Replaying) Requests() []tree.Node { return r.Book.Requests(r.call(tree.Node{})) }

// Subscribe delivers the messages that were pushed to a subscription.
func (r *Replaying) Subscribe(subscription tree.Node, deliver func(message tree.Node)) (cancel func()) {
	return r.Book.Subscribe(r.call(subscription), deliver)
}

func (r *Replaying) call(request tree.Node, withheld ...tree.Node) call.Call {
	return call.Call{Connection: r.App.number, Client: r.App.client(), Protocol: r.Protocol.Name, Destination: r.Destination, Key: r.Protocol.Key(request), Request: request, Withheld: withheld}
}
