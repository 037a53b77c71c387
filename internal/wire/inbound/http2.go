package inbound

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"provenflow/internal/wire"
	"provenflow/internal/wire/grpcmsg"
	"provenflow/internal/wire/httpmsg"
)

// errBroken stands for net/http's errors, which name addresses and streams.
var errBroken = errors.New("the app reset the HTTP/2 stream or connection, or does not speak HTTP/2")

// roundTrip2 sends r with a body that is already encoded, and of unknown length if that is negative.
func (c *Client) roundTrip2(ctx context.Context, r Request, body io.Reader, length int) (*http.Response, error) {
	if c.http2.Load() == nil {
		c.http2.CompareAndSwap(nil, &http.Transport{
			Protocols: httpmsg.PlainHTTP2(), DisableCompression: true, MaxResponseHeaderBytes: httpmsg.MaxHead,
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return c.Dial(ctx) },
		})
	}
	host, target := r.split()
	address, err := url.ParseRequestURI(target)
	if err != nil {
		return nil, err
	}
	address.Scheme, address.Host = "http", "app"
	header := httpmsg.EndToEnd(r.Header)
	header["Te"], header["User-Agent"] = r.Header["Te"], r.Header["User-Agent"] // if nil, none is made up
	request := &http.Request{Method: r.Method, URL: address, Host: host, Header: header, ContentLength: int64(length)}
	if length != 0 {
		request.Body = io.NopCloser(body)
	}
	if length > 0 && r.Header["Content-Length"] == nil {
		request.ContentLength = -1
	}
	return c.http2.Load().RoundTrip(request.WithContext(ctx))
}

func (c *Client) do2(ctx context.Context, r Request, body string, recorded Response) (Response, error) {
	length := len(body)
	if grpcmsg.Is(r.Header) {
		length = -1
	}
	answer, err := c.roundTrip2(ctx, r, strings.NewReader(body), length)
	if err != nil {
		return Response{}, err
	}
	defer answer.Body.Close()
	response := Response{Status: answer.StatusCode, Header: answer.Header}
	if err = response.read(answer.Body, recorded); err == nil && !response.Open {
		response.Trailer = sentTrailer(answer)
	}
	response.splitTrailersOnly()
	return response, err
}

// sentTrailer leaves out what was only announced.
func sentTrailer(r *http.Response) http.Header {
	maps.DeleteFunc(r.Trailer, func(_ string, values []string) bool { return len(values) == 0 })
	return r.Trailer
}

// splitTrailersOnly reads a gRPC error that came in one frame as its client does: as a trailer.
func (r *Response) splitTrailersOnly() {
	if grpcmsg.Is(r.Header) && r.Header["Grpc-Status"] != nil && len(r.Trailer) == 0 {
		r.Trailer, r.Header = r.Header, http.Header{"Content-Type": r.Header["Content-Type"]}
		delete(r.Trailer, "Content-Type")
	}
}

func (s *server) serve2(c *client) {
	c.tee.To = io.Discard
	httpmsg.ServeHTTP2(s.stopping, c, func(w http.ResponseWriter, r *http.Request) {
		if !s.exchange2(w, r) {
			panic(http.ErrAbortHandler) // how net/http resets a stream
		}
	})
}

// exchange2 serves one stream, and reports whether its response came whole.
func (s *server) exchange2(w http.ResponseWriter, r *http.Request) (whole bool) {
	e := Exchange{Port: s.port, Request: Request{Method: r.Method, URL: urlOf(s.port, r.Header, r.RequestURI), ProtoMajor: 2, Header: r.Header}}
	sent := &upload{from: r.Body}
	body, length := io.Reader(sent), -1
	if !grpcmsg.Is(r.Header) { // a gRPC client may wait for an answer before it has sent everything
		_, err := io.Copy(io.Discard, io.LimitReader(sent, wire.MaxMessage))
		raw, ended := sent.sofar()
		if body = io.MultiReader(raw.Reader(), sent); ended && err == nil {
			length = raw.Len()
		}
	}
	release := s.admit(e.Request)
	defer release()
	e.Start = time.Now()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	letOthersIn := func() {
		release()
		context.AfterFunc(s.stopping, cancel)
	}
	defer streaming(r.Header, func() {
		if _, ended := sent.sofar(); !ended {
			letOthersIn()
		}
	}).Stop()
	answer, err := s.app.roundTrip2(ctx, e.Request, body, length)
	var raw string
	var trailer http.Header
	if e.End = time.Now(); err == nil {
		defer answer.Body.Close()
		e.Response = Response{Status: answer.StatusCode, Header: answer.Header}
		if answer.ContentLength < 0 {
			defer streaming(answer.Header, letOthersIn).Stop()
		}
		raw, e.End, err = relay2(w, answer)
		trailer = sentTrailer(answer)
	}
	if whole = err == nil || err == httpmsg.ErrTooLarge; !whole {
		err = errBroken
	}
	e.takeUpload(sent, r.Trailer)
	e.conclude(raw, trailer, err, ctx.Err() != nil, answer != nil && answer.ContentLength < 0)
	e.Response.splitTrailersOnly()
	s.done(e)
	return whole
}

// relay2 passes a response on as it comes, and returns its body and when it was over.
func relay2(w http.ResponseWriter, answer *http.Response) (raw string, end time.Time, err error) {
	control := http.NewResponseController(w)
	httpmsg.Respond(w, answer.StatusCode, answer.Header)
	if answer.ContentLength < 0 { // an empty response must stay one frame, as gRPC errors are
		control.Flush()
	}
	missing := answer.ContentLength
	body := io.TeeReader(answer.Body, wire.Watcher(func(p []byte) {
		if missing -= int64(len(p)); missing == 0 {
			end = time.Now()
		}
		w.Write(p)
		control.Flush()
	}))
	if raw, err = httpmsg.ReadSized(body, answer.ContentLength); err == httpmsg.ErrTooLarge {
		io.Copy(io.Discard, body)
	} else if !end.IsZero() { // the client has it all, and may have left
		err = nil
	}
	if end.IsZero() {
		end = time.Now()
	}
	httpmsg.RespondTrailer(w, answer.Trailer)
	return raw, end, err
}

// upload keeps a copy of a request's body while another goroutine sends it on.
type upload struct {
	from io.Reader

	mu    sync.Mutex
	copy  httpmsg.Pieces
	ended bool
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.from.Read(p)
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.copy.Len() <= wire.MaxMessage {
		u.copy.Add(p[:n])
	}
	u.ended = err == io.EOF
	return n, err
}

func (u *upload) sofar() (raw httpmsg.Pieces, ended bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.copy, u.ended
}

func (e *Exchange) takeUpload(sent *upload, trailer http.Header) {
	raw, ended := sent.sofar()
	if raw.Len() > wire.MaxMessage {
		e.Lost = httpmsg.ErrTooLarge.Error()
		return
	}
	var err error
	switch e.Request.Body, err = decode(e.Request.Header, raw.String()); {
	case !ended && !grpcmsg.Is(e.Request.Header):
		e.Lost = unfinished
	case !ended: // the stream was over first: its whole messages are the test
	case err != nil:
		e.Lost = err.Error()
	case len(trailer) > 0:
		e.Lost = hasTrailer
	}
}
