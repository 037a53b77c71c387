//go:build linux && (amd64 || arm64)

package tap

import (
	"slices"
	"sync"
	"time"
)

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
	c.running += by
	if c.running == 0 {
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

// set is a set of strings for concurrent use.
type set struct{ items sync.Map }

func (s *set) add(item string) { s.items.Store(item, true) }

func (s *set) has(item string) bool {
	_, ok := s.items.Load(item)
	return ok
}

func (s *set) sorted() (items []string) {
	for item := range s.items.Range {
		items = append(items, item.(string))
	}
	slices.Sort(items)
	return items
}
