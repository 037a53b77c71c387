package replay

import (
	"slices"
	"time"
)

// openRequest is a request that stays open while later ones are sent, as a stream or a long poll does.
type openRequest struct {
	recordedEnd time.Time
	ended       chan struct{}
}

func sendOverlapping(s *step, send func(), lead time.Duration) openRequest {
	f := openRequest{s.End(), make(chan struct{})}
	go func() {
		send()
		close(f.ended)
	}()
	select {
	case <-f.ended:
	case <-time.After(lead):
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
