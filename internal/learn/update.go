package learn

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"provenflow/internal/compare"
	"provenflow/internal/shape"
	"provenflow/internal/tree"
)

// maxMoves bounds the quadratic search for where a field went.
const maxMoves = 200

// FollowMoves binds the variables of each field that a response has under another
// name or parent. The test has failed, but later ones are still sent the live ids.
func (sc *Scope) FollowMoves(diffs []compare.Diff) {
	var added []tree.Node
	for _, d := range diffs {
		if !d.Want.Exists() {
			shape.Walk(d.Path, d.Got, func(_ string, n tree.Node) bool {
				added = append(added, n)
				return len(added) < maxMoves
			})
		}
	}
	for _, d := range diffs[:min(len(diffs), maxMoves)] {
		if d.Got.Exists() {
			continue
		}
		// One that kept its name and changed its parent is the surest.
		for _, sameName := range []bool{true, false} {
			at := slices.IndexFunc(added, func(n tree.Node) bool { return (n.Key == d.Want.Key) == sameName && sc.standsFor(d, n) })
			if at >= 0 {
				added = slices.Delete(added, at, at+1)
				break
			}
		}
	}
}

func (sc *Scope) standsFor(gone compare.Diff, live tree.Node) bool {
	undo := sc.session.checkpoint()
	if len(compare.Trees(gone.Path, gone.Want, live, &matcher{Scope: sc}, nil)) == 0 {
		return true
	}
	undo()
	return false
}

// Recorded returns the inverse of Send: it puts back, in text from this run,
// the recorded value of each variable and of each precise time.
func (s *Session) Recorded() func(text string) string {
	inverse := NewSession()
	for live, v := range s.owners {
		if len(live) >= minVariable {
			inverse.declare(Rule{Form: v.form, Value: live})
			if sp := inverse.spellings[live]; sp.variable != nil {
				sp.live = v.recorded
			}
		}
	}
	for _, recorded := range slices.Sorted(maps.Keys(s.instants)) {
		for _, live := range s.instants[recorded].live {
			if inverse.instants[live.UnixMicro()] == nil {
				inverse.instants[live.UnixMicro()] = &instant{live: []time.Time{time.UnixMicro(recorded)}}
			}
		}
	}
	return inverse.Send
}

// Surviving returns the rules that still apply once a test expects another response.
func Surviving(rules []Rule, response tree.Node) []Rule {
	leaves := shape.Leaves("", response)
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool {
		return r.In == "" && !r.followed() && !strings.Contains(leaves[r.At].Text, r.Value)
	})
}

// Variables returns the recorded values that rules follow from test to test.
func Variables(rules []Rule) (values []string) {
	for _, r := range rules {
		if r.followed() {
			values = append(values, r.Value)
		}
	}
	return values
}

// ComparePart is Compare for the status, header, trailer or body of the response, outside more noise.
func (sc *Scope) ComparePart(part string, want, got tree.Node, more compare.Noise) []compare.Diff {
	defer sc.session.checkpoint()()
	return compare.Trees(part, want, got, &matcher{Scope: sc}, slices.Concat(sc.recorded.Noise, more))
}

// Name returns recorded text with each variable written as names has it, by its recorded value.
func (s *Session) Name(text string, names map[string]string) string {
	return s.replace(text, func(sp spelling, _ string) string { return names[sp.recorded] })
}

// Placeholder stands for the value of a rule that is free in one place. A time
// keeps its distance from start, in minutes, since a replay holds it to that.
func (r Rule) Placeholder(start time.Time) (text string, ok bool) {
	text = string(r.Form)
	if t, isTime := readTime(r.Value); isTime && r.Form == Time && !t.dateless && t.at.Sub(start).Abs() >= time.Minute {
		text += fmt.Sprintf(" %+.0f min", t.at.Sub(start).Minutes())
	}
	return "{" + text + "}", !r.followed()
}
