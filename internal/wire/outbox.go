package wire

import (
	"io"
	"runtime"
	"sync"
)

// Outbox writes in order without making the caller wait, since a client may
// write a whole pipeline before it reads any reply. What comes together leaves together.
type Outbox struct {
	to     io.Writer
	writer sync.WaitGroup
	filled chan struct{}

	mu      sync.Mutex
	pending []byte
	closed  bool
}

// NewOutbox returns an outbox, which must be closed.
func NewOutbox(to io.Writer) *Outbox {
	o := &Outbox{to: to, filled: make(chan struct{}, 1)}
	o.writer.Go(o.deliver)
	return o
}

// Write copies p. It never fails: a broken connection shows when it is read.
func (o *Outbox) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed && len(p) > 0 {
		if len(o.pending) == 0 {
			o.filled <- struct{}{}
		}
		o.pending = append(o.pending, p...)
	}
	return len(p), nil
}

func (o *Outbox) deliver() {
	for range o.filled {
		runtime.Gosched() // the sender may have more
		o.mu.Lock()
		bytes := o.pending
		o.pending = nil
		o.mu.Unlock()
		o.to.Write(bytes)
	}
}

// Close returns when all that came before it has been written, or has failed.
func (o *Outbox) Close() {
	o.mu.Lock()
	o.closed = true
	close(o.filled)
	o.mu.Unlock()
	o.writer.Wait()
}
