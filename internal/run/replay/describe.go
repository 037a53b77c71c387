package replay

import (
	"slices"
	"strings"
	"sync"

	"provenflow/internal/match/compare"
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/plain"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/report"
	"provenflow/internal/wire/protocols"
	"provenflow/urlshape"
)

// result is called once the app has stopped.
func (r *round) result(stopped error) *Result {
	startup := r.startup
	result := &Result{
		Tests: make([]TestResult, 0, len(r.steps)), Stopped: stopped, Live: r.live, Missing: r.set.Missing, Lost: r.describeAll(startup.lost),
		Unattributed: r.describeMisses(slices.Concat(startup.account.Misses, r.ledger.Unowned())),
	}
	if !startup.account.Ended.IsZero() && (stopped == nil || r.sent > 0) {
		result.Unmade = r.describeAll(r.ledger.Unmade(startup.account))
	}
	var outside TestResult
	r.describeBroken(startup, &outside)
	result.Unattributed, result.Unset = append(result.Unattributed, outside.Misses...), r.unset
	for _, s := range r.withStartup() {
		result.FormOnly += len(s.unverified)
		for _, c := range s.unverified {
			if strings.HasPrefix(c.Key, "$") && !slices.Contains(result.Unset, c.Key) {
				result.Unset = append(result.Unset, c.Key)
			}
		}
	}
	for _, mock := range r.set.Mocks() {
		if mock.Unproven {
			result.Unproven++
		}
	}
	recorded := sync.OnceValue(r.session.Recorded)
	for _, s := range r.steps {
		t := r.testResult(s)
		if t.Response != nil {
			t.Response = new(t.Response.With(trigger.Rewrite(t.Response.Reply, recorded())))
		}
		result.Tests = append(result.Tests, t)
	}
	return result
}

func (r *round) testResult(s *step) TestResult {
	t := TestResult{Name: s.Name, Live: len(s.real) > 0, Missing: s.Missing, Lost: r.describeAll(s.lost)}
	if s.Trigger.Lost != "" {
		t.Lost = append(t.Lost, report.Call{Protocol: s.Trigger.Protocol, Destination: s.Trigger.Destination, Label: s.Trigger.Lost})
	}
	a := s.account
	if a.Ended.IsZero() {
		return t
	}
	t.Ran, t.Elapsed, t.Error, t.Response = true, a.Ended.Sub(a.Opened), s.failure, s.response
	t.Diffs, t.Misses = r.describeDiffs(s.diffs), r.describeMisses(a.Misses)
	t.Unmade, t.Answered = r.describeAll(r.ledger.Unmade(a)), a.Answered()
	t.Extra, t.Made, t.Recorded = r.describeAll(a.Extra), t.Answered+len(a.Extra), len(s.Mocks)
	for _, m := range a.Misses {
		if m.Guessed == nil || m.Guessed.Role != call.Plumbing {
			t.Made++
		}
	}
	if s.stopping != nil && !s.stopping.Opened.IsZero() {
		t.Misses, t.Unmade = append(t.Misses, r.describeMisses(s.stopping.Misses)...), append(t.Unmade, r.describeAll(r.ledger.Unmade(s.stopping))...)
	}
	if len(t.Misses)+len(t.Unmade) == 0 {
		t.Misses = r.outOfOrder(s)
	}
	r.describeBroken(s, &t)
	if s.leaked != "" && r.mode == ledger.Checking {
		first := slices.IndexFunc(s.Mocks, func(mock *call.Call) bool { return mock.Destination == s.leaked })
		t.Misses = append(t.Misses, r.faulty(s.Mocks[first], report.Diff{Path: learned.Connection, Field: learned.Connection, Expected: "one that is given back", Actual: "one more for each request, and all stay open"}))
	}
	for _, destination := range s.real {
		if !r.ledger.WasReached(destination) {
			t.Unreached = append(t.Unreached, destination)
		}
	}
	return t
}

func (r *round) describe(c *call.Call) report.Call {
	d := report.Call{Mock: c.Name, Protocol: c.Protocol, Destination: c.Destination, Sent: c.Request}
	if c.Role == call.Lost {
		d.Label = c.Request.Get("cause").Text
		return d
	}
	blanked := *c
	blanked.Request = c.Request.Rewrite(r.session.Blank)
	d.Label = protocols.All.Label(&blanked)
	return d
}

func (r *round) describeAll(calls []*call.Call) (described []report.Call) {
	for _, c := range calls {
		described = append(described, r.describe(c))
	}
	return described
}

func (r *round) describeDiffs(diffs []compare.Diff) (described []report.Diff) {
	for _, d := range diffs {
		described = append(described, report.Diff{Path: d.Path, Want: d.Want, Got: d.Got, Reordered: d.Reordered, Field: urlshape.FieldPath(r.session.Blank(d.Path))})
	}
	return described
}

func (r *round) describeMisses(misses []ledger.Miss) (described []report.Miss) {
	for _, m := range misses {
		d := report.Miss{Call: r.describe(&m.Call), Diffs: r.describeDiffs(m.Diffs), Changed: m.Changed(), Instead: m.Instead()}
		if m.Nearest != nil {
			d.Nearest = new(r.describe(m.Nearest))
			markEdit(&d, m)
		}
		described = append(described, d)
	}
	return described
}

// markEdit shows a statement whose text has changed as one text. Its parameters then have other places, so their differences say nothing.
func markEdit(d *report.Miss, m ledger.Miss) {
	dialect, was, is := protocols.All.Of(&m.Call).SQL, protocols.All.SQL(m.Nearest), protocols.All.SQL(&m.Call)
	at := slices.IndexFunc(d.Diffs, func(d report.Diff) bool { return d.Path == "sql" })
	if at >= 0 && was != "" && is != "" && dialect.Normal(was) != dialect.Normal(is) {
		d.Diffs[at].Marked = plain.Cut(dialect.Diff(dialect.Shape(was), dialect.Shape(is)), longestSQL)
		d.Diffs = slices.DeleteFunc(d.Diffs, func(d report.Diff) bool {
			return d.Marked == "" && (strings.HasPrefix(d.Path, "sql") || strings.HasPrefix(d.Path, "params") || strings.HasPrefix(d.Path, "batch"))
		})
	}
}

// faulty describes a call that has matched its mock, and is wrong in another way.
func (r *round) faulty(mock *call.Call, diff report.Diff) report.Miss {
	self := r.describe(mock)
	return report.Miss{Call: self, Nearest: &self, Diffs: []report.Diff{diff}, Changed: true, Instead: true}
}

// Title names a call for people. The destination may be empty.
func Title(protocol, label, destination string) string {
	return strings.TrimSuffix(protocols.All.Title(protocol)+" "+plain.Cut(label, report.MaxValue)+" to "+destination, " to ")
}
