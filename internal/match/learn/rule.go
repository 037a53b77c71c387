// Package learn tells what an app generates afresh in each run from what it must
// repeat, and holds each generated value to as much as can be known of it.
//
// Recordings keep their recorded values, and a learned.Rule marks one as generated.
// A Scope compares one test: it reads each recorded text as fixed parts with a hole
// for each rule, and checks that what fills a hole has the rule's form. An id or a
// token is a variable: the Session binds it to its live value where it first appears,
// requires that value wherever the recording has it again, and writes it into what
// is sent to the app. A time must have moved as far as the app's clock has.
//
// While learning, a text that does not fit is searched for spans in which both sides
// have one generated form, or the same parts in another order, and each such span becomes
// a new rule. Any other span is a Stray, which Variables judges by all the rounds together.
package learn

import (
	"fmt"
	"time"

	"provenflow/internal/model/learned"
)

// Placeholder stands for the value of a rule that is free in one place. A time
// keeps its distance from start, in minutes, since a replay holds it to that.
func Placeholder(r learned.Rule, start time.Time) (text string, ok bool) {
	text = string(r.Form)
	if t, isTime := readTime(r.Value); isTime && r.Form == learned.Time && !t.dateless && t.at.Sub(start).Abs() >= time.Minute {
		text += fmt.Sprintf(" %+.0f min", t.at.Sub(start).Minutes())
	}
	return "{" + text + "}", !r.Followed() && r.Value != "" && r.Form != learned.Unordered
}
