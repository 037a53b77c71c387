package learn

import (
	"strings"
	"time"

	"provenflow/internal/model/learned"
)

// Generated is a value that two runs may each have made afresh.
type Generated struct {
	Recorded, Live string
	// Was and Is are set for a time, which may have been rounded to Unit.
	Was, Is  time.Time
	Unit     time.Duration
	Dateless bool
}

// Restore returns live with recorded's value in place of each generated one that same takes for the same.
func Restore(recorded, live string, same func(Generated) bool) string {
	if recorded == live {
		return live
	}
	was, wasErr := time.Parse(time.DateOnly, recorded)
	if is, err := time.Parse(time.DateOnly, live); wasErr == nil && err == nil && same(Generated{recorded, live, was, is, 24 * time.Hour, false}) {
		return recorded
	}
	spans, _ := explainer{
		want: recorded, got: live, thorough: true,
		known:      func(int) (span, bool) { return span{}, false },
		stampMoved: func(_, _ string) bool { return true },
		timeForm:   func(_, _ string) learned.Form { return learned.Time },
	}.spans()
	var out strings.Builder
	done := 0
	for _, s := range spans {
		g := Generated{Recorded: s.recorded, Live: s.live}
		if s.form == learned.Time {
			was, _ := readTime(s.recorded)
			is, _ := readTime(s.live)
			g.Was, g.Is, g.Unit, g.Dateless = was.at, is.at, was.unit, was.dateless
		}
		isID := (learned.Rule{Form: s.form}).Followed() && min(len(s.recorded), len(s.live)) >= learned.MinVariable
		if (s.form == learned.Time || isID) && s.liveAt >= done && same(g) {
			out.WriteString(live[done:s.liveAt] + s.recorded)
			done = s.liveAt + len(s.live)
		}
	}
	return out.String() + live[done:]
}
