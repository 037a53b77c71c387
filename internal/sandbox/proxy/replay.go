package proxy

import (
	"cmp"
	"crypto/tls"
	"io"
	"slices"
	"time"

	"provenflow/internal/wire"
	"provenflow/internal/wire/protocols"
	"provenflow/internal/wire/tcp"
)

// greetingPatience is how long an app that connects to an unknown destination gets to speak.
const greetingPatience = 500 * time.Millisecond

// replay unwraps the connection until it finds a protocol, and runs that.
func (l *link) replay() {
	if p := l.greeter(); p != nil {
		l.replayAs(p)
		return
	}
	if !l.recorded(l.destination) && !l.speaksSoon() {
		return
	}
	switch first := l.opening(); {
	case len(first) == 0:
	case opensTLS(first):
		if app, _, err := l.replayTLS(l.app, nil); err == nil {
			l.app = app
			l.replay()
		}
	case opensTunnel(first):
		l.missIfFailed(protocols.Connection, l.replayTunnel())
	default:
		l.replayAs(cmp.Or(protocols.OpenedBy(first), tcp.Protocol))
	}
}

// speaksSoon keeps an app from waiting for ever on a greeting that nobody knows.
func (l *link) speaksSoon() bool {
	if l.app.In.Buffered() == 0 {
		l.app.Await(greetingPatience)
	}
	return l.app.In.Buffered() > 0
}

// greeter returns the destination's protocol, if its server speaks first.
func (l *link) greeter() *wire.Protocol {
	for _, name := range l.book.Protocols(l.destination) {
		if p := protocols.Named(name); p != nil && p.Greets != nil {
			return p
		} else if p != nil && p.Opens != nil {
			return nil // what it once said first was a farewell to an idle connection
		}
	}
	if tcp.Greeted(l.replaying(tcp.Protocol)) {
		return tcp.Protocol
	}
	return nil
}

func (l *link) replaying(p *wire.Protocol) *wire.Replaying {
	launch := wire.Launch{Settings: l.site.Given, Inspect: func(question string) []string { return l.site.Inspect(p.Name, question) }}
	return &wire.Replaying{App: l.app, Protocol: p, Destination: l.destination, TLS: l.replayTLS, Book: l.book, Shared: &l.shared, Launch: launch}
}

func (l *link) replayAs(p *wire.Protocol) {
	r := l.replaying(p)
	l.missIfFailed(p, wire.Guard(func() error { return p.Replay(r) }))
	r.App.Close()
}

func (l *link) missIfFailed(p *wire.Protocol, err error) {
	if err != nil && !wire.Ended(err) {
		l.miss(p, err.Error())
	}
}

func (l *link) replayTLS(app, _ *wire.Stream) (plainApp, _ *wire.Stream, err error) {
	if cause, unread := l.book.Plumbing(event(l.destination, "unread TLS")); unread {
		defer func() {
			if err != nil {
				l.miss(protocols.Connection, cause.Text)
			}
		}()
	}
	conn := tls.Server(app, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		names := []string{hello.ServerName, l.host(), localhost, "127.0.0.1", "::1"}
		if l.to.IP.IsValid() {
			names = append(names, l.to.IP.Addr().String())
		}
		return serverConfig(l.chosenProtocol(hello), func() (*tls.Certificate, error) { return l.site.Issuer.Vouch(names) }), nil
	}})
	if err := conn.Handshake(); err != nil {
		if !wire.Ended(err) {
			l.miss(protocols.Connection, causePinned)
		}
		return nil, nil, io.EOF
	}
	return wire.NewStream(conn), nil, nil
}

func (l *link) chosenProtocol(hello *tls.ClientHelloInfo) string {
	if reply, ok := l.book.Plumbing(l.helloEvent(hello)); ok {
		return reply.Get("chosen").Text
	}
	if slices.Contains(hello.SupportedProtos, "http/1.1") || len(hello.SupportedProtos) == 0 {
		return ""
	}
	return hello.SupportedProtos[0]
}
