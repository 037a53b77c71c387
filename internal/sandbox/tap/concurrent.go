//go:build linux && (amd64 || arm64)

package tap

import (
	"maps"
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
type set struct {
	mu    sync.Mutex
	items map[string]bool
}

func (s *set) add(item string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.items == nil {
		s.items = map[string]bool{}
	}
	s.items[item] = true
}

func (s *set) has(item string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.items[item]
}

func (s *set) sorted() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.items))
}
