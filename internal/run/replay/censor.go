package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/internal/host/files"
	"provenflow/internal/match/learn"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/plain"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
)

// censor stars out the secrets in a result. It alone writes the texts that are shown and stored, so none can escape it.
func (r *Result) censor(set *suite.Set, c *secret.Censor) *Result {
	calls := func(calls []report.Call) {
		for i := range calls {
			censorCall(c, &calls[i])
		}
	}
	misses := func(misses []report.Miss) {
		for i := range misses {
			m := &misses[i]
			censorCall(c, &m.Call)
			if m.Nearest != nil {
				censorCall(c, m.Nearest)
			}
			m.Diffs = censorDiffs(c, m.Diffs)
		}
	}
	changes := func(changes []report.Change) {
		for i := range changes {
			changes[i].What, changes[i].SQL = c.Text(changes[i].What), c.Text(changes[i].SQL)
		}
	}
	changes(r.Changes)
	misses(r.Unattributed)
	calls(r.Unmade)
	recorded := set.TestsByName()
	for i := range r.Tests {
		t := &r.Tests[i]
		if t.Response != nil {
			t.Response = new(trigger.Trigger{Driver: t.Response.Driver}.With(c.Response(recorded[t.Name].Trigger, t.Response.Reply)))
		}
		misses(t.Misses)
		calls(t.Unmade)
		calls(t.Extra)
		changes(t.Changes)
		t.Diffs = censorDiffs(c, t.Diffs)
		t.Error = c.Text(t.Error)
	}
	for i := range r.Baked {
		censorCall(c, &r.Baked[i].Call)
	}
	return r
}

// maxRequest is how much of a call a report keeps.
const maxRequest = 16 << 10

func censorCall(c *secret.Censor, d *report.Call) {
	d.Sent, d.Label = c.Request(d.Protocol, d.Sent), c.Text(d.Label)
	label := d.Label
	if files.IsEffect(d.Protocol) { // its label leaves out the numbers in a file's name
		label = files.Describe(d.Sent)
	}
	d.Title, d.Request = Title(d.Protocol, label, d.Destination), report.Value(plain.Cut(d.Sent.String(), maxRequest))
}

func censorDiffs(c *secret.Censor, diffs []report.Diff) []report.Diff {
	diffs = byClaim(diffs)
	for i := range diffs {
		d := &diffs[i]
		if d.Expected != "" { // it is in our own words
			d.Path, d.Field, d.Expected = c.Text(d.Path), c.Text(d.Field), report.Value(c.Text(string(d.Expected)))
			continue
		}
		named, claim, isClaim := strings.Cut(d.Path, inJWT)
		if isClaim { // the token's name does not make each claim a secret
			named = claim
		}
		differs := !d.Want.Equal(d.Got)
		d.Want, d.Got = c.Field(named, d.Want), c.Field(named, d.Got)
		d.Path, d.Field, d.Marked = c.Text(d.Path), c.Text(d.Field), c.Text(d.Marked)
		if stars := strings.Trim(d.Want.Text+d.Got.Text, "*") == "" && d.Want.Text != "" && d.Got.Text != ""; stars || differs && d.Want.Equal(d.Got) {
			d.Expected, d.Actual = hiddenValues(d.Want.String(), len(d.Want.Text), len(d.Got.Text), stars)
			continue
		}
		want, got := report.Excerpts(d.Want.String(), d.Got.String())
		if d.Want.Exists() {
			d.Expected = report.Value(want)
		}
		if d.Got.Exists() {
			d.Actual = report.Value(got)
		}
	}
	return diffs
}

// hiddenValues says how two values differ that read alike once their secrets are starred.
func hiddenValues(shown string, wantLength, gotLength int, allSecret bool) (expected, actual report.Value) {
	if !allSecret {
		return report.Value(plain.Cut(shown, report.MaxValue)), "the same with another secret"
	}
	return report.Value(fmt.Sprint("the recorded secret of ", wantLength, " characters")), report.Value(fmt.Sprint("another of ", gotLength))
}

const inJWT = ".(jwt)."

// byClaim replaces the difference of two JWTs by those of their claims.
func byClaim(diffs []report.Diff) (opened []report.Diff) {
	for _, d := range diffs {
		want, got := learn.Claims(d.Want.Text), learn.Claims(d.Got.Text)
		before, was, is := len(opened), shape.Leaves("", want), shape.Leaves("", got)
		both := maps.Clone(was)
		maps.Copy(both, is)
		for _, path := range slices.Sorted(maps.Keys(both)) {
			if want.Exists() && got.Exists() && !was[path].Equal(is[path]) {
				opened = append(opened, report.Diff{Path: d.Path + inJWT + path, Field: d.Field, Want: was[path], Got: is[path]})
			}
		}
		if len(opened) == before {
			opened = append(opened, d)
		}
	}
	return opened
}
