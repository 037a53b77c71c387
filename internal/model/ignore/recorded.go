package ignore

import (
	"slices"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// Know gives a replay's list all the mocks of its set, with the plumbing, and the time at which the recorded app listened.
func (l *List) Know(mocks []*call.Call, ready time.Time) {
	l.ready, l.covered = ready, make(map[*call.Call]bool, len(mocks))
	mocks = slices.SortedStableFunc(slices.Values(mocks), call.ByTime)
	matches, decided := make([]Match, len(mocks)), make([]bool, len(mocks))
	for i, mock := range mocks {
		matches[i], decided[i] = l.matchAlone(mock, mock.At.Before(ready))
		name := matches[i].Telemetry
		if mock.Protocol == connection && mock.Role == call.Plumbing {
			name = mock.Request.Get("telemetry").Text
		}
		if system := systemNamed(name); system != nil {
			l.collectors[mock.Destination] = system
			l.noted(system.match(), mock.Destination)
		}
	}
	inUse := map[string]bool{}
	for i, mock := range mocks {
		if mock.Role == call.Owned && mock.Protocol != connection && !inUse[mock.Destination] && !matches[i].Ignored() && (decided[i] || !l.matchCollector(mock).Ignored()) {
			inUse[mock.Destination] = true
		}
	}
	l.inUse = inUse
	open := transactions{}
	for i, mock := range mocks {
		if !decided[i] {
			matches[i] = l.matchCollector(mock)
		}
		m := matches[i]
		if mock.Role == call.Owned && len(l.rules) > 0 {
			m = open.next(mock, l.opts.Protocols.Of(mock).SQL, m)
		}
		if l.covered[mock] = m.Ignored(); !l.noted(m, mock.Destination).Ignored() {
			continue
		}
		if !matches[i].Ignored() {
			l.ends[mock.Name] = true
		}
		if !slices.Contains(l.spoken[mock.Destination], mock.Protocol) {
			l.spoken[mock.Destination] = append(l.spoken[mock.Destination], mock.Protocol)
		}
		// A failure to connect would be repeated for ever, and a collector's reply tells the app nothing that it needs.
		if mock.Role == call.Owned && mock.Protocol != connection && m.Telemetry == "" {
			l.mocks[mock.Protocol] = append(l.mocks[mock.Protocol], known{mock, m.What})
		}
	}
}

// Protocols lists those of the ignored mocks at a destination.
func (l *List) Protocols(destination string) []string { return l.spoken[destination] }

// Requests lists those of the ignored mocks with c's protocol and destination.
func (l *List) Requests(c *call.Call) (requests []tree.Node) {
	for _, mock := range l.mocks[c.Protocol] {
		if mock.Destination == c.Destination {
			requests = append(requests, mock.Request)
		}
	}
	return requests
}

// Reply finds what an ignored call got in the recording: the first reply to the same request or, unless exact,
// to the same path or statement with other values.
func (l *List) Reply(c *call.Call, m Match, exact bool) (reply tree.Node, ok bool) {
	same := func(mock known, fields ...string) bool {
		return !slices.ContainsFunc(fields, func(field string) bool { return !mock.Request.Get(field).Equal(c.Request.Get(field)) })
	}
	var best *call.Call
	samePath := false
	for _, mock := range l.mocks[c.Protocol] {
		switch {
		case mock.Destination != c.Destination && mock.Destination != "" || mock.Key != c.Key || mock.why != m.What || !mock.Reply.Exists():
		case mock.Request.Equal(c.Request):
			return mock.Reply, true
		case exact || samePath || !same(mock, "command", "prepare", "transaction", "digest", "sha256"):
		case same(mock, "path"):
			best, samePath = mock.Call, true
		case best == nil && !m.Download:
			best = mock.Call
		}
	}
	if best == nil {
		return reply, false
	}
	if _, inLiveOrder := l.opts.Protocols.Align(best, c, nil); inLiveOrder != nil {
		return inLiveOrder(best.Reply), true
	}
	return best.Reply, true
}
