package replay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/match/rebase"
	"provenflow/internal/model/call"
	"provenflow/internal/model/codec"
	"provenflow/internal/model/learned"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// Revision says which of the app's changes go into a set.
type Revision struct {
	Takes func(test string, c report.Change) bool // test is report.OutsideTests for what none owns
	// Backed are the mocks whose replies a live dependency has just given to the same calls.
	Backed map[*call.Call]bool
	// Fresh are those of them whose requests are from that run too.
	Fresh map[*call.Call]bool
	// Mask hides the secrets in calls that become mocks.
	Mask func([]*call.Call)
}

// Revise is Run, after which it writes the chosen changes to calls and checks into the set, in memory. A test takes
// none unless all of its own could be taken. The result is that of the run, and has the responses, which are the caller's to take.
func Revise(ctx context.Context, set *suite.Set, opts Options, rev Revision) *Result {
	r := &round{set: set, opts: opts, window: windowOf(set), backed: rev.Backed}
	result := r.play(ctx)
	if result.Stopped == nil {
		v := &reviser{round: r, Revision: rev, recorded: r.session.Recorded(), name: set.MockNamer(), seen: map[string]bool{}}
		for _, s := range r.withStartup() {
			v.revise(s)
		}
		rev.Mask(v.made)
		for _, mock := range v.made {
			if mock.Role == call.Owned {
				mock.Key = protocols.All.Key(mock)
			}
		}
	}
	return result.counted(set, opts)
}

// Takeable reports whether none of a test's changes needs a real reply.
func Takeable(changes []report.Change) bool {
	return !slices.ContainsFunc(changes, func(c report.Change) bool { return c.Remedy != report.Accept })
}

type reviser struct {
	*round
	Revision
	recorded func(string) string
	name     func(*call.Call) string
	made     []*call.Call
	seen     map[string]bool // the plumbing and the background calls that were taken
}

// placed is a mock with the moment at which its call came in the round, if it did.
type placed struct {
	mock       *call.Call
	came       time.Time
	connection int // the live one
	miss       *ledger.Miss
}

func (v *reviser) revise(s *step) {
	takes := func(c change) bool { return v.Takes(cmp.Or(s.Name, report.OutsideTests), c.Change) }
	for _, c := range s.changes {
		if c.miss != nil && isPlumbing(c.miss) && takes(c) { // later tests may need it, even if this one takes nothing
			v.addPlumbing(c.miss)
		}
	}
	if len(s.changes) == 0 || !Takeable(distinct(s.changes)) {
		return
	}
	arrivals := map[*call.Call]ledger.Arrival{}
	for _, a := range v.ledger.Arrivals(s.account) {
		arrivals[a.Mock] = a
	}
	var calls, added []placed
	for _, mock := range s.Mocks {
		calls = append(calls, placed{mock: mock, came: arrivals[mock].At, connection: arrivals[mock].Connection})
	}
	index := func(name string) int {
		return slices.IndexFunc(calls, func(p placed) bool { return p.mock.Name == name })
	}
	misplaced := false
	for _, c := range s.changes {
		switch {
		case !takes(c), c.miss != nil && isPlumbing(c.miss):
		case c.old != nil && index(c.old.Name) < 0:
			v.replaceBackground(s, c)
		case c.old != nil:
			calls[index(c.old.Name)] = placed{mock: v.mockOf(s, c), came: c.miss.Came, connection: c.miss.Call.Connection}
		case c.miss != nil:
			added = append(added, placed{v.mockOf(s, c), c.miss.Came, c.miss.Call.Connection, c.miss})
		case c.amended != nil:
			c.amended.Unproven, calls[index(c.amended.Name)].mock = true, c.amended
		case c.dropped != nil:
			calls = slices.Delete(calls, index(c.dropped.Name), index(c.dropped.Name)+1)
		case c.misplaced:
			misplaced = true
		case c.broken != nil:
			s.Checks = slices.DeleteFunc(slices.Clone(s.Checks), func(other learned.Check) bool { return other == *c.broken })
		}
	}
	if misplaced {
		inLiveOrder(calls)
	}
	for _, p := range added {
		calls = v.insert(s, calls, p)
	}
	mocks := make([]*call.Call, len(calls))
	for i, p := range calls {
		mocks[i] = p.mock
	}
	if s.Mocks = mocks; s == v.startup {
		v.set.Startup, v.set.StartupChecks = s.Mocks, s.Checks
	}
}

// mockOf is a live call in the terms of the recording, with the name, place and reply of the mock that it replaces.
func (v *reviser) mockOf(s *step, c change) *call.Call {
	live := c.miss.Call
	live.Request, live.Guess = live.Request.Rewrite(func(text string) string { return codec.Rewrite(text, v.recorded) }), nil
	mock := &live
	if old := c.old; old != nil {
		mock.Name, mock.At, mock.Took, mock.Connection, mock.Reply = old.Name, old.At, old.Took, old.Connection, old.Reply
		if credentials := protocols.All.Of(old).Credentials; credentials != nil && len(live.Withheld) > 0 {
			mock.Request, mock.Withheld = credentials.MaskLike(old.Request, mock).Rewrite(v.recorded), nil
		}
		if aligned, arrange := protocols.All.Align(old, mock, nil); arrange == nil {
			mock.Request = aligned
		}
		mock.Request = rebase.Restorer{Protocols: protocols.All, Same: func(g learn.Generated) bool { return wasLearned(s, g) || v.Fresh[old] && g.Was.IsZero() }}.Request(old, mock)
	}
	if c.miss.Guessed != nil {
		mock.Reply = c.miss.Guessed.Reply
	}
	mock.Unproven = !v.Backed[c.old] && protocols.All.Of(mock).Stores
	v.made = append(v.made, mock)
	return mock
}

// wasLearned reports whether a value is one that the test's rules let vary, and has varied no more than they allow.
func wasLearned(s *step, g learn.Generated) bool {
	const slack = 2 * time.Second
	return g.Is.Sub(g.Was).Abs() <= slack+g.Unit+s.Trigger.Took && slices.ContainsFunc(s.Learned, func(rule learned.Rule) bool {
		return rule.Form != learned.Unordered && rule.Value != "" && strings.Contains(rule.Value, g.Recorded)
	})
}

func (v *reviser) addPlumbing(m *ledger.Miss) {
	mock := m.Guessed
	if key := mock.Destination + mock.Request.String(); !v.seen[key] {
		mock.At, v.seen[key] = m.Position, true
		mock.Name = v.name(mock)
		v.set.Plumbing = append(slices.Clip(v.set.Plumbing), mock)
	}
}

// replaceBackground puts a poller's call in the place of all that it made before.
func (v *reviser) replaceBackground(s *step, c change) {
	if v.seen[c.old.Name] {
		return
	}
	v.seen[c.old.Name] = true
	mock := v.mockOf(s, c)
	mock.At = c.miss.Position
	background := slices.DeleteFunc(slices.Clone(v.set.Background), func(other *call.Call) bool { return ledger.Counts(protocols.All, c.old, other) })
	v.set.Background = inserted(background, mock)
}

// inLiveOrder deals the recorded moments out anew.
func inLiveOrder(calls []placed) {
	var came []placed
	for _, p := range calls {
		if !p.came.IsZero() {
			came = append(came, p)
		}
	}
	slices.SortStableFunc(came, func(a, b placed) int { return a.came.Compare(b.came) })
	for i, p := range calls {
		if !p.came.IsZero() {
			moved := *came[0].mock
			moved.At, moved.Took = p.mock.At, p.mock.Took
			calls[i], came = came[0], came[1:]
			calls[i].mock = &moved
		}
	}
}

// insert gives a new call a moment just after the one that came before it, and the connection of its neighbours.
func (v *reviser) insert(s *step, calls []placed, p placed) []placed {
	at, mock := 0, p.mock
	mock.Connection, mock.At = 0, s.Start()
	for i, other := range calls {
		if !other.came.IsZero() && other.came.Before(p.came) {
			at, mock.At = i+1, latest(mock.At, other.mock.At.Add(other.mock.Took))
		}
		if other.connection == p.connection && other.mock.Destination == mock.Destination && (mock.Connection == 0 || other.came.Before(p.came)) {
			mock.Connection = other.mock.Connection
		}
	}
	if p.miss.Idle {
		mock.At = latest(mock.At, s.End(), p.miss.Position)
	}
	mock.At, mock.Took = mock.At.Add(time.Nanosecond), time.Nanosecond
	if at < len(calls) && calls[at].mock.At.Before(mock.At) {
		mock.At = calls[at].mock.At
	}
	mock.Name = v.name(mock)
	return slices.Insert(calls, at, p)
}
