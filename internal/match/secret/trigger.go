package secret

import (
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
)

// maxEarlyText is the longest text, such as a body, that is searched twice: before its calls, and with its test.
const maxEarlyText = 64 << 10

// Early returns as much of a trigger as InRequest looks at.
func Early(t trigger.Trigger) trigger.Trigger {
	t.Request = trigger.RewriteNamed(t.Request, func(name, text string) string {
		if name == "" && len(text) > maxEarlyText {
			return ""
		}
		return text
	})
	return t
}

// InRequest learns the secrets that a client hands the app, before the calls that may pass them on.
func (f *Finder) InRequest(t trigger.Trigger) {
	request := Early(t).Request
	f.findPublic(given, func(w walker) { trigger.RewriteNamed(request, w.named) })
	w := f.looking(given).in(t.Summary().Path)
	learn := w.visit
	w.visit = func(at field, value []byte) {
		learn(at, value)
		for _, p := range f.pairsOf(at, string(value)) {
			// "admin" may be a client's password and the app's by chance.
			p.handed = p.handed || p.reach != namedField || !f.configured[p.from]
		}
	}
	trigger.RewriteNamed(request, w.named)
}

// InTrigger learns the secrets of a test's request and response.
func (f *Finder) InTrigger(t trigger.Trigger) {
	summary, response := t.Summary(), answered
	if summary.Outcome >= trigger.Refused {
		response = refused
	}
	f.findPublic(given, func(w walker) { trigger.RewriteNamed(t.Request, w.named) })
	f.findPublic(answered, func(w walker) { trigger.RewriteNamed(t.Reply, w.named) })
	trigger.RewriteNamed(t.Request, f.looking(given).in(summary.Path).named)
	trigger.RewriteNamed(t.Reply, f.looking(response).named)
}

// Trigger swaps in a test's request and response.
func (s *Swap) Trigger(t trigger.Trigger) trigger.Trigger {
	t.Request, t.Reply = s.Message(t.Request), s.Message(t.Reply)
	return t
}

// Message swaps in one of the two.
func (s *Swap) Message(message tree.Node) tree.Node {
	return trigger.RewriteNamed(message, func(name, text string) string {
		if s.table.inField > 0 {
			text = s.walker().named(name, text)
		}
		return s.Text(text)
	})
}

// Response hides the secrets of a live reply as a recording would, since it may be
// accepted as the test's. Those that the recorded trigger has too are stand-ins already.
func (c *Censor) Response(recorded trigger.Trigger, reply tree.Node) tree.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forTests.Keeping(func() { c.forTests.InTrigger(recorded) })
	live := trigger.Trigger{Driver: recorded.Driver}.With(reply)
	c.forTests.InTrigger(live)
	c.finder.InTrigger(live)
	return c.forTests.Message(reply)
}
