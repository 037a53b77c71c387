package ledger

import (
	"slices"
	"strings"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/plain"
	"provenflow/internal/model/shape"
)

// Outsider is one call that no test owns: a background mock's, or one that came after the last test with no mock.
type Outsider struct {
	learned.Habit
	Call *call.Call
	At   time.Time // by the app's clock
}

type outside struct {
	calls []Outsider
	count map[learned.Habit]int
	first map[*call.Call]*call.Call // by background mock, the first that is like it
}

// mostOccurrences is how many of one kind are kept, against a poller that never pauses.
const mostOccurrences = 100

func (o *outside) add(h learned.Habit, c *call.Call, at time.Time) {
	counted := h
	counted.Digest = ""
	if o.count[counted]++; o.count[counted] <= mostOccurrences {
		o.calls = append(o.calls, Outsider{h, c, at})
	}
}

// Outsiders lists the calls so far that no test owns.
func (l *Ledger) Outsiders() []Outsider {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.outside.calls)
}

// pollSlack is how long a poller may take from reading the clock to making its call, while time is being skipped.
const pollSlack = 10 * time.Second

// notePoll notes a call that a background mock has answered.
func (l *Ledger) notePoll(mock, c *call.Call) {
	if l.Clock == nil || l.protocols.Settles(mock) {
		return
	}
	mocks := l.background[kindOf(c)]
	if l.outside.first[mock] == nil {
		l.outside.first[mock] = mocks[slices.IndexFunc(mocks, func(m *call.Call) bool { return m == mock || Counts(l.protocols, m, mock) })]
	}
	now, h := l.Clock(), learned.Habit{Mock: l.outside.first[mock].Name, Times: learned.AnyTimes}
	fits := func(m *call.Call, least, most time.Duration) bool {
		moved := func(by time.Duration) bool { return by >= least-pollSlack && by <= most+pollSlack }
		return alike(l.protocols, learn.Likeness{Machine: l.session.Machine, Counting: true, Moved: moved}, m, c)
	}
	// The mock that answered may be any that is like it, and one job may use a statement with several periods.
	for _, m := range append([]*call.Call{mock}, mocks[:min(len(mocks), lookahead)]...) {
		elapsed := now.Sub(m.At)
		if fits(m, elapsed, elapsed) {
			h.Times = learned.WithClock
			break
		}
		if h.Times == learned.AnyTimes && fits(m, min(0, elapsed), max(0, elapsed)) {
			h.Times = learned.Lagging
		}
	}
	l.outside.add(h, c, now)
}

// noteUnrecorded takes a call that has no mock for an Outsider, and reports whether it did. While tests run,
// that needs a call which the unchanged app is known to make, and which no test could be blamed for.
func (l *Ledger) noteUnrecorded(c *call.Call) bool {
	if l.Clock == nil {
		return false
	}
	blanked, now := *c, l.Clock()
	blanked.Request = c.Request.Rewrite(l.session.Blank)
	const longestLabel = 300
	h := learned.Habit{Kind: c.Protocol, Destination: c.Destination, Label: plain.Cut(l.protocols.Label(&blanked), longestLabel)}
	// Sorted, as the fields of an object come in any order.
	var fields []string
	for path, leaf := range shape.Leaves("", blanked.Request.With(c.Client.Get("tls"))) {
		fields = append(fields, learn.Outline(path+"="+leaf.Text, now))
	}
	slices.Sort(fields)
	h.Digest = learned.ShortDigest(h.Label, strings.Join(fields, "\n"))
	if l.current != nil && (l.Usual == nil || !l.Usual(Outsider{h, c, now}) || l.hasLabel(c)) {
		return false
	}
	l.outside.add(h, c, now)
	return true
}

// hasLabel reports whether any test has a call with c's label.
func (l *Ledger) hasLabel(c *call.Call) bool {
	h, label := l.known[kindOf(c)], l.protocols.Label(c)
	return h != nil && slices.ContainsFunc(h.entries, func(e *entry) bool { return sameDestination(e.mock, c) && l.protocols.Label(e.mock) == label })
}

// AsMiss describes an Outsider that is not allowed, beside the recorded call that is most like it.
func (l *Ledger) AsMiss(o Outsider) Miss {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, apart := Miss{Call: *o.Call, Idle: true, Position: o.At}, 0
	for _, mock := range l.all {
		if mock.Role != call.Owned || mock.Protocol != o.Call.Protocol || o.Mock != "" && mock.Name != o.Mock {
			continue
		}
		if d := call.Distance(l.protocols.Label(mock), l.protocols.Label(o.Call)); m.Nearest == nil || d < apart {
			m.Nearest, apart = mock, d
		}
	}
	if m.Nearest != nil {
		want, got := withClients(l.session.Machine, m.Nearest, o.Call, o.Call.Request)
		scope := l.session.Scope(learn.Recorded{Content: func() learn.Content { return learn.Content{} }}, 0)
		var undo func()
		m.Diffs, undo = scope.Compare(learn.Message{Mock: m.Nearest.Name, Want: want}, got, false)
		undo()
	}
	return m
}
