package record

import (
	"sync"
	"time"
)

// patience is how long one request may keep the others waiting. Past it the
// request may be waiting for one of them, as a long poll or a callback does.
const patience = 2 * time.Second

// door lets requests in one at a time, in order of arrival, so that every call
// the app makes has one possible owner.
type door struct {
	mu   sync.Mutex
	last chan struct{} // closed when the latest to arrive is through
}

func (d *door) admit() (release func()) {
	through := make(chan struct{})
	d.mu.Lock()
	ahead := d.last
	d.last = through
	d.mu.Unlock()
	if ahead != nil {
		<-ahead
	}
	next := sync.OnceFunc(func() { close(through) })
	timer := time.AfterFunc(patience, next)
	return func() {
		timer.Stop()
		next()
	}
}
