package record

import (
	"sync"
	"time"
)

// longestTurn is how long one request may keep the others waiting. Past it the
// request may be waiting for one of them, as a long poll or a callback does.
const longestTurn = 2 * time.Second

// queue lets requests in one at a time, in order of arrival, so that every call
// the app makes has one possible owner.
type queue struct {
	mu   sync.Mutex
	last chan struct{} // closed when the latest to arrive is through
}

func (q *queue) admit() (release func()) {
	through := make(chan struct{})
	q.mu.Lock()
	ahead := q.last
	q.last = through
	q.mu.Unlock()
	if ahead != nil {
		<-ahead
	}
	next := sync.OnceFunc(func() { close(through) })
	timer := time.AfterFunc(longestTurn, next)
	return func() {
		timer.Stop()
		next()
	}
}
