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
	realRemedy    = ": use mock.real for the connection"
	causePinned   = "not recorded, as the app refused our TLS certificate (it has its own CA, or distrusts the server)" + realRemedy
	causeIdentity = "not recorded, as it needs a TLS client certificate" + realRemedy
	causeServer   = "not recorded, as our TLS handshake with the server failed" + realRemedy
)

// rejectionPatience is how long a TLS 1.3 server gets to object to a missing
// client certificate, which it does only after the handshake.
const rejectionPatience = 150 * time.Millisecond

// turnPatience bounds the wait for another connection's handshake.
const turnPatience = 2 * time.Second

// tlsNote is what a recording has found out about a destination's TLS.
type tlsNote struct {
	turn   chan struct{}
	opened atomic.Bool            // a connection to it has been read
	opaque atomic.Pointer[string] // why later ones are not
}

func (l *link) tlsNote() *tlsNote {
	note, _ := l.tlsNotes.LoadOrStore(l.destination, &tlsNote{turn: make(chan struct{}, 1)})
	return note.(*tlsNote)
}

// await lets one handshake go at a time until one has worked, so that an app
// that refuses our certificate loses a single connection.
func (n *tlsNote) await() (done func()) {
	if !n.opened.Load() {
		select {
		case n.turn <- struct{}{}:
			return sync.OnceFunc(func() { <-n.turn })
		case <-time.After(turnPatience):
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
func (l *link) recordTLS(app, server *wire.Stream) (plainApp, plainServer *wire.Stream, err error) {
	hello, app := peekHello(app)
	if hello == nil {
		return nil, nil, l.passThrough(app, server, causeServer)
	}
	done := l.tlsNote().await()
	defer done()
	if cause := l.tlsNote().opaque.Load(); cause != nil {
		done()
		return nil, nil, l.passThrough(app, server, *cause)
	}
	plainServer, wantsIdentity, err := l.greetServer(server, hello)
	if err != nil {
		done()
		return nil, nil, l.retryUnread(app, wantsIdentity)
	}
	state := plainServer.Conn.(*tls.Conn).ConnectionState()
	config := serverConfig(state.NegotiatedProtocol, func() (*tls.Certificate, error) { return l.site.Issuer.Mirror(state.PeerCertificates) })
	if wantsIdentity {
		config.ClientAuth = tls.RequestClientCert
	}
	conn := tls.Server(app, config)
	switch err := conn.Handshake(); {
	case err != nil && wire.Ended(err) && l.tlsNote().opened.Load():
		// The app may only have lost interest, so later connections are still read.
		l.recording(protocols.Connection).Lost(causePinned)
		return nil, nil, io.EOF
	case err != nil:
		l.giveUp(causePinned)
		return nil, nil, io.EOF
	case len(conn.ConnectionState().PeerCertificates) > 0:
		l.giveUp(causeIdentity)
	default:
		l.tlsNote().opened.Store(true)
	}
	l.note(call.Plumbing, l.helloEvent(hello), tree.Obj(tree.Str(state.NegotiatedProtocol).As("chosen")))
	return wire.NewStream(conn), plainServer, nil
}

// greetServer makes the offer that the app made, and judges no certificate.
func (l *link) greetServer(server *wire.Stream, hello *tls.ClientHelloInfo) (plain *wire.Stream, wantsIdentity bool, err error) {
	versions := slices.DeleteFunc(slices.Clone(hello.SupportedVersions), func(v uint16) bool { return v < tls.VersionTLS10 || v > tls.VersionTLS13 })
	if len(versions) == 0 {
		return nil, false, errors.ErrUnsupported
	}
	conn := tls.Client(server, &tls.Config{
		ServerName: hello.ServerName, NextProtos: hello.SupportedProtos, CipherSuites: hello.CipherSuites,
		MinVersion: slices.Min(versions), MaxVersion: slices.Max(versions),
		InsecureSkipVerify: true, // the app verifies the certificate's mirror
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			wantsIdentity = true
			return &tls.Certificate{}, nil
		},
	})
	plain = wire.NewStream(conn)
	if err = conn.Handshake(); err == nil && wantsIdentity && !l.tlsNote().opened.Load() {
		if _, err = plain.Await(rejectionPatience); errors.Is(err, os.ErrDeadlineExceeded) {
			err = nil
		}
	}
	return plain, wantsIdentity, err
}

// retryUnread lets the app try for itself, on a new connection, where we failed.
func (l *link) retryUnread(app *wire.Stream, wantsIdentity bool) error {
	cause := causeServer
	if wantsIdentity {
		cause = causeIdentity
	}
	if wantsIdentity || !l.fresh && !l.tlsNote().opened.Load() {
		l.giveUp(cause)
	} else {
		l.recording(protocols.Connection).Lost(cause)
	}
	if !l.fresh {
		return io.EOF
	}
	server, err := l.dialServer()
	if err != nil {
		return io.EOF
	}
	defer server.Close()
	return l.passThrough(app, server, cause)
}

func (l *link) giveUp(cause string) {
	l.tlsNote().opaque.Store(&cause)
	l.note(call.Plumbing, event(l.destination, "unread TLS"), tree.Str(cause))
	l.recording(protocols.Connection).Lost(cause)
}

func (l *link) passThrough(app, server *wire.Stream, cause string) error {
	wire.Pipe(app, server, func() { l.recording(protocols.Connection).Lost(cause) })
	return io.EOF
}

func (l *link) helloEvent(hello *tls.ClientHelloInfo) call.Call {
	return event(l.destination, "TLS", tree.Strings(hello.SupportedProtos).OmitEmpty().As("offered"))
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
