package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
	"provenflow/internal/wire/protocols"
)

// The causes for which TLS is passed through unread.
const (
	useMockReal     = ": use mock.real for the connection"
	causePinned     = "not recorded, as the app refused our TLS certificate (it has its own CA, or distrusts the server)" + useMockReal
	causeClientCert = "not recorded, as it needs a TLS client certificate" + useMockReal
	causeServer     = "not recorded, as our TLS handshake with the server failed" + useMockReal
)

// certRejectionWait is how long a TLS 1.3 server gets to object to a missing
// client certificate, which it does only after the handshake.
const certRejectionWait = 150 * time.Millisecond

// handshakeQueueTimeout bounds the wait for another connection's handshake.
const handshakeQueueTimeout = 2 * time.Second

// tlsState is what a recording has found out about a destination's TLS.
type tlsState struct {
	queue       chan struct{}          // holds the one handshake that may go ahead
	intercepted atomic.Bool            // a connection to it has been read
	bypassCause atomic.Pointer[string] // why later ones pass through unread
}

func (c *connection) tlsState() *tlsState {
	state, _ := c.tlsStates.LoadOrStore(c.destination, &tlsState{queue: make(chan struct{}, 1)})
	return state.(*tlsState)
}

// await lets one handshake go at a time until one has worked, so that an app
// that refuses our certificate loses a single connection.
func (s *tlsState) await() (done func()) {
	if !s.intercepted.Load() {
		select {
		case s.queue <- struct{}{}:
			return sync.OnceFunc(func() { <-s.queue })
		case <-time.After(handshakeQueueTimeout):
		}
	}
	return func() {}
}

func opensTLS(first []byte) bool {
	const handshakeRecord, clientHello = 22, 1
	return len(first) > 5 && first[0] == handshakeRecord && first[1] == 3 && first[5] == clientHello
}

// recordTLS shakes hands with the server first, so that the app can be shown a
// certificate that is no more trustworthy than the real one.
func (c *connection) recordTLS(app, server *wire.Stream) (plainApp, plainServer *wire.Stream, err error) {
	hello, app := peekHello(app)
	if hello == nil {
		return nil, nil, c.passThrough(app, server, causeServer)
	}
	done := c.tlsState().await()
	defer done()
	if cause := c.tlsState().bypassCause.Load(); cause != nil {
		done()
		return nil, nil, c.passThrough(app, server, *cause)
	}
	plainServer, wantsClientCert, err := c.handshakeWithServer(server, hello)
	if err != nil {
		done()
		return nil, nil, c.redialUnread(app, wantsClientCert)
	}
	state := plainServer.Conn.(*tls.Conn).ConnectionState()
	config := serverConfig(state.NegotiatedProtocol, func() (*tls.Certificate, error) { return c.site.Issuer.Mirror(state.PeerCertificates) })
	if wantsClientCert {
		config.ClientAuth = tls.RequestClientCert
	}
	conn := tls.Server(app, config)
	switch err := conn.Handshake(); {
	case err != nil && wire.Ended(err) && c.tlsState().intercepted.Load():
		// The app may only have lost interest, so later connections are still read.
		c.lost(causePinned)
		return nil, nil, io.EOF
	case err != nil:
		c.stopIntercepting(causePinned)
		return nil, nil, io.EOF
	case len(conn.ConnectionState().PeerCertificates) > 0:
		c.stopIntercepting(causeClientCert)
	default:
		c.tlsState().intercepted.Store(true)
	}
	c.note(call.Plumbing, c.helloEvent(hello), tree.Obj(tree.Str(state.NegotiatedProtocol).As("chosen")))
	return wire.NewStream(conn), plainServer, nil
}

// handshakeWithServer offers the versions, ciphers and protocols that the app did, and accepts any certificate.
func (c *connection) handshakeWithServer(server *wire.Stream, hello *tls.ClientHelloInfo) (plain *wire.Stream, wantsClientCert bool, err error) {
	versions := slices.DeleteFunc(slices.Clone(hello.SupportedVersions), func(v uint16) bool { return v < tls.VersionTLS10 || v > tls.VersionTLS13 })
	if len(versions) == 0 {
		return nil, false, errors.ErrUnsupported
	}
	conn := tls.Client(server, &tls.Config{
		ServerName: hello.ServerName, NextProtos: hello.SupportedProtos, CipherSuites: hello.CipherSuites,
		MinVersion: slices.Min(versions), MaxVersion: slices.Max(versions),
		InsecureSkipVerify: true, // the app verifies the certificate's mirror
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			wantsClientCert = true
			return &tls.Certificate{}, nil
		},
	})
	plain = wire.NewStream(conn)
	if err = conn.Handshake(); err == nil && wantsClientCert && !c.tlsState().intercepted.Load() {
		if _, err = plain.Await(certRejectionWait); errors.Is(err, os.ErrDeadlineExceeded) {
			err = nil
		}
	}
	return plain, wantsClientCert, err
}

// redialUnread lets the app try for itself, on a new connection, where we failed.
func (c *connection) redialUnread(app *wire.Stream, wantsClientCert bool) error {
	cause := causeServer
	if wantsClientCert {
		cause = causeClientCert
	}
	if wantsClientCert || !c.fresh && !c.tlsState().intercepted.Load() {
		c.stopIntercepting(cause)
	} else {
		c.lost(cause)
	}
	if !c.fresh {
		return io.EOF
	}
	server, err := c.dialServer()
	if err != nil {
		return io.EOF
	}
	defer server.Close()
	return c.passThrough(app, server, cause)
}

// lost charges the running test with traffic that was not recorded.
func (c *connection) lost(cause string) { c.recording(protocols.Connection).Lost(cause) }

// stopIntercepting has all later TLS to the destination pass through unread, so that the app works.
func (c *connection) stopIntercepting(cause string) {
	c.tlsState().bypassCause.Store(&cause)
	c.note(call.Plumbing, event(c.destination, "unread TLS"), tree.Str(cause))
	c.lost(cause)
}

func (c *connection) passThrough(app, server *wire.Stream, cause string) error {
	wire.Pipe(app, server, func() { c.lost(cause) })
	return io.EOF
}

func (c *connection) helloEvent(hello *tls.ClientHelloInfo) call.Call {
	return event(c.destination, "TLS", tree.Strings(hello.SupportedProtos).OmitEmpty().As("offered"))
}

func serverConfig(protocol string, certificate func() (*tls.Certificate, error)) *tls.Config {
	config := &tls.Config{
		MinVersion: tls.VersionTLS10, SessionTicketsDisabled: true,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() },
	}
	if protocol != "" {
		config.NextProtos = []string{protocol}
	}
	return config
}

// peekHello parses the app's hello, if it is one, and returns a stream on which it is still unread.
func peekHello(app *wire.Stream) (hello *tls.ClientHelloInfo, whole *wire.Stream) {
	var seen bytes.Buffer
	tls.Server(rerouted{app, io.TeeReader(app, &seen), io.Discard}, &tls.Config{
		GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
			hello = h
			return nil, io.EOF
		},
	}).Handshake()
	return hello, wire.NewStream(rerouted{app, io.MultiReader(&seen, app), app})
}

type rerouted struct {
	net.Conn
	from io.Reader
	to   io.Writer
}

func (c rerouted) Read(p []byte) (int, error)  { return c.from.Read(p) }
func (c rerouted) Write(p []byte) (int, error) { return c.to.Write(p) }
func (c rerouted) CloseWrite() error           { return wire.CloseWrite(c.Conn) }
