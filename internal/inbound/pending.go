package inbound

import (
	"context"
	"errors"
	"net"

	"provenflow/internal/tree"
)

// Dial connects to the app.
type Dial func(context.Context) (net.Conn, error)

// Serve fronts one port of the app until ctx ends.
func Serve(ctx context.Context, front net.Listener, port int, dial Dial, admit func() (release func()), done func(Exchange)) {
}

// Client sends tests to the app.
type Client struct{ Dial Dial }

// Do sends one request.
func (*Client) Do(ctx context.Context, r Request, recorded Response) (Response, error) {
	return Response{}, errors.ErrUnsupported
}

// Close closes the open connections.
func (*Client) Close() {}

// Tree is what a test compares.
func (r Response) Tree(method string) tree.Node { return tree.Node{} }
