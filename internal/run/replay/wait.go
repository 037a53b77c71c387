package replay

import (
	"context"
	"slices"
	"time"

	"provenflow/internal/match/ledger"
)

const lateBound = ledger.LateBound

// A call is given up on when the app has been at rest for this long past the moment at which it was due. Start-up gets
// longest, as it may wait for what we cannot see. Each call that is given up on cuts it, as the round has failed anyway.
const (
	startupPatience = 10 * time.Second
	fullPatience    = 2 * time.Second
	leastPatience   = 2 * time.Millisecond
	// busyFactor is how many times as long an app may take that is never at rest.
	busyFactor = 5
	// longestPeriod is how far time is skipped for a poller to come round.
	longestPeriod = 70 * time.Second
)

// awaitCalls waits for the calls that were recorded before a moment, of the tests that have had their responses.
func (r *round) awaitCalls(ctx context.Context, before time.Time) {
	for ctx.Err() == nil {
		next, pending := r.ledger.Pending(before)
		if !pending {
			return
		}
		if s := r.stepOf[next.Account]; !r.awaitCall(ctx, s, next, before) {
			if r.ledger.GiveUp(next.Account, before); r.counts(s) && s.responseRight() {
				r.patience = max(r.patience/4, leastPatience)
			}
		}
	}
}

// awaitCall skips time ahead, whenever the app is at rest, until the call has come. It reports whether it did.
func (r *round) awaitCall(ctx context.Context, s *step, call ledger.Awaited, before time.Time) bool {
	came := func(wait time.Duration) bool {
		select {
		case <-r.ledger.Changed():
		case <-time.After(wait):
		}
		next, _ := r.ledger.Pending(before)
		return next.Mock != call.Mock
	}
	if came(time.Millisecond) {
		return true
	}
	r.time.release()
	due, patience := latest(call.Mock.At, s.End()), r.patience
	horizon := due
	switch {
	case !r.counts(s) || !s.responseRight():
		patience = leastPatience
	case s == r.startup && patience == fullPatience:
		patience = startupPatience
	}
	if patience > leastPatience && call.Polled {
		horizon = due.Add(longestPeriod)
	} else if late(s.Test, call.Mock) || call.Polled { // also for a test that does not count, or a worker would fall behind
		horizon = due.Add(lateBound)
	}
	// The recorded delay is also waited for in real time, in case the app's timer cannot be skipped.
	earliest := time.Now()
	if patience > leastPatience || !r.time.follows(due) {
		earliest = s.account.Ended.Add(min(due.Sub(s.End()), lateBound))
	}
	began, step := time.Now(), time.Millisecond
	var rested time.Duration // in all, as a poller breaks every rest
	for ctx.Err() == nil && time.Since(latest(began, earliest)) < max(busyFactor*patience, leastBusyWait) {
		looked, atRest := time.Now(), r.time.settle(ctx, time.Millisecond)
		if next, _ := r.ledger.Pending(before); next.Mock != call.Mock {
			return true
		}
		switch toDue, toHorizon := r.time.until(due), r.time.until(horizon); {
		case !atRest:
		case toHorizon > 0 && r.time.follows(due):
			r.time.skip(min(max(toDue, step), usualStep, toHorizon))
			r.ledger.Reach(due)
			if toDue <= 0 {
				step *= 2
			}
		case rested >= patience:
			return false
		case came(time.Millisecond):
			return true
		case looked.After(earliest):
			rested += time.Since(looked)
		}
	}
	return false
}

// settle lets the app come to rest. One that never does is given less and less time for it.
func (r *round) settle(ctx context.Context) {
	if r.time.awaitRest(ctx, r.settling, r.time.busy, r.watching) {
		r.settling = min(2*r.settling, longestSettle)
	} else {
		r.settling = max(r.settling/4, time.Millisecond)
	}
}

const longestSettle = 5 * time.Second

// leastBusyWait lets a test that does not count finish its work, so that its calls do not fall to the next.
const leastBusyWait = 200 * time.Millisecond

// openRequest is a request that stays open while later ones are sent, as a stream or a long poll does.
type openRequest struct {
	recordedEnd time.Time
	ended       chan struct{}
}

// overlapLead is the most head start for a request that was still open when the next was recorded.
const overlapLead = 200 * time.Millisecond

func sendOverlapping(s *step, send func(), lead time.Duration) openRequest {
	f := openRequest{s.End(), make(chan struct{})}
	go func() {
		send()
		close(f.ended)
	}()
	select {
	case <-f.ended:
	case <-time.After(min(lead, overlapLead)):
	}
	return f
}

// awaitEnded waits for the requests that were over by a recorded moment, and returns the others.
func awaitEnded(open []openRequest, by time.Time) []openRequest {
	return slices.DeleteFunc(open, func(f openRequest) bool {
		if f.recordedEnd.After(by) {
			return false
		}
		<-f.ended
		return true
	})
}

func sleep(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
