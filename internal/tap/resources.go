//go:build linux && (amd64 || arm64)

package tap

import (
	"io"
	"slices"
	"sync"
	"syscall"
	"time"
)

// resources is what Stop closes. Connections are held unwrapped, so that their users keep CloseWrite and the like.
type resources struct {
	mu      sync.Mutex
	items   []io.Closer
	sweepAt int
	closed  bool
}

func (r *resources) add(item io.Closer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		item.Close()
		return
	}
	if len(r.items) >= r.sweepAt {
		r.items = slices.DeleteFunc(r.items, isClosed)
		r.sweepAt = 2*len(r.items) + 64
	}
	r.items = append(r.items, item)
}

func isClosed(item io.Closer) bool {
	conn, ok := item.(syscall.Conn)
	return ok && !control(conn, func(*socket) {})
}

func (r *resources) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, item := range r.items {
		item.Close()
	}
	r.items, r.closed = nil, true
}

// counter counts running goroutines. Unlike a WaitGroup, it may grow while it is waited for.
type counter struct {
	mu      sync.Mutex
	running int
	idle    chan struct{}
}

func (c *counter) start(f func()) {
	c.change(+1)
	go func() {
		defer c.change(-1)
		f()
	}()
}

func (c *counter) change(by int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running == 0 {
		c.idle = make(chan struct{})
	}
	if c.running += by; c.running == 0 {
		close(c.idle)
	}
}

func (c *counter) wait(limit time.Duration) {
	c.mu.Lock()
	idle := c.idle
	c.mu.Unlock()
	if idle == nil {
		return
	}
	select {
	case <-idle:
	case <-time.After(limit):
	}
}

// table is a map for concurrent use.
type table[K comparable, V any] struct{ entries sync.Map }

func (t *table[K, V]) get(key K) (V, bool) {
	entry, _ := t.entries.Load(key)
	value, ok := entry.(V)
	return value, ok
}

func (t *table[K, V]) put(key K, value V) { t.entries.Store(key, value) }
func (t *table[K, V]) remove(key K)       { t.entries.Delete(key) }
