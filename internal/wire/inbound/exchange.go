// Package inbound is the trigger that an HTTP or gRPC request is.
//
// While recording, Serve stands between the app and its clients, and hands on each request with its
// response as a trigger. Driver sends those again, and tells the other packages what their fields mean.
package inbound

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/wire/httpmsg"
)

// Exchange is a trigger in HTTP's own terms.
type Exchange struct {
	Port       int // the port that the app asked for
	Request    Request
	Response   Response
	Start, End time.Time // when the request was let in, and when the response was over
	Lost       string    // why it could not be captured whole, without values
}

// Request is what a client sent.
type Request struct {
	Method                 string
	URL                    string // "http://HOST/path?query", the target as it was written
	ProtoMajor, ProtoMinor int
	Header                 http.Header // with Host
	Body                   string      // with its Content-Encoding undone; gRPC messages as grpcmsg.Join writes them
}

// Response is what the app answered.
type Response struct {
	Status  int // 0 if the app closed the connection without answering
	Header  http.Header
	Trailer http.Header
	Body    string // as in Request
	// Open says that the client left while the app was still streaming. A replay
	// reads as far as the client did.
	Open bool
	// Joined says that the repeats of a header were stored joined by commas, as Keploy does. That
	// cannot be undone, so a live response's are joined too.
	Joined bool
}

// Trigger returns the exchange on the call model.
func (e Exchange) Trigger() trigger.Trigger {
	return trigger.Trigger{Driver: Driver{}, Lost: e.Lost, Call: call.Call{
		Protocol: "HTTP", Destination: "localhost:" + strconv.Itoa(e.Port), Request: e.Request.Node(), Reply: e.Response.Node(),
		At: e.Start, Took: max(0, e.End.Round(0).Sub(e.Start)), // by the wall clock, as it is stored
	}}
}

// ExchangeOf is the inverse of Exchange.Trigger.
func ExchangeOf(t trigger.Trigger) Exchange {
	return Exchange{Port: portOfApp(t), Request: requestOf(t.Request), Response: ResponseOf(t.Reply), Start: t.At, End: t.End(), Lost: t.Lost}
}

func portOfApp(t trigger.Trigger) int {
	port, _ := strconv.Atoi(strings.TrimPrefix(t.Destination, "localhost:"))
	return port
}

func methodOf(t trigger.Trigger) string { return t.Request.Get("method").Text }

func targetOf(t trigger.Trigger) string { return t.Request.Get("url").Text }

// Node is the whole request as a tree.
func (r Request) Node() tree.Node {
	return tree.Obj(tree.Str(r.Method).As("method"), tree.Int(int64(r.ProtoMajor)).As("major"), tree.Int(int64(r.ProtoMinor)).As("minor"),
		tree.Str(r.URL).As("url"), headerNode(r.Header).As("header"), tree.Str(r.Body).As("body"))
}

func requestOf(n tree.Node) Request {
	return Request{Method: n.Get("method").Text, ProtoMajor: int(n.Get("major").Int()), ProtoMinor: int(n.Get("minor").Int()),
		URL: n.Get("url").Text, Header: httpmsg.HeaderOf(n.Get("header")), Body: n.Get("body").Text}
}

// Node is the whole response as a tree.
func (r Response) Node() tree.Node {
	return tree.Obj(tree.Int(int64(r.Status)).As("status"), headerNode(r.Header).As("header"), tree.Str(r.Body).As("body"),
		headerNode(r.Trailer).OmitEmpty().As("trailer"), tree.Boolean(r.Open).OmitEmpty().As("open"), tree.Boolean(r.Joined).OmitEmpty().As("joined"))
}

// ResponseOf is the inverse of Response.Node.
func ResponseOf(n tree.Node) Response {
	r := Response{Status: int(n.Get("status").Int()), Header: httpmsg.HeaderOf(n.Get("header")), Body: n.Get("body").Text, Open: n.Get("open").True(), Joined: n.Get("joined").True()}
	if trailer := n.Get("trailer"); trailer.Exists() {
		r.Trailer = httpmsg.HeaderOf(trailer)
	}
	return r
}

// headerNode is httpmsg.HeaderTree with a list for every header, which is how a backlog stores a trigger.
func headerNode(header http.Header) tree.Node {
	fields := make([]tree.Node, 0, len(header))
	for name, values := range header {
		fields = append(fields, tree.Strings(values).As(name))
	}
	slices.SortFunc(fields, func(a, b tree.Node) int { return strings.Compare(a.Key, b.Key) })
	return tree.Obj(fields...)
}
