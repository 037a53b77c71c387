package learn

import (
	"slices"

	"provenflow/internal/model/learned"
)

// learnSpans adds a rule for each generated value that explains a difference, and notes the rest as strays.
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
		if h.Form != learned.About { // it may yet be far off elsewhere
			free[[2]int{h.start, h.end}] = true
		}
	}
	spans, complete := m.explain(path, want, got, holes, len(own) > 0)
	stray := Stray{Field: Field{m.Mock, path}, Recorded: want}
	for _, s := range spans {
		switch {
		case free[[2]int{s.at, s.end()}] && s.form != learned.Unordered:
		case s.form == unexplained && !(len(s.recorded) >= learned.MinVariable && m.given(s.recorded)):
			stray.Edits = append(stray.Edits, Edit{s.at, s.end(), s.live})
		case s.form == "" || s.form == unexplained || s.form.Unique() && m.given(s.recorded) || reproduces(s, own):
			complete = complete && s.form == ""
		default:
			m.add(ruleFor(m.Mock, path, want, m.widened(s, want, holes)))
		}
	}
	if count := len(m.strays); complete && len(stray.Edits) > 0 {
		m.strays = append(m.strays, stray)
		m.session.journal = append(m.session.journal, func() { m.strays = m.strays[:count] })
	}
}

func ruleFor(in, at, text string, s span) learned.Rule {
	rule := learned.Rule{In: in, At: at, Form: s.form, Value: s.recorded, By: s.by}
	for !rule.Followed() && indexAfter(text, s.recorded, rule.After) < s.at {
		rule.After++
	}
	return rule
}

// formless values are known by their rule alone.
var formless = []learned.Form{learned.Code, learned.Varying, learned.Echoed, learned.Duration, learned.Seconds, learned.Milliseconds}

// explain finds the generated values behind a difference, stepping over the holes that are filled already.
func (m *matcher) explain(path, want, got string, holes []hole, hasOwnSecret bool) (spans []span, complete bool) {
	covering := func(at int) (hole, bool) {
		for len(holes) > 0 && holes[0].end <= at {
			holes = holes[1:]
		}
		if len(holes) == 0 || holes[0].start > at {
			return hole{}, false
		}
		return holes[0], true
	}
	return explainer{
		path: path, want: want, got: got, timeForm: m.timeForm, stampMoved: m.stampFollowsClock, process: m.session.Machine.Process, live: m.Live, thorough: m.Paired,
		known: func(at int) (span, bool) {
			h, _ := covering(at)
			live, bound := h.now()
			if h.Form == learned.Secret && !bound && hasOwnSecret {
				live, bound = m.session.Reveal(want)[h.start:h.end], true
			}
			return span{at: h.start, recorded: want[h.start:h.end], live: live}, bound
		},
		ruled: func(at, back int, live string) (span, bool) {
			h, covered := covering(at)
			if !covered || at-h.start > back || !slices.Contains(formless, h.Form) {
				return span{}, false
			}
			live = live[back-(at-h.start):]
			length := measure(h.Rule, want[h.start:h.end], live, follower{text: want[h.end:min(len(want), h.end+1)]})
			return span{at: h.start, recorded: want[h.start:h.end], live: live[:length]}, length > 0 && length >= at-h.start
		},
	}.spans()
}

func (m *matcher) timeForm(recorded, live string) learned.Form {
	switch is, _ := readTime(live); {
	case m.followsClock(learned.Time, recorded, live):
		return learned.Time
	case m.session.Machine.madeFileAt(is) && len(recorded) >= learned.MinVariable:
		return learned.FileTime
	case m.followsClock(learned.RealTime, recorded, live) && !m.recordedAnywhere(live):
		return learned.RealTime
	}
	return ""
}
