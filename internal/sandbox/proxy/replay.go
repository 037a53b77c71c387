package proxy

import (
	"cmp"
	"crypto/tls"
	"io"
	"slices"
	"time"

	"provenflow/internal/model/dest"
	"provenflow/internal/wire"
	"provenflow/internal/wire/protocols"
	"provenflow/internal/wire/tcp"
)

// firstBytesTimeout is how long an app that connects to an unknown destination gets to speak.
const firstBytesTimeout = 500 * time.Millisecond

// replay unwraps the connection until it finds a protocol, and runs that.
func (c *connection) replay() {
	if p := c.serverFirstProtocol(); p != nil {
		c.replayAs(p)
		return
	}
	if !c.recorded(c.destination) && !c.speaksSoon() {
		return
	}
	switch first := c.firstBytes(); {
	case len(first) == 0:
	case opensTLS(first):
		if app, _, err := c.replayTLS(c.app, nil); err == nil {
			c.app = app
			c.replay()
		}
	case opensTunnel(first):
		c.missIfFailed(protocols.Connection, c.replayTunnel())
	default:
		c.replayAs(cmp.Or(protocols.OpenedBy(first), tcp.Protocol))
	}
}

// speaksSoon keeps an app from waiting for ever on a greeting that nobody knows.
func (c *connection) speaksSoon() bool {
	if c.app.In.Buffered() == 0 {
		c.app.Await(firstBytesTimeout)
	}
	return c.app.In.Buffered() > 0
}

// serverFirstProtocol returns the destination's protocol, if its server speaks first.
func (c *connection) serverFirstProtocol() *wire.Protocol {
	for _, name := range c.book.Protocols(c.destination) {
		if p := protocols.Named(name); p != nil && p.Greets != nil {
			return p
		} else if p != nil && p.Opens != nil {
			return nil // the app speaks first; a recorded greeting was only the server closing an idle connection
		}
	}
	if tcp.Greeted(c.replaying(tcp.Protocol)) {
		return tcp.Protocol
	}
	return nil
}

func (c *connection) replaying(p *wire.Protocol) *wire.Replaying {
	launch := wire.Launch{Settings: c.site.Given, Cache: c.site.Cache, Inspect: func(question string) []string { return c.site.Inspect(p.Name, question) }}
	r := &wire.Replaying{App: c.app, Protocol: p, Destination: c.destination, TLS: c.replayTLS, Book: c.book, Shared: &c.shared, Launch: launch}
	if c.live.Unanswered.Has(c.destination) {
		r.Dial, r.Sink = c.dial, c.sink
	}
	return r
}

func (c *connection) replayAs(p *wire.Protocol) {
	r := c.replaying(p)
	c.missIfFailed(p, wire.Guard(func() error { return p.Replay(r) }))
	r.App.Close()
}

func (c *connection) missIfFailed(p *wire.Protocol, err error) {
	if err != nil && !wire.Ended(err) {
		c.miss(p, err.Error())
	}
}

// replayTLS shakes hands with the app under a certificate for every name that it may expect.
// If the recording could not read this destination either, a failure gives that cause.
func (c *connection) replayTLS(app, _ *wire.Stream) (plainApp, _ *wire.Stream, err error) {
	if cause, unread := c.book.Plumbing(event(c.destination, "unread TLS")); unread {
		defer func() {
			if err != nil {
				c.miss(protocols.Connection, cause.Text)
			}
		}()
	}
	conn := tls.Server(app, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		names := []string{hello.ServerName, c.host(), dest.Localhost, "127.0.0.1", "::1"}
		if c.to.IP.IsValid() {
			names = append(names, c.to.IP.Addr().String())
		}
		return serverConfig(c.chosenProtocol(hello), func() (*tls.Certificate, error) { return c.site.Issuer.Issue(names) }), nil
	}})
	if err := conn.Handshake(); err != nil {
		if !wire.Ended(err) {
			c.miss(protocols.Connection, causePinned)
		}
		return nil, nil, io.EOF
	}
	return wire.NewStream(conn), nil, nil
}

// chosenProtocol is the real server's ALPN choice for this offer, or else HTTP/1.1, or else the app's first.
func (c *connection) chosenProtocol(hello *tls.ClientHelloInfo) string {
	if reply, ok := c.book.Plumbing(c.helloEvent(hello)); ok {
		return reply.Get("chosen").Text
	}
	if slices.Contains(hello.SupportedProtos, "http/1.1") || len(hello.SupportedProtos) == 0 {
		return ""
	}
	return hello.SupportedProtos[0]
}
