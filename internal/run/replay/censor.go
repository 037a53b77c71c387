package replay

import (
	"provenflow/internal/match/secret"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/suite"
)

// censor stars out the secrets in all that a result shows.
func (r *Result) censor(set *suite.Set, c *secret.Censor) *Result {
	if c == nil {
		return r
	}
	calls := func(calls []Call) {
		for i := range calls {
			calls[i].censor(c)
		}
	}
	misses := func(misses []Miss) {
		for i := range misses {
			m := &misses[i]
			m.censor(c)
			if m.Nearest != nil {
				m.Nearest.censor(c)
			}
			censorDiffs(c, m.Diffs)
		}
	}
	misses(r.Unattributed)
	calls(r.Unmade)
	recorded := make(map[string]*suite.Test, len(set.Tests))
	for _, t := range set.Tests {
		recorded[t.Name] = t
	}
	for i := range r.Tests {
		t := &r.Tests[i]
		if t.Response != nil {
			t.Response = new(trigger.Trigger{Driver: t.Response.Driver}.With(c.Response(recorded[t.Name].Trigger, t.Response.Reply)))
		}
		misses(t.Misses)
		calls(t.Unmade)
		censorDiffs(c, t.Diffs)
		t.Error = c.Text(t.Error)
	}
	for i := range r.Baked {
		r.Baked[i].censor(c)
	}
	return r
}

func (d *Call) censor(c *secret.Censor) {
	d.Request = c.Request(d.Protocol, d.Request)
	d.Label = c.Text(d.Label)
}

func censorDiffs(c *secret.Censor, diffs []Diff) {
	for i := range diffs {
		d := &diffs[i]
		d.Want, d.Got = c.Field(d.Path, d.Want), c.Field(d.Path, d.Got)
		d.Path, d.Field = c.Text(d.Path), c.Text(d.Field)
	}
}
