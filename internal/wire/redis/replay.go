package redis

import (
	"math"
	"slices"
	"strings"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// shortWait replaces the timeout of a wait that ran out in the recording too.
const shortWait = 50 * time.Millisecond

var missed = typed("error", tree.Str("ERR keploy: no recorded reply for this command"))

type replayer struct {
	*wire.Replaying // in a cluster, under its destination
	session
	node    string            // the one that the app dialled, in a cluster
	sources []*wire.Replaying // of plumbing, the best first
	out     *wire.Outbox
	ended   chan struct{}            // closed when the app has hung up
	signals map[string]chan struct{} // by request
	stalled bool                     // a command got no reply, so none after it may
}

func replay(r *wire.Replaying) error {
	rep := &replayer{Replaying: r, out: wire.NewOutbox(r.App), ended: make(chan struct{}), signals: map[string]chan struct{}{}}
	rep.sources = []*wire.Replaying{r}
	if cluster, ok := r.Plumbing(membership); ok {
		rep.Replaying, rep.node = replayingAt(r, cluster.Get("destination").Text), r.Destination
		rep.sources = append(rep.sources, rep.Replaying, replayingAt(r, cluster.Get("seed").Text))
	}
	defer rep.out.Close()
	defer rep.leaveAll()

	commands := wire.NewQueue[command]()
	var err error
	go func() {
		defer commands.Close()
		defer close(rep.ended)
		err = wire.Guard(func() error { return readCommands(r.App.In, commands.Put) })
	}()
	for c := range commands.All() {
		rep.serve(c)
		if c.name == "QUIT" {
			return nil
		}
	}
	return err
}

func (r *replayer) reply(value tree.Node) {
	r.stalled = r.stalled || !value.Exists()
	if !r.stalled {
		r.out.Write(appendValue(nil, value, r.resp3))
	}
}

func (r *replayer) serve(c command) {
	var reply tree.Node
	timeout, blocks := c.blocks()
	switch {
	case r.queues(c):
		var rejected bool
		if reply, rejected = r.Plumbing(rejection(c)); !rejected {
			reply = status("QUEUED")
		}
	case computed[c.name]:
		reply = r.compute(c)
	case c.isPlumbing():
		reply = r.plumbing(c)
	case subscribes[c.name]:
		reply = r.answer(c.request())
		if !isError(reply) {
			r.resubscribe(c)
			return
		}
	case unsubscribes[c.name]:
		r.resubscribe(c)
		return
	case blocks:
		reply = r.wait(r.request(c), timeout)
	case r.node != "":
		reply = r.answer(onNode(r.request(c), r.node))
	default:
		reply = r.answer(r.request(c))
	}
	r.advance(c, reply)
	noteLogin(r.App, c, reply)
	r.reply(reply)
	if c.name == tracking.kind && r.resp3 && strings.EqualFold(c.arg(0), tracking.name) {
		r.listen(tracking)
	}
}

func (r *replayer) answer(request tree.Node) tree.Node {
	if reply, ok := r.Answer(request); ok {
		return reply
	}
	return missed
}

// plumbing prefers a success: a failure may have been the server's state at one moment.
func (r *replayer) plumbing(c command) tree.Node {
	for _, failed := range []bool{false, true} {
		for _, source := range r.sources {
			if reply, ok := source.Plumbing(c.plumbing(failed)); ok {
				return reply
			}
		}
	}
	if settings[c.name] {
		return status("OK")
	}
	return r.answer(c.plumbing(false))
}

func (r *replayer) compute(c command) tree.Node {
	switch {
	case c.name == "PING" && r.listening():
		return tree.Strings([]string{"pong", c.arg(0)})
	case c.name == "PING" && len(c.args) > 0:
		return tree.Str(c.arg(0))
	case c.name == "PING":
		return status("PONG")
	case c.name == "SCRIPT LOAD":
		return tree.Str(scriptHash(c.arg(0)))
	case c.name == "SCRIPT EXISTS":
		return tree.Arr(slices.Repeat([]tree.Node{tree.Int(1)}, len(c.args))...)
	case c.name == "RESET":
		return status("RESET")
	case r.multi:
		return typed("error", tree.Str("ERR MULTI calls can not be nested"))
	}
	return status("OK")
}

// resubscribe confirms each channel before any message may come on it.
func (r *replayer) resubscribe(c command) {
	channels := r.affected(c)
	if len(channels) == 0 {
		r.confirm(c, tree.Nil())
	}
	for _, ch := range channels {
		if unsubscribes[c.name] {
			r.leave(ch)
			r.confirm(c, tree.Str(ch.name))
			continue
		}
		r.join(ch, nil)
		r.confirm(c, tree.Str(ch.name))
		r.listen(ch)
	}
}

func (r *replayer) confirm(c command, name tree.Node) {
	count := r.counts["SUBSCRIBE"] + r.counts["PSUBSCRIBE"]
	if c.name == "SSUBSCRIBE" || c.name == "SUNSUBSCRIBE" {
		count = r.counts["SSUBSCRIBE"]
	}
	confirmation := tree.Arr(tree.Str(strings.ToLower(c.name)), name, tree.Int(int64(count)))
	if r.resp3 {
		confirmation = typed("push", confirmation)
	}
	r.reply(confirmation)
}

func (r *replayer) listen(ch channel) {
	resp3 := r.resp3
	r.join(ch, r.Subscribe(ch.request(), func(message tree.Node) { r.out.Write(appendValue(nil, message, resp3)) }))
}

// wait holds a blocking command until its recorded reply is due.
func (r *replayer) wait(request tree.Node, timeout time.Duration) tree.Node {
	recordedWait, known := r.Plumbing(request)
	if recordedWait.Equal(status(timedOut)) {
		timeout = min(timeout, shortWait)
	}
	if r.due(request, timeout) || !known {
		return r.answer(request)
	}
	if r.resp3 {
		return tree.Nil()
	}
	return typed(nullArray, tree.Nil())
}

// due waits for the signal that was recorded with a blocking command's reply.
// One that comes just too late is kept for the next such command.
func (r *replayer) due(request tree.Node, timeout time.Duration) bool {
	key := request.String()
	if r.signals[key] == nil {
		r.signals[key] = make(chan struct{}, math.MaxInt32) // empty items take no memory
	}
	signals := r.signals[key]
	cancel := r.Subscribe(request, func(tree.Node) { signals <- struct{}{} })
	defer cancel()
	select {
	case <-signals:
		return true
	case <-r.ended:
	case <-time.After(timeout):
	}
	return false
}
