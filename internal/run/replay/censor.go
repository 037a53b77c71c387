package replay

import (
	"provenflow/internal/host/files"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/plain"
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
			censorDiffs(c, m.Diffs)
		}
	}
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
		censorDiffs(c, t.Diffs)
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

func censorDiffs(c *secret.Censor, diffs []report.Diff) {
	for i := range diffs {
		d := &diffs[i]
		if d.Expected != "" { // it is in our own words
			d.Path, d.Field, d.Expected = c.Text(d.Path), c.Text(d.Field), report.Value(c.Text(string(d.Expected)))
			continue
		}
		d.Want, d.Got = c.Field(d.Path, d.Want), c.Field(d.Path, d.Got)
		d.Path, d.Field = c.Text(d.Path), c.Text(d.Field)
		want, got := report.Excerpts(d.Want.String(), d.Got.String())
		if d.Want.Exists() {
			d.Expected = report.Value(want)
		}
		if d.Got.Exists() {
			d.Actual = report.Value(got)
		}
	}
}
