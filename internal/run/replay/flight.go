package replay

import (
	"slices"
	"time"
)

// flight is a request that stays open while later ones are sent, as a stream or a long poll does.
type flight struct {
	recordedEnd time.Time
	landed      chan struct{}
}

func fly(s *step, send func(), lead time.Duration) flight {
	f := flight{s.End(), make(chan struct{})}
	go func() {
		send()
		close(f.landed)
	}()
	select {
	case <-f.landed:
	case <-time.After(lead):
	}
	return f
}

// land waits for the flights that were over by a recorded moment, and returns the others.
func land(flying []flight, by time.Time) []flight {
	return slices.DeleteFunc(flying, func(f flight) bool {
		if f.recordedEnd.After(by) {
			return false
		}
		<-f.landed
		return true
	})
}
