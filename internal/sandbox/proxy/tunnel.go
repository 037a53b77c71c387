package proxy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/dest"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// What goes through an HTTP proxy's tunnel belongs to the tunnel's far end, so a
// recording made behind a proxy also replays without one.

var errBadTunnel = errors.New("a CONNECT exchange could not be read")

func opensTunnel(first []byte) bool {
	line, _, _ := bytes.Cut(first, []byte("\n"))
	return bytes.HasPrefix(line, []byte("CONNECT ")) && bytes.Contains(line, []byte(" HTTP/1."))
}

// peekHead returns an HTTP message's head, still unread, and its first line's second word.
func peekHead(s *wire.Stream) (text, word string, err error) {
	for size := 1; ; size = s.In.Buffered() + 1 {
		if _, err := s.In.Peek(size); err != nil {
			return "", "", fmt.Errorf("%w: %w", errBadTunnel, err)
		}
		buffered, _ := s.In.Peek(s.In.Buffered())
		if end := bytes.Index(buffered, []byte("\r\n\r\n")); end >= 0 {
			text = string(buffered[:end+4])
			return text, append(strings.Fields(text), "", "")[1], nil
		}
	}
}

func (c *connection) tunnelEvent(request, target string) call.Call {
	login := strings.Contains(strings.ToLower(request), "\nproxy-authorization:")
	return event(c.destination, "tunnel", tree.Str(target).As("to"), tree.Boolean(login).OmitEmpty().As("login"))
}

func (c *connection) enterTunnel(target string) {
	c.destination, c.fresh = cmp.Or(dest.Canonical(target), c.destination), false
}

// openTunnel passes the app's request to the real proxy, and its answer back.
func (c *connection) openTunnel(request string) (status int, err error) {
	if _, err := io.CopyN(c.server, c.app, int64(len(request))); err != nil {
		return 0, err
	}
	response, code, err := peekHead(c.server)
	if err != nil {
		return 0, err
	}
	status, _ = strconv.Atoi(code)
	_, err = io.CopyN(c.app, c.server, int64(len(response)))
	return status, err
}

func (c *connection) recordTunnel() error {
	request, target, err := peekHead(c.app)
	if err != nil {
		return err
	}
	status, err := c.openTunnel(request)
	if err != nil {
		return err
	}
	if status/100 != 2 {
		return c.recordDenial(c.tunnelEvent(request, target), status)
	}
	c.recordIdle()
	c.enterTunnel(target)
	if c.real.Has(c.destination) {
		c.markReal()
		wire.Pipe(c.app, c.server, c.markReal)
	} else {
		c.record()
	}
	return nil
}

// recordDenial lets the rest of the proxy's answer through. The app may then ask again, with a login.
func (c *connection) recordDenial(denied call.Call, status int) error {
	if status != http.StatusProxyAuthRequired || denied.Request.Get("login").True() {
		c.note(call.Owned, denied, tree.Obj(tree.Int(int64(status)).As("status")))
	}
	for c.serverSpeaksFirst() {
		if _, err := io.CopyN(c.app, c.server, int64(max(1, c.server.In.Buffered()))); err != nil {
			return err
		}
	}
	if c.app.In.Buffered() == 0 {
		return nil
	}
	return c.recordTunnel()
}

func (c *connection) replayTunnel() error {
	request, target, err := peekHead(c.app)
	if err != nil {
		return err
	}
	if reply, denied := c.book.Offer(c.tunnelEvent(request, target)); denied {
		status := int(reply.Get("status").Int())
		_, err := fmt.Fprintf(c.app, "HTTP/1.1 %d %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status, http.StatusText(status))
		return err
	}
	knownProxy := c.recorded(c.destination)
	c.enterTunnel(target)
	if knownProxy && c.real.Has(c.destination) {
		return c.tunnelToReal(request)
	}
	if !c.recorded(c.destination) {
		defer c.missConnect()()
	}
	c.app.In.Discard(len(request))
	io.WriteString(c.app, "HTTP/1.1 200 Connection established\r\n\r\n")
	c.replay()
	return nil
}

// tunnelToReal reaches a mock.real destination the way that the app does.
func (c *connection) tunnelToReal(request string) (err error) {
	if c.server, err = c.dialServer(); err != nil {
		return nil // the destination stays unreached, which fails the run
	}
	status, err := c.openTunnel(request)
	if status/100 == 2 {
		c.book.Reached(c.destination)
		wire.Pipe(c.app, c.server, nil)
	}
	return err
}
