package ledger

import (
	"slices"
	"sort"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// history is the calls of one kind in all accounts.
type history struct {
	entries  []*entry // by time, once exact is made
	floating []*entry
	late     []time.Time // as recorded
	exact    map[requestID][]*entry
}

// again finds a recorded call that c repeats, the nearest earlier one if it can. allowed says that this
// fails no test: the call floats, is one that was given up on, or is a read whose reply still holds.
// The caller must call undo when it has made the reply.
func (l *Ledger) again(c *call.Call, anyCall bool) (same *entry, allowed bool, undo func()) {
	h := l.known[kindOf(c)]
	if h == nil || !anyCall && len(h.floating) == 0 {
		return nil, false, func() {}
	}
	endsRepeats := anyCall && l.endsRepeats(c)
	for _, e := range h.near(c, l) {
		overdue := e.expired && !e.cameLate
		free := e.floats || endsRepeats || overdue
		if !sameDestination(e.mock, c) || !free && (!anyCall || same != nil && l.kind(e) != call.Read) {
			continue
		}
		diffs, undo := l.compare(e, c, repeating)
		isRead := len(diffs) == 0 && l.kind(e) == call.Read
		if isRead && (overdue || l.holds(e)) || len(diffs) == 0 && free && !isRead {
			e.cameLate = e.cameLate || overdue
			if !free && !allowed && l.current != nil {
				l.current.Extra = append(l.current.Extra, e.mock)
			}
			return e, true, undo
		}
		// A floating read whose reply no longer holds will do if there is no other.
		if undo(); len(diffs) == 0 && (same == nil || free && !allowed) {
			same, allowed = e, free
		}
	}
	if same == nil {
		return nil, false, func() {}
	}
	_, undo = l.compare(same, c, repeating)
	return same, allowed, undo
}

// near lists the entries that c may repeat: those before the replay's position, the latest first, and then those after it.
func (h *history) near(c *call.Call, l *Ledger) []*entry {
	if h.exact == nil {
		slices.SortStableFunc(h.entries, func(a, b *entry) int { return call.ByTime(a.mock, b.mock) })
		h.exact = map[requestID][]*entry{}
		for _, e := range h.entries {
			h.exact[requestIDOf(e.mock)] = append(h.exact[requestIDOf(e.mock)], e)
		}
	}
	around := func(entries []*entry) []*entry {
		at := sort.Search(len(entries), func(i int) bool { return entries[i].mock.At.After(l.position) })
		earlier := slices.Clone(entries[max(0, at-lookahead):at])
		slices.Reverse(earlier)
		return append(earlier, entries[at:min(len(entries), at+lookahead)]...)
	}
	if len(h.entries) <= lookahead {
		return around(h.entries)
	}
	return slices.Concat(around(h.exact[requestIDOf(c)]), around(h.entries), around(h.floating))
}

// repeat answers c with a mock that it does not use up. e is its entry, unless it has none.
func (l *Ledger) repeat(mock *call.Call, e *entry, c *call.Call) tree.Node {
	l.follow(c, nil)
	l.sight(Sighting{Mock: mock, OffTime: e != nil && e.expired && l.isOffTime(e)})
	if e == nil {
		return l.reply(mock, nil, c)
	}
	e.repeated, e.spare = true, append(e.spare, l.position)
	return l.reply(mock, e.account.Scope, c)
}

func (l *Ledger) kind(e *entry) call.Kind {
	if !e.kindKnown {
		e.kind, e.kindKnown = l.protocols.Kind(e.mock), true
	}
	return e.kind
}
