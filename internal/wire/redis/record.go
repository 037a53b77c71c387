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
	pipeline   *wire.Pipeline[command]
	owed       int  // further confirmations for the latest command
	redirected bool // a command of the open transaction was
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
			r.calls().Pushed(ch.request(), value)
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
	noteLogin(r.App, c, reply)
	_, blocks := c.blocks()
	_, inCluster := r.Shared.Load(member(r.Destination))
	switch {
	case inCluster && isRedirection(reply):
		// The client goes on to the right node, and that is the call.
		r.redirected = r.queues(c)
	case r.redirected && (c.name == "EXEC" || c.name == "DISCARD"):
		r.redirected = false
	case r.queues(c):
		if isError(reply) {
			r.calls().Plumbing(rejection(c), reply)
		}
	case computed[c.name] || c.isPlumbing() && !reply.Exists():
		// This only shows that the destination speaks Redis.
		r.Plumbing(command{name: "PING"}.request(), status("PONG"))
	case c.isPlumbing():
		noteCluster(r.Recording, c, reply)
		r.Plumbing(c.plumbing(isError(reply)), reply)
		if inCluster {
			r.calls().Plumbing(c.plumbing(isError(reply)), reply)
		}
	case strings.HasPrefix(reply.Get("error").Text, "NOSCRIPT"):
		// The client goes on to send the script, and that is the call.
	case unsubscribes[c.name] || subscribes[c.name] && !isError(reply):
		r.resubscribe(c)
	case blocks:
		r.blocked(r.request(c), reply)
	case inCluster:
		r.calls().Call(c.at, onNode(r.request(c), r.Destination), reply)
	default:
		r.calls().Call(c.at, r.request(c), reply)
	}
}

// calls is where this node's calls are recorded: with its cluster, if that was known before the first of them.
func (r *recorder) calls() *wire.Recording {
	destination, _ := r.Shared.LoadOrStore(home(r.Destination), r.Destination)
	return recordingAt(r.Recording, destination.(string))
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
		r.calls().Call(c.at, c.request(), status("OK"))
	}
}

// blocked records a command that waits for data. A worker sends it long before
// the test that feeds it, so the call belongs to the moment of its reply, and a
// pushed signal tells a replay when that moment has come.
func (r *recorder) blocked(request, reply tree.Node) {
	switch {
	case !reply.Exists():
		r.calls().Plumbing(request, status(stillWaiting))
	case reply.Kind == tree.Null || reply.Get(nullArray).Exists():
		r.calls().Plumbing(request, status(timedOut))
	default:
		r.calls().Pushed(request, status("ready"))
		r.calls().Call(r.Server.Arrived().Add(time.Microsecond), request, reply)
	}
}

// How a command that waits for data ended without any.
const (
	stillWaiting = "still waiting"
	timedOut     = "timed out"
)
