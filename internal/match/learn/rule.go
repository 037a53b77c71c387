// Package learn tells what an app generates afresh in each run from what it must
// repeat, and holds each generated value to as much as can be known of it.
//
// Recordings keep their recorded values. A Rule names one of them, and a Session
// tracks what that value has become in one replay.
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
	return "{" + text + "}", !r.Followed()
}
