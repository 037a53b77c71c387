package mongo

import (
	"bufio"
	"errors"
	"sync/atomic"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

type recorder struct {
	*wire.Recording
	calls    atomic.Pointer[wire.Recording] // the same, under callDestination
	pipeline *wire.Pipeline[sent]
}

type sent struct {
	message
	at time.Time
}

func record(r *wire.Recording) error {
	rec := &recorder{Recording: r, pipeline: wire.NewPipeline[sent](r)}
	rec.calls.Store(r)
	rec.pipeline.Relay(rec.readCommands, rec.readReplies)
	for unanswered, ok := rec.pipeline.Next(); ok; unanswered, ok = rec.pipeline.Next() {
		rec.pair(unanswered, tree.Node{})
	}
	return nil
}

func (r *recorder) readCommands(in *bufio.Reader) error {
	for {
		m, err := readMessage(in)
		switch s := (sent{m, r.App.Arrived()}); {
		case err != nil:
			return err
		case m.opcode != opMsg && m.opcode != opQuery:
			return errLegacy
		case m.has(moreToCome) && !r.pipeline.Broken(): // an unacknowledged write
			r.pair(s, tree.Nil())
		default:
			r.pipeline.Sent(s)
		}
	}
}

func (r *recorder) readReplies(in *bufio.Reader) error {
	var s sent
	for streaming := false; ; {
		m, err := readMessage(in)
		if err != nil {
			return err
		}
		if streaming {
			// A replay does not stream, so there the driver asks for each of these replies.
			s.at = r.Server.Arrived()
		} else if s, err = r.commandFor(m); err != nil {
			return err
		}
		streaming = m.has(moreToCome)
		if reply, err := m.document(); err != nil {
			r.Lost(err.Error())
		} else {
			r.pair(s, reply)
		}
	}
}

func (r *recorder) commandFor(reply message) (sent, error) {
	s, ok := r.pipeline.Next()
	if !ok || s.id != reply.responseTo {
		return s, errors.New("the server sent a reply to no command")
	}
	return s, nil
}

// pair records a command. Its reply is Absent if none came.
func (r *recorder) pair(s sent, reply tree.Node) {
	command, err := s.document()
	calls := r.calls.Load()
	switch verb := name(command); {
	case err != nil:
		r.Lost(err.Error())
	case hellos[verb]:
		noteLogin(r.App, command.Get("speculativeAuthenticate"))
		r.hello(reply)
	case verb == "ping" || inquiries[verb]:
		if reply.Exists() {
			calls.Plumbing(plumbing(verb, isOK(reply)), reply)
		}
	case logins[verb]:
		noteLogin(r.App, command)
	case maintenance[verb]:
	case verb == "getMore" && isWatched(calls, command):
		recordWait(calls, command, reply)
	default:
		calls.Call(s.at, request(command), scrub(command, reply))
		recordWatch(calls, command, reply)
	}
}
