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
	session   *Session
	recorded  Recorded
	rules     map[place][]learned.Rule
	learned   []learned.Rule
	strays    []Stray
	locals    map[local]string // the live values of the rules that are bound within this test alone
	hasLocals bool             // so that even a value that has not changed must be bound
	loaded    *content
	began     time.Time
	shift     time.Duration
}

type place struct{ in, at string }

// local names a Varying value that stands in several places, or the Echoed id of one mock.
type local struct {
	same int
	place
}

// Scope prepares for one test, whose clock is taken to be shift ahead of the
// recording until Begin says otherwise.
func (s *Session) Scope(recorded Recorded, shift time.Duration) *Scope {
	sc := &Scope{session: s, recorded: recorded, shift: shift, locals: map[local]string{}, rules: map[place][]learned.Rule{}}
	for _, rule := range recorded.Rules {
		if rule.ExceptOn != "" && rule.ExceptOn == s.Machine.ID {
			continue
		}
		sc.hasLocals = sc.hasLocals || rule.Same != 0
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

// Floats reports whether one of the test's mocks may come in any test.
func (sc *Scope) Floats(mock string) bool { return learned.Floats(sc.rules[place{in: mock}], mock) }

// Forget unbinds what the test generates, so that it can be sent again.
func (sc *Scope) Forget() { sc.session.forget(sc.recorded.Rules) }

// Strays returns the differences that comparisons could not explain while learning.
func (sc *Scope) Strays() []Stray { return sc.strays }

// Message is one side of a comparison: a mock's request, or the response.
type Message struct {
	Mock string // its name; empty for the response
	Want tree.Node
	// Paired says that the live message is known to stand in this one's place. Its variables
	// are then bound and learned also where other things differ, as later tests build on them.
	Paired bool
	Slack  time.Duration // how much sooner or later than recorded it may be made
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

// CompareAgain is Compare for a call that comes once more, or outside its test, with the app's clock shift
// ahead of when it was recorded. What the app generates for it may be new. The caller must undo it.
func (sc *Scope) CompareAgain(msg Message, got tree.Node, shift time.Duration) (diffs []compare.Diff, undo func()) {
	sc.session.journal = sc.session.journal[:0]
	undo = sc.session.checkpoint()
	sc.session.forget(slices.DeleteFunc(slices.Concat(sc.recorded.Rules, sc.learned), func(r learned.Rule) bool { return r.In != msg.Mock }))
	again := *sc
	again.shift, again.began, again.locals = shift, time.Now(), map[local]string{}
	diffs = compare.Trees("", msg.Want, got, &matcher{Scope: &again, Message: msg}, sc.recorded.Noise.Under(msg.Mock))
	for at, live := range again.locals {
		put(sc.session, sc.locals, at, live)
	}
	return diffs, undo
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
