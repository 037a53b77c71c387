package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"provenflow/internal/ops/event"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/suite"
	"provenflow/judge"
)

// realPlan is how often the work at hand expects to call mock.real destinations.
// Such a call may write or cost money, so the user is told before each round that was not foreseen.
type realPlan struct {
	work   string
	rounds int            // that are left
	told   map[string]int // by destination, how many callers were announced: tests, and the start-up
}

// PlanReal says that work is about to play this many rounds with every test, if none fails.
func (s *Session) PlanReal(work string, rounds int) {
	s.real = realPlan{work, rounds, map[string]int{}}
}

// PlanJudging is PlanReal for a new recording's full round, some more, and the confirming ones.
func (s *Session) PlanJudging(name string, more, confirming int) {
	s.PlanReal("judging "+name, 1+more+max(1, confirming))
}

// announceReal comes before each round that calls a mock.real destination. It is silent
// about a round that is within the plan, and that calls no more than was announced.
func (s *Session) announceReal(title string, live replay.Live) {
	callers, isNews := len(live.Tests), s.real.rounds <= 0
	if live.Startup {
		callers++
	}
	for _, destination := range live.Destinations {
		if callers > s.real.told[destination] {
			s.real.told[destination], isNews = callers, true
		}
	}
	if isNews {
		s.Emit(event.RealCalls{Work: s.real.work, Round: title, Destinations: live.Destinations, Startup: live.Startup, Tests: len(live.Tests), Times: max(0, s.real.rounds)})
	}
	s.real.rounds--
}

// roundsWithoutReal plays all confirming rounds but the last, without the tests that call a mock.real
// destination. It ends early if the app turns out to need one all the same.
func (s *Session) roundsWithoutReal(ctx context.Context, set *suite.Set, skip map[string]bool) (rounds []judge.Round) {
	for began := time.Now(); !judge.Enough(len(rounds)+1, time.Since(began)); {
		opts := s.StartRound(set, fmt.Sprint("confirming round ", len(rounds)+1, ", without mock.real"), skip)
		opts.Spare, opts.NoDrain = true, true
		result := replay.Run(ctx, set, opts)
		if errors.Is(result.Stopped, replay.ErrNeedsLive) {
			break
		}
		s.emitFailures(set.Name, result)
		if rounds = append(rounds, RoundOf(result)); rounds[len(rounds)-1].Stopped != "" {
			break
		}
	}
	return rounds
}
