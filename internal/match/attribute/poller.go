package attribute

import (
	"slices"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
)

// A poller is what goes on when the app is left idle. Its calls go to the background, but for those
// that had news: such a poll, and the work that follows it, stay required of the test that came before.

func (d *decision) findPollers() {
	d.polled = map[*call.Call]bool{}
	polls := d.recurring()
	if len(polls) == 0 {
		return
	}
	ticks, inside := make([][]*call.Call, len(polls)), make([][]*call.Call, len(polls))
	var outside []*call.Call // all that was not seen to be a request's own work
	for i, t := range d.Tests {
		for _, mock := range t.Mocks {
			s, came := d.came(mock)
			own := !d.isLate(mock) && (came && s.Test == i && !s.Idle || t.Outcome == Otherwise)
			if !own && !d.Protocols.Settles(mock) {
				outside = append(outside, mock)
			}
			if at := slices.IndexFunc(polls, func(poll *call.Call) bool { return ledger.Counts(d.Protocols, poll, mock) }); at >= 0 {
				if d.polled[mock] = true; !own {
					ticks[at] = append(ticks[at], mock)
				} else if i > 0 {
					inside[at] = append(inside[at], mock)
				}
			}
		}
	}
	slices.SortStableFunc(outside, call.ByTime)
	working := map[*call.Call]bool{} // the polls that other work follows, before the next
	for i, mock := range outside {
		if !d.polled[mock] {
			for j := i - 1; j >= 0 && d.polled[outside[j]] && i-j <= len(polls); j-- {
				working[outside[j]] = true
			}
		}
	}
	for i, poll := range polls {
		d.findTicksInside(ticks[i], inside[i])
		if !d.sortTicks(ticks[i], working) && !slices.Contains(d.Background, poll) {
			d.Shared = append(d.Shared, poll)
		}
	}
}

// recurring returns one mock for each call that came more than once after all tests and their late work.
func (d *decision) recurring() (polls []*call.Call) {
	var once []*call.Call
	for _, s := range d.Sightings {
		like := func(mock *call.Call) bool { return ledger.Counts(d.Protocols, mock, s.Mock) }
		switch {
		case s.Test < len(d.Tests) || !d.Apart || slices.ContainsFunc(polls, like):
		case d.Protocols.Settles(s.Mock): // it goes where its transaction does
		case slices.ContainsFunc(once, like):
			polls = append(polls, s.Mock)
		default:
			once = append(once, s.Mock)
		}
	}
	return polls
}

// findTicksInside sends to the background the calls of a poller that came in a request which lasts longer than its period.
// So it does with one that is just like a tick, which the poller would make for it anyway.
func (d *decision) findTicksInside(ticks, inside []*call.Call) {
	if len(ticks) < 2 {
		return
	}
	gaps := make([]time.Duration, len(ticks)-1)
	for i := range gaps {
		gaps[i] = ticks[i+1].At.Sub(ticks[i].At)
	}
	slices.Sort(gaps)
	for _, mock := range inside {
		t := d.Tests[d.owner[mock]]
		if (t.End.Sub(t.Start) >= gaps[(len(gaps)-1)/2] || mock.Request.Equal(ticks[0].Request)) && sameReply(ticks[0], mock) {
			d.Owners[mock] = Background
		}
	}
}

func sameReply(a, b *call.Call) bool { return learn.Likeness{}.Alike(a.Reply, b.Reply) }

// sortTicks sends one poller's calls to the background, unless they had news. It reports whether it sent any.
func (d *decision) sortTicks(ticks []*call.Call, working map[*call.Call]bool) (sent bool) {
	quiet := slices.IndexFunc(ticks, func(mock *call.Call) bool { return !working[mock] })
	var steady *call.Call // the latest reply that had no work in it
	for i, mock := range ticks {
		hasWork := working[mock] && (quiet < 0 && len(ticks) == 1 || quiet >= 0 && !sameReply(ticks[quiet], mock))
		// A reply that changes and then stays is a new state, such as other settings.
		newState := steady != nil && !sameReply(steady, mock) && i+1 < len(ticks) && sameReply(mock, ticks[i+1])
		if !hasWork {
			steady = mock
		}
		if !hasWork && !newState {
			d.Owners[mock], sent = Background, true
		} else if s, came := d.came(mock); came && s.Test < d.owner[mock] {
			d.workedAhead = min(d.workedAhead, d.spent[mock])
		}
	}
	return sent
}
