package replay

import (
	"testing"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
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

func TestWhereTheClockEntersANewSecond(t *testing.T) {
	second := time.Date(2020, 3, 4, 10, 20, 30, 0, time.UTC)
	at := func(ms int) time.Time { return second.Add(time.Duration(ms) * time.Millisecond) }
	for _, c := range []struct {
		why, rule              string
		start, call, end, from int // in ms; the call takes 10
		reads, limit           int
	}{
		{"within one second, it runs to the response", "", 100, 110, 150, 100, 100, 150},
		{"but not to the very end of that second", "", 900, 910, 999, 900, 900, 998},
		{"it waits for the first call of the next second", "", 700, 1200, 1300, 700, 700, 998},
		{"and goes on from there", "", 700, 1200, 1300, 1210, 1210, 1300},
		{"early, it leaps at the start", learned.Early, 700, 1200, 1300, 700, 1000, 1300},
		{"or after the last call before", learned.Early, 700, 800, 1300, 810, 1000, 1300},
		{"and no sooner", learned.Early, 700, 800, 1300, 700, 700, 998},
		{"nor if a call spans the second", learned.Early, 700, 995, 1300, 700, 700, 998},
		{"running", learned.Running, 700, 1200, 1300, 700, 700, 1300},
		{"a handler that sleeps", "", 500, 1700, 1800, 500, 500, 1800},
	} {
		test := &suite.Test{Mocks: []*call.Call{{At: at(c.call), Took: 10 * time.Millisecond}}}
		test.Trigger.At, test.Trigger.Took = at(c.start), at(c.end).Sub(at(c.start))
		if reads, limit := clockFrom(test, at(c.from), c.rule); !reads.Equal(at(c.reads)) || !limit.Equal(at(c.limit)) {
			t.Errorf("%s: reads %v, up to %v", c.why, reads.Sub(second), limit.Sub(second))
		}
	}
}
