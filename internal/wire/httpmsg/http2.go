package httpmsg

import (
	"context"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"sync"
)

// Preface opens every HTTP/2 connection.
const Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

// OpensHTTP2 reports whether a connection's first bytes are the preface's.
func OpensHTTP2(first []byte) bool {
	const telling = len("PRI * HTTP/2")
	return len(first) >= telling && string(first[:telling]) == Preface[:telling]
}

// PlainHTTP2 selects HTTP/2 without TLS, and nothing else.
func PlainHTTP2() *http.Protocols {
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	return protocols
}

// ServeHTTP2 serves one connection until it and all its handlers are over.
// When ctx ends, the client is told to send no more requests.
func ServeHTTP2(ctx context.Context, conn net.Conn, handle http.HandlerFunc) {
	var handlers sync.RWMutex
	closed := make(chan struct{})
	server := &http.Server{
		Protocols: PlainHTTP2(), MaxHeaderBytes: MaxHead, ErrorLog: log.New(io.Discard, "", 0), DisableGeneralOptionsHandler: true,
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 10000},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if handlers.TryRLock() { // fails once the connection is over
				defer handlers.RUnlock()
				r.Header["Host"] = []string{r.Host}
				handle(w, r)
			}
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				close(closed)
			}
		},
	}
	server.Serve(&oneConn{Conn: conn})
	select {
	case <-closed:
	case <-ctx.Done():
		server.Shutdown(context.Background())
	}
	handlers.Lock()
}

// oneConn is a listener that accepts one connection, and leaves it open.
type oneConn struct {
	net.Conn
	taken bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.Conn, nil
}

func (l *oneConn) Addr() net.Addr { return l.LocalAddr() }

func (l *oneConn) Close() error { return nil }

// Respond sends a head through net/http, without what that would add to it.
func Respond(w http.ResponseWriter, status int, header http.Header) {
	for _, name := range []string{"Date", "Content-Type", "Content-Length"} {
		w.Header()[name] = nil
	}
	maps.Copy(w.Header(), EndToEnd(header))
	w.WriteHeader(status)
}

// RespondTrailer sends a trailer through net/http, after the body.
func RespondTrailer(w http.ResponseWriter, trailer http.Header) {
	for name, values := range trailer {
		w.Header()[http.TrailerPrefix+name] = values
	}
}
