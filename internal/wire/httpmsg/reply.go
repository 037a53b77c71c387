package httpmsg

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// Reply is what a dependency sent back. With Status 0, that was nothing.
type Reply struct {
	Status          int
	Reason          string // where it is not the usual one
	Old             bool   // in HTTP/1.0
	Header, Trailer http.Header
	Spelling        map[string]string
	Body            string // as it was sent
	Open            bool   // the app left before the end
	Cut             bool   // the server closed the connection before the end
	Reset           bool   // it was cut by ending an HTTP/2 stream alone
}

// Miss answers a request that has no mock, with a status that no client retries.
func Miss() Reply {
	const body = `{"error":{"message":"keploy: no recorded call matches this request"}}`
	return Reply{Status: http.StatusBadRequest, Body: body, Header: http.Header{
		"Content-Type": {"application/json"}, "Content-Length": {strconv.Itoa(len(body))},
	}}
}

// Blank is the wire.Protocol.Blank of a plain request: an empty message, in protobuf if the request is.
func Blank(request tree.Node, status int) tree.Node {
	media, body := "application/json", "{}"
	if asked := MediaType(HeaderOf(request.Get("header"))); strings.Contains(asked, "protobuf") {
		media, body = asked, ""
	}
	reply, _ := Reply{Status: cmp.Or(status, http.StatusOK), Header: http.Header{"Content-Type": {media}}, Body: body}.Tree(Request{})
	return reply
}

// Tree is the reply as it is stored.
func (r Reply) Tree(to Request) (tree.Node, error) {
	cut, reset := tree.Boolean(r.Cut).OmitEmpty().As("cut"), tree.Boolean(r.Reset).OmitEmpty().As("reset")
	if r.Status == 0 {
		return tree.Obj(cut, reset).OmitEmpty(), nil
	}
	partial, codings := r.Open || r.Cut, ContentCodings(r.Header)
	body, err := codings.Decode(r.Body)
	content := tree.Str(body).As("body")
	if err == ErrTooLarge {
		return tree.Node{}, err
	} else if err != nil && !partial {
		content = tree.Str(r.Body).As("raw")
	}
	header := make(http.Header, len(r.Header))
	for name, values := range r.Header {
		if name != "Content-Length" || partial || Bodiless(to.Method, r.Status) {
			header[cmp.Or(r.Spelling[name], name)] = values
		}
	}
	return tree.Obj(
		tree.Int(int64(r.Status)).As("status"),
		tree.Str(r.Reason).OmitEmpty().As("reason"),
		tree.Boolean(r.Old).OmitEmpty().As("http10"),
		HeaderTree(header).OmitEmpty().As("header"),
		tree.Boolean(err == nil && len(codings) > 0 && codings.acceptedBy(to.Header)).OmitEmpty().As("negotiated"),
		content.OmitEmpty(),
		HeaderTree(r.Trailer).OmitEmpty().As("trailer"),
		tree.Boolean(r.Open).OmitEmpty().As("open"),
		cut, reset,
	), nil
}

// ReplyOf turns a stored reply into what to send, with a Content-Length that fits.
func ReplyOf(n tree.Node, to Request) (Reply, error) {
	r := Reply{
		Status: int(n.Get("status").Int()), Reason: n.Get("reason").Text, Old: n.Get("http10").True(),
		Header: HeaderOf(n.Get("header")), Trailer: HeaderOf(n.Get("trailer")), Spelling: map[string]string{},
		Open: n.Get("open").True() || n.Kind == tree.Absent || n.Kind == tree.Null,
		Cut:  n.Get("cut").True(), Reset: n.Get("reset").True(),
	}
	partial, body := r.Open || r.Cut, n.Get("body")
	if (r.Status < 200 || r.Status > 999) && (r.Status != 0 || !partial) {
		return r, errors.New("a mock's reply needs a status from 200 to 999")
	}
	if body.Kind == tree.Object || body.Kind == tree.List {
		return r, errors.New("a mock's reply needs its body as one string: put it in quotes")
	}
	for _, field := range n.Get("header").Kids {
		r.Spelling[http.CanonicalHeaderKey(field.Key)] = field.Key
	}
	codings := ContentCodings(r.Header)
	if n.Get("negotiated").True() && !codings.acceptedBy(to.Header) { // another version of the client
		codings = nil
		r.Header.Del("Content-Encoding")
	}
	switch {
	case Bodiless(to.Method, r.Status):
	case partial:
		r.Body = codings.EncodeStart(body.Text)
		if length, err := strconv.Atoi(r.Header.Get("Content-Length")); err == nil {
			r.Header.Set("Content-Length", strconv.Itoa(max(length, len(r.Body)+1)))
		}
	default:
		r.Body = cmp.Or(n.Get("raw").Text, codings.Encode(body.Text))
		r.Header.Set("Content-Length", strconv.Itoa(len(r.Body)))
	}
	return r, nil
}

// CheckReply says why a stored reply could not be sent.
func CheckReply(n tree.Node) error {
	_, err := ReplyOf(n, Request{})
	return err
}

// Record records a call, or its loss if a body is too large.
func Record(r *wire.Recording, at time.Time, request Request, reply Reply) {
	asked, err := request.Tree()
	answered, replyErr := reply.Tree(request)
	if err = cmp.Or(err, replyErr); err != nil {
		r.Lost(err.Error())
		return
	}
	r.Call(at, asked, answered, request.Withheld()...)
}
