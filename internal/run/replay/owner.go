package replay

import (
	"slices"
	"time"

	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/protocols"
)

// likeliestOwner returns the step that set a call off: the latest that had begun
// when it came, unless it clearly kept its recorded distance to an earlier one.
// The last of the steps is the one during which it was recorded.
func likeliestOwner(steps []*step, arrival ledger.Arrival) *step {
	var best *step
	var bestOffset time.Duration
	for i, s := range slices.Backward(steps) {
		if best != nil && arrival.Mock.At.Sub(s.End()) > ledger.LateBound {
			break
		}
		if s.account.Opened.After(arrival.At) {
			continue
		}
		fromStart := arrival.Mock.At.Sub(s.Start()) - arrival.At.Sub(s.account.Opened)
		fromEnd := arrival.Mock.At.Sub(s.End()) - arrival.At.Sub(s.account.Ended)
		if best == nil && fromEnd <= 0 && fromEnd > paceStep-longGap {
			return s // a little later than recorded is what a busy machine does
		}
		if off := min(fromStart.Abs(), fromEnd.Abs()); best == nil {
			best, bestOffset = s, (off-timerJitter)/2
		} else if off < bestOffset {
			// On a busy machine, one of many earlier steps fits the distance by chance.
			if slices.ContainsFunc(steps[i+1:], func(later *step) bool { return later.madeValueOf(arrival.Mock) }) {
				break
			}
			best, bestOffset = s, off
		}
	}
	return best
}

// madeValueOf reports whether mock carries an id or token that was new in the step's
// response. No earlier step can then have set it off.
func (s *step) madeValueOf(mock *call.Call) bool {
	return slices.ContainsFunc(learned.Variables(slices.Concat(s.Learned, s.account.Scope.Learned())), func(value string) bool {
		return tree.Holds(value, mock.Request) && tree.Holds(value, s.want())
	})
}

// ticks returns the calls like poll that were recorded inside a request, yet on
// the poller's schedule. A slow request would otherwise come to require them.
func ticks(steps []*step, poll *call.Call) (periodic []*call.Call) {
	var polls []time.Time
	var inside []*call.Call
	for _, s := range steps {
		for _, mock := range s.Mocks {
			switch {
			case mock.Role != call.Owned || !ledger.Alike(protocols.All, poll, mock):
			case s == steps[0] || late(s.Test, mock):
				polls = append(polls, mock.At)
			default:
				inside = append(inside, mock)
			}
		}
	}
	if len(polls) < 2 || len(inside) == 0 {
		return nil
	}
	slices.SortFunc(polls, time.Time.Compare)
	slices.SortFunc(inside, call.ByTime)
	gaps := make([]time.Duration, len(polls)-1)
	for i := range gaps {
		gaps[i] = polls[i+1].Sub(polls[i])
	}
	slices.Sort(gaps)
	period := gaps[len(gaps)/2]
	var last time.Time
	for len(inside) > 0 {
		for len(polls) > 0 && !polls[0].After(inside[0].At) {
			last, polls = polls[0], polls[1:]
		}
		between := inside
		if len(polls) > 0 {
			n, _ := slices.BinarySearchFunc(inside, polls[0], func(c *call.Call, at time.Time) int { return c.At.Compare(at) })
			between = inside[:n]
		}
		// A busy machine puts ticks off their schedule, but makes no more than there are periods between two sure ones.
		allTicks := !last.IsZero() && len(polls) > 0 && polls[0].Sub(last) >= time.Duration(len(between))*period+period/2
		for _, mock := range between {
			// Otherwise a call is a tick if the poller is due, and its next sure tick is not.
			if allTicks || mock.At.Sub(last) > period*4/5 && (len(polls) == 0 || polls[0].Sub(mock.At) > period/2) {
				periodic, last = append(periodic, mock), mock.At
			}
		}
		inside = inside[len(between):]
	}
	return periodic
}
