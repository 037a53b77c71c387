package learn

import (
	"slices"
	"time"

	"provenflow/internal/match/compare"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
)

// Recorded is what a scope needs to know of its test, or of start-up.
type Recorded struct {
	Rules []learned.Rule
	Noise compare.Noise
	Start time.Time
	Took  time.Duration // until its last call or its response, whichever came later
	// Content is called only when a value has changed, as most tests have none that does.
	Content func() Content
}

// Scope compares what the app does in one test with the recording.
type Scope struct {
	session  *Session
	recorded Recorded
	rules    map[place][]learned.Rule
	learned  []learned.Rule
	loaded   *content
	began    time.Time
	shift    time.Duration
}

type place struct{ in, at string }

// Scope prepares for one test, whose clock is taken to be shift ahead of the
// recording until Begin says otherwise.
func (s *Session) Scope(recorded Recorded, shift time.Duration) *Scope {
	sc := &Scope{session: s, recorded: recorded, shift: shift, rules: map[place][]learned.Rule{}}
	for _, rule := range recorded.Rules {
		if !rule.Followed() {
			at := place{rule.In, rule.At}
			sc.rules[at] = append(sc.rules[at], rule)
		}
	}
	return sc
}

// Begin notes that the test starts now, with the app's clock shift ahead of the recording.
func (sc *Scope) Begin(shift time.Duration) { sc.began, sc.shift = time.Now(), shift }

// End notes that the test is over. Times that it made may turn up in later ones.
func (sc *Scope) End() {
	sc.loaded = nil
	sc.session.slowest = max(sc.session.slowest, sc.recorded.Took, sc.elapsed())
}

func (sc *Scope) elapsed() time.Duration {
	if sc.began.IsZero() {
		return 0
	}
	return time.Since(sc.began)
}

// Learned returns the rules that comparisons have added.
func (sc *Scope) Learned() []learned.Rule { return sc.learned }

// Message is one side of a comparison: a mock's request, or the response.
type Message struct {
	Mock string // its name; empty for the response
	Key  string // the call's key, whose words may show that a number is a duration
	Want tree.Node
}

// Compare returns how got differs from the message. With learn, it adds a rule
// for each difference that is a generated value. undo takes back all that it
// bound and learned, if it is called before anything else is compared or sent.
func (sc *Scope) Compare(msg Message, got tree.Node, learn bool) (diffs []compare.Diff, undo func()) {
	sc.session.journal = sc.session.journal[:0]
	undo = sc.session.checkpoint()
	noise := sc.recorded.Noise
	if msg.Mock != "" {
		noise = noise.Under(msg.Mock)
	}
	return compare.Trees("", msg.Want, got, &matcher{Scope: sc, Message: msg, learning: learn}, noise), undo
}

func (sc *Scope) add(rule learned.Rule) {
	s, learned := sc.session, len(sc.learned)
	sc.learned = append(sc.learned, rule)
	s.journal = append(s.journal, func() { sc.learned = sc.learned[:learned] })
	if at := (place{rule.In, rule.At}); rule.Followed() {
		s.declare(rule)
	} else {
		put(s, sc.rules, at, append(slices.Clip(sc.rules[at]), rule))
	}
}

// ComparePart is Compare for the status, header, trailer or body of the response, outside more noise.
func (sc *Scope) ComparePart(part string, want, got tree.Node, more compare.Noise) []compare.Diff {
	defer sc.session.checkpoint()()
	return compare.Trees(part, want, got, &matcher{Scope: sc}, slices.Concat(sc.recorded.Noise, more))
}
