package proxy

import (
	"cmp"
	"time"

	"provenflow/internal/wire"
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
		l.missIfFailed(connection, l.replayTunnel())
	default:
		l.replayAs(cmp.Or(openedBy(first), tcp.Protocol))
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
		if p := named(name); p != nil && p.Greets != nil {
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
	return &wire.Replaying{App: l.app, Protocol: p, Destination: l.destination, TLS: l.replayTLS, Book: l.book, Shared: &l.shared, Clues: l.site.Clues}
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
