package learned

import (
	"fmt"
	"slices"
	"time"
)

// Baseline is what the unchanged app does outside its tests, while they run and in a window of skipped time after the last.
type Baseline struct {
	Window time.Duration `yaml:"window"`
	Tests  int           `yaml:"tests"` // how many were sent before it
	Calls  []Habit       `yaml:"calls,omitempty"`
	// Leaks are the destinations to which even the unchanged app opens ever more connections.
	Leaks []string `yaml:"leaks,omitempty"`
}

// Habit is one call of a Baseline: a background mock, or a call that the recording does not have there.
type Habit struct {
	Mock string `yaml:"mock,omitempty"` // stands for all that are like it

	Kind        string `yaml:"kind,omitempty"`
	Destination string `yaml:"destination,omitempty"`
	Label       string `yaml:"call,omitempty"`
	Digest      string `yaml:"digest,omitempty"` // of its request without what is generated; empty if any will do

	Comes Comes `yaml:"comes"`
	Times Times `yaml:"times,omitempty"`
}

// Comes says whether a Habit is required.
type Comes string

const (
	Sometimes  Comes = "sometimes"
	Once       Comes = "once" // a test may have set it off, so it is required only after as many tests
	Repeatedly Comes = "repeatedly"
)

// Times says how the times in a background call relate to those in its mock.
type Times string

const (
	WithClock Times = ""        // each is as far from the clock as it was
	Lagging   Times = "lagging" // or it has moved less, as a cursor does
	AnyTimes  Times = "any"
)

// TimesByStrictness has the strictest first.
var TimesByStrictness = []Times{WithClock, Lagging, AnyTimes}

// LongestWindow bounds the time that is skipped after the last test.
const LongestWindow = time.Hour

// Validate reports a baseline that cannot be applied. There may be none.
func (b *Baseline) Validate() error {
	if b == nil {
		return nil
	}
	if b.Window < 0 || b.Window > LongestWindow {
		return fmt.Errorf("the baseline's window must be between 0s and %v", LongestWindow)
	}
	for _, h := range b.Calls {
		switch {
		case h.Comes != Sometimes && h.Comes != Once && h.Comes != Repeatedly:
			return fmt.Errorf("comes: %q in the baseline is unknown: use %s, %s or %s", h.Comes, Sometimes, Once, Repeatedly)
		case !slices.Contains(TimesByStrictness, h.Times):
			return fmt.Errorf("times: %q in the baseline is unknown: use %s or %s", h.Times, Lagging, AnyTimes)
		}
	}
	return nil
}
