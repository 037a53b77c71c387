package learn

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/model/learned"
)

const (
	// clockSlack allows for apps that read the clock through a cache.
	clockSlack = time.Second
	// sameReading is how far apart two readings of the clock in adjacent statements may be.
	sameReading = 20 * time.Microsecond
)

// slack is how far the clock can be from its recorded reading at any point of the test.
func (m *matcher) slack() time.Duration {
	return clockSlack + m.session.Slack + m.Slack + m.recorded.Took + m.elapsed()
}

// followsClock reports whether live is recorded, moved as far as the clock was.
// So an expiry that is set an hour later than before fails.
func (m *matcher) followsClock(form learned.Form, recorded, live string) bool {
	was, _ := readTime(recorded)
	is, _ := readTime(live)
	slack := m.slack()
	if was.at.Before(m.recorded.Start) {
		slack += m.session.slowest
	}
	return is.movedBy(was, m.shift, slack) ||
		form == learned.RealTime && is.movedBy(was, time.Since(m.recorded.Start), slack) ||
		m.session.boundTo(was, is)
}

// agedBy reports whether a number grew or shrank by shift, in the form's unit.
func agedBy(shift, slack time.Duration, form learned.Form, recorded, live string) bool {
	was, _ := strconv.ParseFloat(recorded, 64)
	is, _ := strconv.ParseFloat(live, 64)
	change := math.Abs(is - was)
	if form == learned.Milliseconds {
		change /= 1000
	}
	return math.Abs(change-shift.Abs().Seconds()) <= slack.Seconds()
}

// instant is one reading of the clock, followed like a variable through all its
// spellings. Only a time finer than a millisecond is sure to be one reading.
type instant struct {
	live    []time.Time // several, if the message that first had it read the clock twice
	message *matcher
}

func (t writtenTime) precise() bool {
	return t.decimals > 3 && !t.dateless && t.at.Nanosecond()%int(time.Millisecond) != 0
}

func (s *Session) boundTo(recorded, live writtenTime) bool {
	known := s.instants[recorded.at.UnixMicro()]
	return recorded.precise() && known != nil &&
		slices.ContainsFunc(known.live, func(at time.Time) bool { return at.Sub(live.at).Abs() <= sameReading })
}

// followInstant binds a precise time where it first appears, and holds it to that afterwards.
func (m *matcher) followInstant(recorded, live string) bool {
	was, _ := readTime(recorded)
	is, _ := readTime(live)
	s := m.session
	if !was.precise() || s.boundTo(was, is) {
		return true
	}
	reading := &instant{live: []time.Time{is.at}, message: m}
	if known := s.instants[was.at.UnixMicro()]; known != nil {
		if known.message != m {
			return false
		}
		reading.live = append(slices.Clip(known.live), is.at)
	}
	// Some drivers cut nanoseconds off, and some databases round them.
	put(s, s.instants, was.at.UnixMicro(), reading)
	if rounded := was.at.Round(time.Microsecond).UnixMicro(); s.instants[rounded] == nil {
		put(s, s.instants, rounded, reading)
	}
	return true
}

// liveInstants rewrites each bound instant in text, keeping its spelling.
func (s *Session) liveInstants(text string) string {
	const date, seconds = len(time.DateOnly), len(time.DateTime)
	if len(s.instants) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for i := 0; i+seconds < len(text); i++ {
		if text[i+seconds] != '.' || text[i+4] != '-' || text[i+seconds-3] != ':' {
			continue
		}
		was, ok := readTime(text[i:])
		known := s.instants[was.at.UnixMicro()]
		if !ok || !was.precise() || known == nil {
			continue
		}
		live := known.live[0].In(was.at.Location())
		decimals := ".000000000"
		if was.decimals <= 6 {
			decimals = ".000000"
		}
		out.WriteString(text[done:i] + live.Format(time.DateOnly) + text[i+date:i+date+1] + live.Format(time.TimeOnly+decimals))
		done = i + seconds + 1 + was.decimals
		i = done - 1
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}
