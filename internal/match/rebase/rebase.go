// Package rebase brings what live dependencies have just said into an earlier recording of the same tests.
//
// The two recordings differ in every id and time. Their calls are paired, and a value that each run has made
// afresh gets its recorded text back. What still differs is a change, and all else keeps its bytes.
package rebase

import (
	"slices"
	"time"

	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// Test is one of a recording's, or its start-up.
type Test struct {
	Start, End time.Time
	Response   tree.Node
	Mocks      []*call.Call
}

// Recording is a set. The tests of two are paired by their places.
type Recording struct {
	Tests                []Test
	Background, Plumbing []*call.Call
}

// Input is the two recordings.
type Input struct {
	Protocols  call.Protocols
	Old, Fresh Recording
	Floats     map[*call.Call]bool     // of the old mocks
	Skips      func(*call.Call) bool   // the calls that a replay will show by itself
	Name       func(*call.Call) string // names a new mock
}

// Output is the old recording with the fresh one's replies and new calls. It still has the calls that are no longer made.
type Output struct {
	Recording
	Backed map[*call.Call]bool // its mocks whose replies the fresh recording has confirmed or given
	Fresh  map[*call.Call]bool // those whose requests are from there too
}

type rebaser struct {
	Input
	out       Output
	wanderers []*call.Call // the old background and floating mocks
	values    *values
	restorer  Restorer
}

// Rebase changes neither recording.
func Rebase(in Input) Output {
	in.Fresh = renumbered(in.Protocols, in.Old, in.Fresh)
	r := &rebaser{Input: in, values: newValues(in.Old, in.Fresh), out: Output{Backed: map[*call.Call]bool{}, Fresh: map[*call.Call]bool{}}}
	r.restorer = Restorer{in.Protocols, r.values.same}
	r.wanderers = slices.Concat(in.Old.Background, slices.DeleteFunc(in.Old.mocks(), func(mock *call.Call) bool { return !in.Floats[mock] }))
	partners, left := map[*call.Call]*call.Call{}, make([][]*call.Call, len(in.Old.Tests))
	for i, t := range in.Old.Tests {
		left[i] = r.pair(t.Mocks, in.Fresh.Tests[i].Mocks, partners)
		r.restorer.Tree(t.Response, in.Fresh.Tests[i].Response)
	}
	edited := r.pairWandering(slices.Concat(left...), partners)
	renew := func(mocks []*call.Call) (renewed []*call.Call) {
		for _, mock := range mocks {
			renewed = append(renewed, r.renew(mock, partners[mock]))
		}
		return renewed
	}
	for i, t := range in.Old.Tests {
		old := t.Mocks
		t.Mocks = renew(old)
		for _, c := range left[i] {
			if !edited[r.identity(c)] && !r.wanders(c) {
				t.Mocks = r.insert(t, in.Fresh.Tests[i], c, old, partners)
			}
		}
		r.out.Tests = append(r.out.Tests, t)
	}
	r.out.Background, r.out.Plumbing = renew(in.Old.Background), r.plumbing()
	return r.out
}

func (r *rebaser) identity(c *call.Call) string {
	if r.Protocols.Of(c).SQL != nil {
		return c.Destination + " " + c.Key
	}
	return c.Protocol + " " + c.Destination + " " + c.Key + " " + r.Protocols.Label(c)
}

// pair gives a test's mocks their partners: an equal call if there is one, or else the same statement, or else an edit of it. It returns the calls that are left.
func (r *rebaser) pair(mocks, calls []*call.Call, partners map[*call.Call]*call.Call) (left []*call.Call) {
	skipped := func(c *call.Call) bool { return c.Role != call.Owned || r.Skips(c) }
	mocks, left = slices.DeleteFunc(slices.Clone(mocks), skipped), slices.DeleteFunc(slices.Clone(calls), skipped)
	for _, by := range []func(*call.Call) string{
		func(c *call.Call) string { return r.identity(c) + c.Request.Rewrite(r.values.recorded).String() },
		func(c *call.Call) string {
			return r.identity(c) + mayBeGenerated.ReplaceAllString(c.Request.String(), "")
		},
		r.identity,
		func(c *call.Call) string { return c.Destination + " " + r.Protocols.Topic(c) },
	} {
		free, taken := map[string][]*call.Call{}, map[*call.Call]bool{}
		for _, c := range left {
			free[by(c)] = append(free[by(c)], c)
		}
		mocks = slices.DeleteFunc(mocks, func(mock *call.Call) bool {
			alike := free[by(mock)]
			if len(alike) == 0 {
				return false
			}
			at := 0
			if r.identity(alike[0]) != r.identity(mock) {
				if at = nearest(mock, alike); r.Floats[mock] || r.wanders(alike[at]) { // it may come in another test
					return false
				}
			}
			partners[mock], taken[alike[at]] = alike[at], true
			free[by(mock)] = slices.Delete(alike, at, at+1)
			r.restorer.Request(mock, partners[mock])
			r.restorer.Reply(mock, partners[mock])
			return true
		})
		left = slices.DeleteFunc(left, func(c *call.Call) bool { return taken[c] })
	}
	return left
}

func nearest(mock *call.Call, calls []*call.Call) int {
	return slices.Index(calls, slices.MinFunc(calls, func(a, b *call.Call) int { return call.Distance(mock.Key, a.Key) - call.Distance(mock.Key, b.Key) }))
}

// wanders reports whether a call is one of the background's or floats, and so is no test's own.
func (r *rebaser) wanders(c *call.Call) bool {
	return !r.Protocols.Settles(c) && slices.ContainsFunc(r.wanderers, func(mock *call.Call) bool { return mock.Key == c.Key && ledger.Alike(r.Protocols, mock, c) })
}

// pairWandering finds, in any test, what has become of the background and floating calls that no longer come. It returns the identities of those edits.
func (r *rebaser) pairWandering(left []*call.Call, partners map[*call.Call]*call.Call) (edited map[string]bool) {
	edited = map[string]bool{}
	was, is := r.identities(r.Old), r.identities(r.Fresh)
	for _, mock := range r.wanderers {
		edits := slices.DeleteFunc(slices.Clone(left), func(c *call.Call) bool { return was[r.identity(c)] || !r.Protocols.SameTopic(mock, c) })
		if partners[mock] == nil && !is[r.identity(mock)] && len(edits) > 0 {
			partners[mock] = edits[nearest(mock, edits)]
			edited[r.identity(partners[mock])] = true
		}
	}
	return edited
}

func (rec Recording) mocks() []*call.Call {
	mocks := slices.Clone(rec.Background)
	for _, t := range rec.Tests {
		mocks = append(mocks, t.Mocks...)
	}
	return mocks
}

func (r *rebaser) identities(rec Recording) map[string]bool {
	all := map[string]bool{}
	for _, mock := range rec.mocks() {
		all[r.identity(mock)] = true
	}
	return all
}

// renew returns a mock with its partner's reply and, if the statement was edited, its request.
func (r *rebaser) renew(mock, partner *call.Call) *call.Call {
	if partner == nil {
		return mock
	}
	renewed, live := *mock, *partner
	if _, arrange := r.Protocols.Align(partner, mock, nil); arrange != nil { // its columns were asked for in another order
		live.Reply = arrange(live.Reply)
	}
	renewed.Reply, renewed.Unproven = r.restorer.Reply(mock, &live), false
	if !renewed.Reply.Equal(mock.Reply) {
		renewed.Reply = renewed.Reply.Rewrite(r.values.recorded)
	}
	if mock.Key != live.Key {
		renewed.Request, renewed.Key, r.out.Fresh[&renewed] = r.restorer.Request(mock, &live).Rewrite(r.values.recorded), live.Key, true
	}
	r.out.Backed[&renewed] = true
	return &renewed
}

// insert places a new call after the mock whose partner came before it, on the connection that stands for its own.
func (r *rebaser) insert(t, fresh Test, c *call.Call, old []*call.Call, partners map[*call.Call]*call.Call) []*call.Call {
	mock := *c
	mock.Request, mock.Reply = c.Request.Rewrite(r.values.recorded), c.Reply.Rewrite(r.values.recorded)
	mock.At, mock.Took, mock.Connection = t.Start, time.Nanosecond, 0
	for _, neighbour := range old {
		partner := partners[neighbour]
		if partner == nil {
			continue
		}
		before := slices.Index(fresh.Mocks, partner) < slices.Index(fresh.Mocks, c)
		if replied := neighbour.At.Add(neighbour.Took); before && replied.After(mock.At) {
			mock.At = replied
		}
		if partner.Connection == c.Connection && (before || mock.Connection == 0) {
			mock.Connection = neighbour.Connection
		}
	}
	if late := c.At.Sub(fresh.End); late > 0 && t.End.Add(late).After(mock.At) {
		mock.At = t.End.Add(late)
	}
	// New calls that follow the same mock keep their order.
	mock.At = mock.At.Add(time.Duration(2 * (1 + slices.Index(fresh.Mocks, c))))
	mock.Name = r.Name(&mock)
	r.out.Backed[&mock], r.out.Fresh[&mock] = true, true
	return slices.SortedStableFunc(slices.Values(append(t.Mocks, &mock)), call.ByTime)
}

// plumbing adds what the old recording lacks, and renews the descriptions of statements.
func (r *rebaser) plumbing() (merged []*call.Call) {
	identity := func(c *call.Call) string {
		request := c.Request
		if sql := r.Protocols.SQL(c); sql != "" {
			normal := tree.Str(r.Protocols.Of(c).SQL.Normal(sql))
			request = request.Set("sql", normal).Set("describe", normal)
		}
		return c.Protocol + " " + c.Destination + " " + request.String()
	}
	fresh, known := map[string]*call.Call{}, map[string]bool{}
	for _, c := range slices.Backward(r.Fresh.Plumbing) {
		fresh[identity(c)] = c
	}
	for _, mock := range r.Old.Plumbing {
		c := fresh[identity(mock)]
		if known[identity(mock)] = true; c != nil && r.Protocols.SQL(c) == r.Protocols.SQL(mock) && IsDescription(c) {
			mock = new(*mock)
			mock.Reply = r.restorer.Reply(mock, c)
		}
		merged = append(merged, mock)
	}
	for _, c := range r.Fresh.Plumbing {
		if !known[identity(c)] {
			mock := *c
			mock.At = r.Old.Tests[0].Start
			mock.Name, merged = r.Name(&mock), append(merged, &mock)
		}
	}
	return merged
}

// IsDescription reports whether a mock is plumbing that says what a statement takes and returns.
func IsDescription(c *call.Call) bool {
	return c.Role == call.Plumbing && (c.Request.Get("describe").Exists() || c.Request.Get("command").Text == "prepare")
}
