//go:build linux && (amd64 || arm64)

package tap

import (
	"io"
	"slices"
	"sync"
	"syscall"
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
