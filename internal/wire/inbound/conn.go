package inbound

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/wire/httpmsg"
)

const (
	// maxIdle is less than any server's keep-alive timeout, so that a request never races it.
	maxIdle = 900 * time.Millisecond
	// smallRequest fits a socket's buffer, so writing it cannot wait on the app.
	smallRequest = 32 << 10
)

// conn is an HTTP/1 connection to the app. Recording and replay both send on
// one, so the app sees the same request in each.
type conn struct {
	net.Conn
	tee       httpmsg.DelayedTee
	in        *bufio.Reader
	reusable  bool
	idleSince time.Time
}

// connect returns the idle connection, or a new one.
func (c *Client) connect(ctx context.Context) (*conn, error) {
	if idle := c.idle.Swap(nil); idle != nil {
		if time.Since(idle.idleSince) < maxIdle && quiet(idle.Conn) {
			return idle, nil
		}
		idle.Close()
	}
	raw, err := c.Dial(ctx)
	if err != nil {
		return nil, err
	}
	app := &conn{Conn: raw, tee: httpmsg.DelayedTee{From: raw}}
	app.in = bufio.NewReaderSize(&app.tee, 16<<10)
	return app, nil
}

// keepIdle keeps app for the next request, if that is safe. Only one is kept, as an
// app that serves a connection at a time would wait on any other.
func (c *Client) keepIdle(app *conn) {
	if app.reusable && app.in.Buffered() == 0 {
		app.idleSince = time.Now()
		app = c.idle.Swap(app)
	}
	if app != nil {
		app.Close()
	}
}

// encode writes r in HTTP/1, around a body that is already compressed.
func encode(r Request, body string, trailer http.Header) ([]byte, error) {
	host, target := r.split()
	minor := 1
	if r.ProtoMajor == 1 {
		minor = r.ProtoMinor
	}
	if strings.ContainsAny(r.Method+target+host, "\r\n") || strings.Contains(r.Method+target, " ") {
		return nil, fmt.Errorf("the method, URL or Host of %q holds a space or a line break", r.Method+" "+r.URL)
	}
	header := make(http.Header, len(r.Header)+1)
	maps.Copy(header, r.Header)
	chunked := httpmsg.IsChunked(header)
	if chunked {
		delete(header, "Content-Length")
	} else if body != "" || header["Content-Length"] != nil {
		header["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	out := fmt.Appendf(make([]byte, 0, 512+len(body)), "%s %s HTTP/1.%d\r\n", r.Method, target, minor)
	if header["Host"] != nil || minor > 0 {
		out = fmt.Appendf(out, "Host: %s\r\n", host)
		delete(header, "Host")
	}
	out, err := httpmsg.AppendHeader(out, header, nil)
	if err != nil || !chunked {
		return append(out, body...), err
	}
	return httpmsg.AppendHeader(append(httpmsg.AppendChunk(out, body), httpmsg.LastChunk...), trailer, nil)
}

// roundTrip sends an encoded request and reads the head of its final response,
// which the tee still holds. A failed write shows in the read.
func (c *conn) roundTrip(r Request, encoded []byte) (head httpmsg.Head, err error) {
	small := len(encoded) <= smallRequest
	if small {
		c.Write(encoded)
	} else {
		go c.Write(encoded) // the app may answer without reading it all
	}
	c.tee.To, c.tee.Held, c.reusable = nil, c.tee.Held[:0], false
	for {
		if head, err = httpmsg.ReadResponse(c.in, r.Method); err != nil || !head.Interim() {
			break
		}
		if head.Status == http.StatusContinue { // the client was told so already
			c.tee.Keep(c.in.Buffered())
		}
	}
	c.reusable = err == nil && small && staysOpen(r, head)
	return head, err
}

// staysOpen reports whether the app is sure to read another request. Servers
// close unannounced, or leave bytes behind, after an error or a HEAD, and one
// too plain to send a Date may do so at any time.
func staysOpen(r Request, response httpmsg.Head) bool {
	return !r.closes() && !response.Closes() && r.Method != http.MethodHead && !response.Switches(r.Method) &&
		response.Status < http.StatusBadRequest && response.Header["Date"] != nil
}

// unanswered reports whether the app closed the connection without a word.
func (c *conn) unanswered(err error) bool {
	return len(c.tee.Held) == 0 && httpmsg.Interrupted(err) && !errors.Is(err, os.ErrDeadlineExceeded)
}

// body returns the response's body, and has its bytes copied to w from the head on.
func (c *conn) body(head httpmsg.Head, w io.Writer) *httpmsg.Body {
	c.tee.To = w
	return head.Body(c.in)
}
