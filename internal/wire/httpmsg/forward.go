package httpmsg

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"strings"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

const forwardTimeout = time.Minute

// forward sends a request to the real server, and records it. Its certificate must be one that this machine trusts.
func (q Question) forward() (tree.Node, bool) {
	r, asked, at := q.replay, q.asked, time.Now()
	recording := &wire.Recording{App: r.App, Protocol: r.Protocol, Destination: r.Destination, Sink: r.Sink}
	reply, err := roundTrip(r, asked)
	if err != nil {
		recording.Lost("the call that --live lets out got no reply")
		return tree.Node{}, false
	}
	Record(recording, at, asked, reply)
	stored, err := reply.Tree(asked)
	return stored, err == nil
}

func roundTrip(r *wire.Replaying, asked Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), forwardTimeout)
	defer cancel()
	target := "http://"
	if r.App.Secure() {
		target = "https://"
	}
	if target += cmp.Or(asked.Header.Get("Host"), r.Destination) + asked.Target; !strings.HasPrefix(asked.Target, "/") { // it is for a proxy
		target = asked.Target
	}
	request, err := http.NewRequestWithContext(ctx, asked.Method, target, strings.NewReader(asked.Body))
	if err != nil {
		return Reply{}, err
	}
	request.Header = EndToEnd(asked.Header)
	transport := &http.Transport{DisableCompression: true, DisableKeepAlives: true, ForceAttemptHTTP2: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return r.Dial(ctx) }}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	body, err := ReadAll(response.Body)
	return Reply{Status: response.StatusCode, Header: response.Header, Trailer: response.Trailer, Body: body}, err
}
