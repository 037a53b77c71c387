package redis

import (
	"maps"
	"slices"
	"strings"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// session is what a connection's earlier commands have set.
type session struct {
	db     string
	resp3  bool
	multi  bool
	queued []command
	// channels holds the subscriptions. In a replay each has the function that ends it.
	channels map[channel]func()
	counts   map[string]int // of those, by kind
}

// channel is a subscription: the command that made it, and its name or pattern.
type channel struct{ kind, name string }

func (ch channel) request() tree.Node {
	return command{name: ch.kind, args: []string{ch.name}}.request()
}

// tracking is the subscription to a client-side cache's invalidations.
var tracking = channel{"CLIENT TRACKING", "ON"}

var (
	subscribes   = set("SUBSCRIBE, PSUBSCRIBE, SSUBSCRIBE")
	unsubscribes = set("UNSUBSCRIBE, PUNSUBSCRIBE, SUNSUBSCRIBE")
	messageKinds = map[string]string{"message": "SUBSCRIBE", "pmessage": "PSUBSCRIBE", "smessage": "SSUBSCRIBE"}
)

func (s *session) queues(c command) bool { return s.multi && !unqueued[c.name] }

// request makes a transaction one call, so that its commands stay together and in order.
func (s *session) request(c command) tree.Node {
	var queued []tree.Node
	if c.name == "EXEC" || c.name == "DISCARD" {
		for _, q := range s.queued {
			queued = append(queued, q.request())
		}
	}
	return c.request().With(tree.Arr(queued...).OmitEmpty().As("queued"), tree.Str(s.db).OmitEmpty().As("db"))
}

// rejection is the plumbing for a command that the server would not queue.
func rejection(c command) tree.Node { return c.request().With(tree.Boolean(true).As("multi")) }

// advance applies a command that has had its reply.
func (s *session) advance(c command, reply tree.Node) {
	switch {
	case s.queues(c):
		s.queued = append(s.queued, c)
	case c.name == "EXEC" || c.name == "DISCARD":
		queued := s.queued
		s.multi, s.queued = false, nil
		for i := 0; reply.Kind == tree.List && i < min(len(queued), len(reply.Kids)); i++ {
			s.advance(queued[i], reply.Kids[i])
		}
	case isError(reply):
	case c.name == "MULTI":
		s.multi = true
	case c.name == "SELECT":
		s.db = strings.TrimLeft(c.arg(0), "0")
	case c.name == "HELLO" && len(c.args) > 0:
		s.resp3 = c.arg(0) == "3"
	case c.name == "RESET":
		s.leaveAll()
		*s = session{}
	}
}

// noteLogin follows whose connection it is. The default user is the same as none, so CI needs no password for it.
func noteLogin(app *wire.Stream, c command, reply tree.Node) {
	user := ""
	switch {
	case isError(reply):
		return
	case c.name == "AUTH" && len(c.args) == 2:
		user = c.args[0]
	case c.name == "HELLO" && strings.EqualFold(c.arg(1), "AUTH"):
		user = c.arg(2)
	case c.name != "AUTH" && c.name != "RESET":
		return
	}
	if user == "default" {
		user = ""
	}
	app.LoggedIn(user, "")
}

// affected lists the channels for which a command to subscribe or unsubscribe gets a confirmation each.
func (s *session) affected(c command) []channel {
	kind := strings.Replace(c.name, "UN", "", 1)
	var channels []channel
	for _, name := range c.args {
		channels = append(channels, channel{kind, name})
	}
	if len(c.args) == 0 {
		channels = slices.DeleteFunc(slices.Collect(maps.Keys(s.channels)), func(ch channel) bool { return ch.kind != kind })
		slices.SortFunc(channels, func(a, b channel) int { return strings.Compare(a.name, b.name) })
	}
	return channels
}

func (s *session) join(ch channel, cancel func()) {
	s.leave(ch)
	if s.channels == nil {
		s.channels, s.counts = map[channel]func(){}, map[string]int{}
	}
	s.channels[ch] = cancel
	s.counts[ch.kind]++
}

func (s *session) leave(ch channel) {
	cancel, joined := s.channels[ch]
	if cancel != nil {
		cancel()
	}
	if joined {
		delete(s.channels, ch)
		s.counts[ch.kind]--
	}
}

func (s *session) leaveAll() {
	for ch := range s.channels {
		s.leave(ch)
	}
}

// listening reports whether a RESP2 connection is given over to subscriptions.
func (s *session) listening() bool { return !s.resp3 && len(s.channels) > 0 }

// unasked returns the subscription that a value from the server was pushed to, if it is no reply.
func (s *session) unasked(value tree.Node) (channel, bool) {
	items := value.Get("push").Kids
	if s.listening() && value.Kind == tree.List {
		items = value.Kids
	}
	if len(items) == 0 {
		return channel{}, false
	}
	if kind := messageKinds[items[0].Text]; kind != "" && len(items) > 1 {
		return channel{kind, items[1].Text}, true
	}
	return tracking, value.Kind == tree.Object && !strings.HasSuffix(items[0].Text, "subscribe")
}
