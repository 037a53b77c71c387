package ledger

import (
	"slices"
	"sort"
	"strings"
	"time"

	"provenflow/internal/model/call"
)

// writes has the moments at which the recording changed each subject, in order. It is filled when first needed.
type writes map[subject][]time.Time

// subject is a table or a key at a destination.
type subject struct{ destination, name string }

// Besides its own subjects, every write is listed under anything. One whose subjects are unknown is under everything.
const anything, everything = "\x00any", "\x00all"

func (l *Ledger) listWrites() writes {
	w, open := writes{}, map[int][]string{} // by connection, what its transaction has changed
	for _, mock := range slices.SortedStableFunc(slices.Values(l.all), call.ByTime) {
		if mock.Role != call.Owned || l.protocols.Kind(mock) != call.Effect {
			continue
		}
		var names []string
		accesses := l.protocols.Accesses(mock)
		for _, access := range accesses {
			if strings.HasPrefix(access.Verb, "ROLLBACK") || access.Verb == "abortTransaction" {
				names = append(names, open[mock.Connection]...)
			} else if access.Writes {
				names = append(names, access.Subject)
			}
		}
		if len(accesses) == 0 {
			names = append(names, everything)
		}
		if l.protocols.Finishes(mock) {
			delete(open, mock.Connection)
		} else if mock.InTransaction() && !l.protocols.Settles(mock) {
			open[mock.Connection] = append(open[mock.Connection], names...)
		}
		if len(names) > 0 {
			names = append(names, anything)
		}
		for _, name := range names {
			s := subject{mock.Destination, name}
			w[s] = append(w[s], mock.At)
		}
	}
	return w
}

// holds reports whether the reply to a recorded read is right at the replay's position, as no write to its subjects lies between.
func (l *Ledger) holds(e *entry) bool {
	if l.writes == nil {
		l.writes = l.listWrites()
	}
	from, to := e.mock.At, l.position
	if to.Before(from) {
		from, to = to, from
	}
	names := []string{everything}
	for _, access := range l.protocols.Accesses(e.mock) {
		names = append(names, access.Subject)
	}
	if len(names) == 1 {
		names[0] = anything
	}
	return !slices.ContainsFunc(names, func(name string) bool {
		times := l.writes[subject{e.mock.Destination, name}]
		next := sort.Search(len(times), func(i int) bool { return times[i].After(from) })
		return next < len(times) && !times[next].After(to)
	})
}

// readsTooSoon reports whether a call that matches e is rather one more of an earlier, equal read. That is
// so if its connection made an effect between the two, which has not come yet.
func (l *Ledger) readsTooSoon(e *entry) bool {
	a := e.account
	if a.awaited() == nil || a.next >= e.index || e.index-a.next > lookahead || l.kind(e) != call.Read {
		return false
	}
	effect := slices.IndexFunc(a.entries[a.next:e.index], func(before *entry) bool {
		return before.awaited() && before.mock.Connection == e.mock.Connection && l.kind(before) == call.Effect
	})
	return effect >= 0 && !l.holds(e) && slices.ContainsFunc(a.entries[:a.next+effect], func(before *entry) bool {
		return !before.made.IsZero() && before.mock.Request.Equal(e.mock.Request) && l.holds(before)
	})
}
