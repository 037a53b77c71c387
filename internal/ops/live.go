package ops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"provenflow/gate"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/suite"
	"provenflow/judge"
)

// livePlan is how often the work at hand means to use mock.real destinations.
type livePlan struct {
	work   string
	rounds int            // that are left
	told   map[string]int // how many senders were named, by destination
}

// planLive says that work is about to play this many rounds that spare nothing, if no test fails.
func (s *session) planLive(work string, rounds int) {
	s.live = livePlan{work, rounds, map[string]int{}}
}

// planJudging is planLive for a new recording's full round, some more, and the confirming ones.
func (s *session) planJudging(name string, fresh *suite.Set, more, confirming int) {
	s.planLive("judging "+name, replay.LearningRounds(fresh)+more+max(1, confirming))
}

// announce is called before each round that uses a mock.real destination. The first states the plan,
// and each that goes beyond it says so.
func (s *session) announce(title string, live replay.Live) {
	var senders []string
	if live.Startup {
		senders = append(senders, "the app's start-up")
	}
	if len(live.Tests) > 0 {
		senders = append(senders, gate.Count(len(live.Tests), "test"))
	}
	isNews := false
	for _, destination := range live.Destinations {
		if n := len(senders) + len(live.Tests); n > s.live.told[destination] {
			s.live.told[destination], isNews = n, true
		}
	}
	where, sends := strings.Join(live.Destinations, ", "), s.live.work+" sends the calls of "+strings.Join(senders, " and ")
	switch {
	case s.live.rounds <= 0:
		s.Out.Printf("REAL  %s: %s once more (%s)", where, sends, title)
	case !isNews:
	case s.live.rounds == 1:
		s.Out.Printf("REAL  %s stays live (mock.real): %s 1 time, on the real clock", where, sends)
	default:
		s.Out.Printf("REAL  %s stays live (mock.real): %s up to %d times, on the real clock, and says so before any more", where, sends, s.live.rounds)
	}
	s.live.rounds--
}

// warnOfLive comes before a recording, since Ctrl+C starts the judging at once.
func (s *session) warnOfLive(opts RecordOptions) {
	if real := s.Settings.Mock.Real; len(real) > 0 && s.Proven && !opts.NoJudging {
		s.Out.Printf("NOTE  mock.real lists %s, so judging will repeat the calls to it, writes too, and says first how often", strings.Join(real, ", "))
	}
}

// sparingRounds plays all confirming rounds but the last, without the tests that use a mock.real
// destination. It ends early if the app turns out to need one all the same.
func (s *session) sparingRounds(ctx context.Context, set *suite.Set, skip map[string]bool) (rounds []judge.Round) {
	for began := time.Now(); !judge.Enough(len(rounds)+1, time.Since(began)); {
		opts := s.replayOptions(set, fmt.Sprint("confirming round ", len(rounds)+1, ", without mock.real"), skip)
		opts.Spare, opts.NoDrain = true, true
		result := replay.Run(ctx, set, opts)
		if errors.Is(result.Stopped, replay.ErrNeedsLive) {
			break
		}
		s.debug(set.Name, result)
		if rounds = append(rounds, roundOf(result)); rounds[len(rounds)-1].Stopped != "" {
			break
		}
	}
	return rounds
}
