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

// head returns an HTTP message's head, still unread, and its first line's second word.
func head(s *wire.Stream) (text, word string, err error) {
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

func (l *link) tunnelEvent(request, target string) call.Call {
	login := strings.Contains(strings.ToLower(request), "\nproxy-authorization:")
	return event(l.destination, "tunnel", tree.Str(target).As("to"), tree.Boolean(login).OmitEmpty().As("login"))
}

func (l *link) enter(target string) {
	l.destination, l.fresh = cmp.Or(canonical(target), l.destination), false
}

// openTunnel passes the app's request to the real proxy, and its answer back.
func (l *link) openTunnel(request string) (status int, err error) {
	if _, err := io.CopyN(l.server, l.app, int64(len(request))); err != nil {
		return 0, err
	}
	response, code, err := head(l.server)
	if err != nil {
		return 0, err
	}
	status, _ = strconv.Atoi(code)
	_, err = io.CopyN(l.app, l.server, int64(len(response)))
	return status, err
}

func (l *link) recordTunnel() error {
	request, target, err := head(l.app)
	if err != nil {
		return err
	}
	status, err := l.openTunnel(request)
	if err != nil {
		return err
	}
	if status/100 != 2 {
		return l.recordDenial(l.tunnelEvent(request, target), status)
	}
	l.recordSilence()
	l.enter(target)
	if l.real.Has(l.destination) {
		l.markReal()
		wire.Pipe(l.app, l.server, l.markReal)
	} else {
		l.record()
	}
	return nil
}

// recordDenial lets the rest of the proxy's answer through. The app may then ask again, with a login.
func (l *link) recordDenial(denied call.Call, status int) error {
	if status != http.StatusProxyAuthRequired || denied.Request.Get("login").True() {
		l.note(call.Owned, denied, tree.Obj(tree.Int(int64(status)).As("status")))
	}
	for l.serverSpeaksFirst() {
		if _, err := io.CopyN(l.app, l.server, int64(max(1, l.server.In.Buffered()))); err != nil {
			return err
		}
	}
	if l.app.In.Buffered() == 0 {
		return nil
	}
	return l.recordTunnel()
}

func (l *link) replayTunnel() error {
	request, target, err := head(l.app)
	if err != nil {
		return err
	}
	if reply, denied := l.book.Offer(l.tunnelEvent(request, target)); denied {
		status := int(reply.Get("status").Int())
		_, err := fmt.Fprintf(l.app, "HTTP/1.1 %d %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status, http.StatusText(status))
		return err
	}
	knownProxy := l.recorded(l.destination)
	l.enter(target)
	if knownProxy && l.real.Has(l.destination) {
		return l.tunnelToReal(request)
	}
	if !l.recorded(l.destination) {
		l.book.Answer(event(l.destination, "connect"))
	}
	l.app.In.Discard(len(request))
	io.WriteString(l.app, "HTTP/1.1 200 Connection established\r\n\r\n")
	l.replay()
	return nil
}

// tunnelToReal reaches a mock.real destination the way that the app does.
func (l *link) tunnelToReal(request string) (err error) {
	if l.server, err = l.dialServer(); err != nil {
		return nil // the destination stays unreached, which fails the run
	}
	status, err := l.openTunnel(request)
	if status/100 == 2 {
		l.book.Reached(l.destination)
		wire.Pipe(l.app, l.server, nil)
	}
	return err
}
