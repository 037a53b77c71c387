package replay

import (
	"slices"
	"time"

	"provenflow/internal/match/ledger"
	"provenflow/internal/wire/protocols"
)

// longestPeriod bounds the period of any poller that may have been seen in this round.
func (r *round) longestPeriod() (period time.Duration) {
	switch gap, extraCalls := r.longestGap(), len(r.ledger.Repeats()) > 0; {
	case gap == 0 && extraCalls:
		period = ledger.LateBound
	case gap == 0:
	case gap+paceStep < r.finalSilence() && !extraCalls:
		// A poller this quick would have broken that silence.
	default:
		period = gap + longGap
	}
	return min(period, time.Since(r.startup.account.Ended))
}

// longestGap is the longest that a call outside its request came after the last one like
// it, or after the start. A poller keeps its period in the recording and here alike, so of
// the two gaps the shorter counts.
func (r *round) longestGap() (longest time.Duration) {
	const remembered = 50
	var seen []ledger.Arrival
	for _, s := range r.withStartup() {
		for _, arrival := range r.ledger.Arrivals(s.account) {
			mock := arrival.Mock
			if arrival.At.IsZero() || s.during(arrival.At) && !late(s.Test, mock) {
				continue
			}
			recordedGap, gap := mock.At.Sub(r.startup.Start()), arrival.At.Sub(r.startup.account.Opened)
			if i := slices.IndexFunc(seen, func(other ledger.Arrival) bool { return ledger.Counts(protocols.All, other.Mock, mock) }); i >= 0 {
				recordedGap, gap = mock.At.Sub(seen[i].Mock.At), arrival.At.Sub(seen[i].At).Abs()
				seen = slices.Delete(seen, i, i+1)
			}
			longest = max(longest, min(recordedGap, gap), time.Nanosecond)
			seen = slices.Insert(seen[:min(len(seen), remembered)], 0, arrival)
		}
	}
	return longest
}

// finalSilence is how long the recording went on after its last call; not above 0 if unknown.
func (r *round) finalSilence() time.Duration {
	last := r.startup.Start()
	for _, s := range r.withStartup() {
		if n := len(s.Mocks); n > 0 && s.Mocks[n-1].At.After(last) {
			last = s.Mocks[n-1].At
		}
	}
	return r.opts.ListenedUntil.Sub(last)
}
