package replay

import (
	"testing"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/store/suite"
)

func TestFlickers(t *testing.T) {
	for sends, want := range map[string]bool{
		"++++++++++++": false,
		"+++-++++++++": true,
		"-+--++-+++-+": true,
		"+++---------": false, // a limit that was reached
		"--+--+--+--+": false, // three servers in turn
		"+-+":          false, // too few to tell
	} {
		var passes []bool
		for _, send := range sends {
			passes = append(passes, send == '+')
		}
		if flickers(passes) != want {
			t.Errorf("%s: got %v", sends, !want)
		}
	}
}

func TestTheWallClockStopsShortOfASecondThatItMayNotPass(t *testing.T) {
	second := time.Date(2020, 3, 4, 10, 20, 30, 0, time.UTC)
	at := func(ms int) time.Time { return second.Add(time.Duration(ms) * time.Millisecond) }
	for _, c := range []struct {
		why                    string
		start, call, end, want int // in ms; the call takes 2
	}{
		{"within one second, the response", 100, 110, 150, 150},
		{"a response at the very end of it", 900, 910, 999, 998},
		{"a call that was the first in the next second", 980, 1005, 1100, 998},
		{"a handler that slept into the next second", 500, 1700, 1800, 1800},
	} {
		test := &suite.Test{Mocks: []*call.Call{{At: at(c.call), Took: 2 * time.Millisecond}}}
		test.Trigger.At, test.Trigger.Took = at(c.start), at(c.end).Sub(at(c.start))
		if got := limitOf(test, test.Start()); !got.Equal(at(c.want)) {
			t.Errorf("%s: got %v", c.why, got.Sub(second))
		}
	}
}
