package postgres

import (
	"bufio"
	"cmp"
	"io"
	"sync"
	"time"

	"provenflow/internal/wire"
)

// inbox holds the messages that have passed each way, until the recorder gets
// to them. The traffic never waits for it.
type inbox struct {
	mu          sync.Mutex
	changed     sync.Cond
	app, server side
	abandoned   error // why the recorder reads no more
	appGone     bool  // the app hung up a while ago
}

// replyGrace is how long replies are still awaited once the app has hung up. A
// server may go on with an abandoned statement for longer than the recording lasts.
const replyGrace = 500 * time.Millisecond

type side struct {
	messages []message
	ended    time.Time
	garbled  bool
}

func (s *side) ready() bool { return len(s.messages) > 0 || !s.ended.IsZero() }

func (s *side) take() (message, error) {
	if len(s.messages) == 0 {
		return message{}, io.EOF
	}
	m := s.messages[0]
	s.messages[0], s.messages = message{}, s.messages[1:]
	return m, nil
}

func newInbox() *inbox {
	in := &inbox{}
	in.changed.L = &in.mu
	return in
}

// filler returns a decoder for Relay. Once the recorder has given up, it ends with the recorder's error.
func (in *inbox) filler(s *side, from *wire.Stream) func(*bufio.Reader) error {
	return func(r *bufio.Reader) error {
		for {
			m, err := readMessage(r)
			m.at = from.Arrived()
			in.mu.Lock()
			switch {
			case err != nil:
				s.ended, s.garbled = time.Now(), !wire.Ended(err)
			case in.abandoned != nil:
				err = in.abandoned
			case m.kind != 'p': // passwords go no further
				s.messages = append(s.messages, m)
			}
			in.mu.Unlock()
			in.changed.Signal()
			if err != nil {
				time.AfterFunc(replyGrace, func() { in.markAppGone(s) })
				return err
			}
		}
	}
}

func (in *inbox) markAppGone(s *side) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.appGone = in.appGone || s == &in.app
	in.changed.Signal()
}

func (in *inbox) abandon(cause error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.abandoned, in.app.messages, in.server.messages = cause, nil, nil
}

// next waits for a side's next message. Its error is io.EOF.
func (in *inbox) next(s *side) (message, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for !s.ready() && !in.appGone {
		in.changed.Wait()
	}
	return s.take()
}

// nextRequest waits for the app's next message, or for one that the server sends
// unasked before it. A server's 'A' is a kind that no app sends.
func (in *inbox) nextRequest() (message, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for {
		switch {
		case len(in.server.messages) > 0 && in.server.messages[0].kind == 'A':
			return in.server.take()
		case in.server.garbled && len(in.server.messages) == 0:
			return message{}, errMalformed
		case in.app.ready():
			return in.app.take()
		}
		in.changed.Wait()
	}
}

// appLeftBefore reports whether the app had hung up by the given time, or before the server did.
func (in *inbox) appLeftBefore(t time.Time) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if t.IsZero() {
		t = cmp.Or(in.server.ended, time.Now())
	}
	return !in.app.ended.IsZero() && in.app.ended.Before(t)
}
