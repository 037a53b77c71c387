package inbound

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"provenflow/internal/model/trigger"
)

// Client sends tests to the app. It keeps connections open, is safe for
// concurrent use, and never sends a request twice.
type Client struct {
	Dial trigger.Dial

	idle  atomic.Pointer[conn]
	http2 atomic.Pointer[http.Transport]
}

// Do sends one request. recorded says how far to read a stream that was left Open.
func (c *Client) Do(ctx context.Context, r Request, recorded Response) (response Response, err error) {
	body, err := r.encodeBody()
	switch {
	case err != nil:
	case r.Method == opaqueMethod:
		return Response{}, errors.New("only HTTP and gRPC requests can be replayed")
	case recorded.Status == http.StatusSwitchingProtocols:
		return Response{}, errors.New("a connection that turns to another protocol, such as WebSocket, cannot be replayed")
	case r.ProtoMajor == 2:
		response, err = c.do2(ctx, r, body, recorded)
	default:
		response, err = c.do1(ctx, r, body, recorded)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return response, err
}

func (c *Client) do1(ctx context.Context, r Request, content string, recorded Response) (Response, error) {
	encoded, err := encode(r, content, nil)
	if err != nil {
		return Response{}, err
	}
	app, err := c.connect(ctx)
	if err != nil {
		return Response{}, err
	}
	stop := context.AfterFunc(ctx, func() { app.Close() })
	whole := false
	defer func() {
		app.reusable = stop() && whole && app.reusable
		c.keepIdle(app)
	}()
	head, err := app.roundTrip(r, encoded)
	if app.unanswered(err) {
		return Response{}, ctx.Err()
	} else if err != nil {
		return Response{}, describe(err)
	}
	response, body := Response{Status: head.Status, Header: head.Header}, app.body(head, io.Discard)
	if err := response.read(body, recorded); err != nil {
		return response, err
	}
	if whole = !response.Open; whole {
		response.Trailer = body.Trailer
	}
	return response, nil
}

// Close closes the connections that are kept open. The client can still be used.
func (c *Client) Close() {
	if idle := c.idle.Swap(nil); idle != nil {
		idle.Close()
	}
	if transport := c.http2.Load(); transport != nil {
		transport.CloseIdleConnections()
	}
}
