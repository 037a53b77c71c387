package judge

import (
	"time"

	"provenflow/verdicts"
)

// Each confirming round halves the chance that a test which is a coin flip is kept.
// So they go on past MinRounds for as long as they are quick.
const (
	MinRounds   = 5
	MaxRounds   = 30
	QuickRounds = time.Second
)

// Case is the rounds of one set so far.
type Case struct {
	Tests   []string `json:"tests"` // every test of the set that was not quarantined before
	Full    Round    `json:"full"`
	Confirm []Round  `json:"confirm"`
}

// Verdict is what a case comes to.
type Verdict struct {
	// Quarantined holds each entry's reason, rounds and evidence, by test name.
	Quarantined map[string]verdicts.Entry
	// SetFailed is what went wrong outside every test, if anything did.
	SetFailed *verdicts.Evidence
	// Red says that the last confirming round failed although all that is quarantined was skipped.
	Red bool
	// NotJudged is why a round could not finish. There is then no verdict.
	NotJudged string
}

// Judge gives the verdict on the rounds so far.
func (c Case) Judge() Verdict {
	v := Verdict{Quarantined: map[string]verdicts.Entry{}}
	if c.Full.Unowned.Any() {
		c.failSet(&v)
		return v
	}
	passed := map[string]bool{}
	v.take(c.Full, passed)
	for _, round := range c.Confirm {
		v.take(round, passed)
		if round.Unowned.Any() {
			evidence := round.Unowned.evidence(round.Lost)
			v.SetFailed, v.Red, v.NotJudged = &evidence, true, ""
		}
	}
	return v
}

func (c Case) failSet(v *Verdict) {
	evidence := c.Full.Unowned.evidence(c.Full.Lost)
	entry := verdicts.Entry{Reason: verdicts.SetFailed, Rounds: verdicts.Rounds{Full: verdicts.FailedAsSet, Confirm: verdicts.Skipped}, Evidence: evidence}
	if len(c.Full.Lost) > 0 {
		entry.Reason = verdicts.SetCaptureIncomplete
	}
	v.SetFailed = &evidence
	for _, name := range c.Tests {
		v.Quarantined[name] = entry
	}
}

// take adds a round. passed holds the tests that have passed in one so far.
func (v *Verdict) take(round Round, passed map[string]bool) {
	if round.Stopped != "" {
		v.NotJudged = round.Stopped
	}
	for _, t := range round.Tests {
		rounds := verdicts.Rounds{Full: verdicts.Failed, Confirm: verdicts.Skipped}
		if passed[t.Name] {
			rounds = verdicts.Rounds{Full: verdicts.Passed, Confirm: verdicts.Failed}
		}
		if _, already := v.Quarantined[t.Name]; t.Any() && !already {
			v.Quarantined[t.Name] = verdicts.Entry{Reason: t.reason(passed[t.Name]), Rounds: rounds, Evidence: t.evidence(t.Lost)}
		}
		passed[t.Name] = !t.Any()
	}
	for _, name := range round.Passed {
		passed[name] = true
	}
}

// NeedsRound reports whether another confirming round is due, when they have
// taken spent so far. fixed is the count that the user asked for, or 0. A round
// that quarantines a test always earns another, so the last one is clean. One that learns starts the count again.
func (c Case) NeedsRound(fixed int, spent time.Duration) bool {
	v, rounds := c.Judge(), c.Confirm
	for i, round := range c.Confirm {
		if round.Learned {
			rounds = c.Confirm[i+1:]
		}
	}
	done := len(rounds)
	switch {
	case v.NotJudged != "" || v.SetFailed != nil || len(v.Quarantined) == len(c.Tests):
		return false
	case done == 0 || !rounds[done-1].Clean() || rounds[done-1].WithoutReal:
		return true
	case fixed > 0:
		return done < fixed
	}
	return !Enough(done, spent)
}

// Enough reports whether this many confirming rounds will do, when they have taken spent.
func Enough(rounds int, spent time.Duration) bool {
	return rounds >= MaxRounds || rounds >= MinRounds && spent >= QuickRounds
}

// Losses lists the tests of the full round whose recordings lack some traffic, each with the first few
// losses. One with no name stands for the traffic outside any test.
func (c Case) Losses() (tests []Test) {
	for _, t := range append([]Test{{Lost: c.Full.Lost}}, c.Full.Tests...) {
		if len(t.Lost) > 0 {
			tests = append(tests, Test{Name: t.Name, Lost: firstFew(t.Lost)})
		}
	}
	return tests
}
