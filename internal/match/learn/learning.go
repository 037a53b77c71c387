package learn

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/model/learned"
)

// learnSpans adds a rule for each generated value that explains a difference.
func (m *matcher) learnSpans(path, want, got string) {
	own := revealedSpans(m.session.Reveal, want, got)
	if m.Mock != "" {
		for _, s := range revealedSpans(m.session.RevealOwn, want, got) {
			m.add(learned.Rule{In: m.Mock, At: path, Form: learned.Secret, Value: s.recorded})
		}
	}
	holes := m.holes(path, want)
	free := map[[2]int]bool{}
	for _, h := range holes {
		free[[2]int{h.start, h.end}] = true
	}
	for _, s := range m.explain(path, want, got, holes, len(own) > 0) {
		if free[[2]int{s.at, s.at + len(s.recorded)}] || s.form.Unique() && m.given(s.recorded) || reproduces(s, own) {
			continue
		}
		rule := learned.Rule{In: m.Mock, At: path, Form: s.form, Value: s.recorded}
		for !rule.Followed() && indexAfter(want, s.recorded, rule.After) < s.at {
			rule.After++
		}
		m.add(rule)
	}
}

// explain finds the generated values behind a difference, stepping over the holes that are filled already.
func (m *matcher) explain(path, want, got string, holes []hole, hasOwnSecret bool) []span {
	covering := func(at int) (hole, bool) {
		for len(holes) > 0 && holes[0].end <= at {
			holes = holes[1:]
		}
		if len(holes) == 0 || holes[0].start > at {
			return hole{}, false
		}
		return holes[0], true
	}
	spans, _ := explainer{
		path: path, hint: m.Key, want: want, got: got, timeForm: m.timeForm, ageForm: m.ageForm, process: m.session.Machine.Process,
		known: func(at int) (span, bool) {
			h, _ := covering(at)
			live, bound := h.now()
			if h.form == learned.Secret && !bound && hasOwnSecret {
				live, bound = m.session.Reveal(want)[h.start:h.end], true
			}
			return span{at: h.start, recorded: want[h.start:h.end], live: live}, bound
		},
	}.spans()
	return spans
}

func (m *matcher) timeForm(recorded, live string) learned.Form {
	switch {
	case m.followsClock(learned.Time, recorded, live):
		return learned.Time
	case m.followsClock(learned.RealTime, recorded, live) && !m.recordedAnywhere(live):
		return learned.RealTime
	}
	return ""
}

var ageName = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:age|ttl)(?:[^a-z]|$)|since|remaining|expires_?in|retry.?after|time_?left`)

// ageForm recognises a number as an age if it changed by the clock's shift. An age
// that counts from earlier in the same run does not, and is recognised by its name.
func (m *matcher) ageForm(name, recorded, live string) learned.Form {
	named := ageName.MatchString(name)
	for _, form := range []learned.Form{learned.Seconds, learned.Milliseconds} {
		slack := m.slack()
		// With no name to go by, a second either way is too easily hit by a random number.
		if form == learned.Milliseconds && !named && !(strings.HasSuffix(recorded, "000") && strings.HasSuffix(live, "000")) {
			slack -= clockSlack - fineSlack
		}
		if m.shift >= minAgingShift && agedBy(m.shift, slack, form, recorded, live) || named && agedBy(0, slack, form, recorded, live) {
			return form
		}
	}
	return ""
}

// mayHoldStopwatch reports whether unchanged text could be, or hold, a measurement.
func mayHoldStopwatch(text string) bool {
	return text != "" && (isDigit(text[0]) || (text[0] == '{' || text[0] == '[') && stopwatchName.MatchString(text))
}

// learnStopwatch frees a measurement that happened to repeat, as "took: 0" does
// until the machine is busy. It must be named as one, by the app itself, and fit
// inside the time that the request took.
func (m *matcher) learnStopwatch(path, want string) {
	name := path[strings.LastIndexByte(path, '.')+1:]
	if m.Mock != "" || !stopwatchName.MatchString(name) || len(m.rules[place{"", path}]) > 0 || m.given(name) {
		return
	}
	value, err := strconv.ParseFloat(numberPattern.FindString(want), 64)
	fits := value <= float64(m.recorded.Took/time.Millisecond+1) || strings.Contains(strings.ToLower(name), "uptime")
	if err == nil && fits && durationPattern.FindString(want) == want {
		m.add(learned.Rule{At: path, Form: learned.Duration, Value: want})
	}
}
