package redis

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// recorder pairs replies with commands. The app's side only queues them.
type recorder struct {
	*wire.Recording
	session
	pipeline *wire.Pipeline[command]
	owed     int // further confirmations for the latest command
}

func record(r *wire.Recording) error {
	rec := &recorder{Recording: r, pipeline: wire.NewPipeline[command](r)}
	rec.pipeline.Relay(rec.queueCommands, rec.readReplies)
	for unanswered, ok := rec.pipeline.Next(); ok; unanswered, ok = rec.pipeline.Next() {
		rec.pair(unanswered, tree.Node{})
	}
	return nil
}

func (r *recorder) queueCommands(in *bufio.Reader) error {
	return readCommands(in, func(c command) {
		c.at = r.App.Arrived()
		r.pipeline.Sent(c)
	})
}

func (r *recorder) readReplies(in *bufio.Reader) error {
	for {
		value, err := readValue(in)
		if err != nil {
			return err
		}
		if ch, ok := r.unasked(value); ok {
			r.Pushed(ch.request(), value)
			continue
		}
		if r.owed > 0 {
			r.owed--
			continue
		}
		c, ok := r.pipeline.Next()
		if !ok {
			return errors.New("the server sent a reply to no command")
		}
		if unpaired[c.name] && !isError(value) {
			return fmt.Errorf("%s cannot be recorded: list this destination in mock.real", c.name)
		}
		r.pair(c, c.scrub(value))
	}
}

// pair records a command. Its reply is Absent if none came.
func (r *recorder) pair(c command, reply tree.Node) {
	defer r.advance(c, reply)
	_, blocks := c.blocks()
	switch {
	case r.queues(c):
		if isError(reply) {
			r.Plumbing(rejection(c), reply)
		}
	case computed[c.name] || c.isPlumbing() && !reply.Exists():
		// This only shows that the destination speaks Redis.
		r.Plumbing(command{name: "PING"}.request(), status("PONG"))
	case c.isPlumbing():
		r.Plumbing(c.plumbing(isError(reply)), reply)
	case strings.HasPrefix(reply.Get("error").Text, "NOSCRIPT"):
		// The client goes on to send the script, and that is the call.
	case unsubscribes[c.name] || subscribes[c.name] && !isError(reply):
		r.resubscribe(c)
	case blocks:
		r.blocked(r.request(c), reply)
	default:
		r.Call(c.at, r.request(c), reply)
	}
}

func (r *recorder) resubscribe(c command) {
	channels := r.affected(c)
	r.owed = max(0, len(channels)-1)
	for _, ch := range channels {
		if subscribes[c.name] {
			r.join(ch, nil)
		} else {
			r.leave(ch)
		}
	}
	if subscribes[c.name] {
		r.Call(c.at, c.request(), status("OK"))
	}
}

// blocked records a command that waits for data. A worker sends it long before
// the test that feeds it, so the call belongs to the moment of its reply, and a
// pushed signal tells a replay when that moment has come.
func (r *recorder) blocked(request, reply tree.Node) {
	switch {
	case !reply.Exists():
		r.Plumbing(request, status(stillWaiting))
	case reply.Kind == tree.Null || reply.Get(nullArray).Exists():
		r.Plumbing(request, status(timedOut))
	default:
		r.Pushed(request, status("ready"))
		r.Call(r.Server.Arrived().Add(time.Microsecond), request, reply)
	}
}

// How a command that waits for data ended without any.
const (
	stillWaiting = "still waiting"
	timedOut     = "timed out"
)
