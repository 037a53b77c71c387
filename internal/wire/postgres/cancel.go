package postgres

import (
	"sync"
	"sync/atomic"
	"time"
)

// backend is a connection as a cancel request, which comes on another, finds it.
type backend struct {
	canceled atomic.Int64
}

// backends holds the open connections by process id and secret.
var backends sync.Map

func (b *backend) register(key []byte) (forget func()) {
	backends.Store(string(key), b)
	return func() { backends.CompareAndDelete(string(key), b) }
}

func cancelBackend(key []byte) {
	if b, ok := backends.Load(string(key)); ok {
		b.(*backend).canceled.Store(time.Now().UnixNano())
	}
}

func (b *backend) canceledSince(t time.Time) bool {
	return !t.IsZero() && b.canceled.Load() >= t.UnixNano()
}
