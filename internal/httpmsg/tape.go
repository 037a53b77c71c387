package httpmsg

import (
	"fmt"
	"io"
)

// Tape forwards the bytes that are read through it, but only once more are
// wanted. So a decoder has dealt with a message before the peer can react to it.
type Tape struct {
	From io.Reader
	To   io.Writer // while nil, everything is held
	Held []byte
}

// errUndelivered says that the side that a tape writes to is gone.
var errUndelivered = fmt.Errorf("the peer is gone: %w", io.ErrClosedPipe)

func (t *Tape) Read(p []byte) (int, error) {
	if err := t.Flush(); err != nil {
		return 0, err
	}
	n, err := t.From.Read(p)
	t.Held = append(t.Held, p[:n]...)
	return n, err
}

// Flush forwards what is held.
func (t *Tape) Flush() error {
	if t.To == nil || len(t.Held) == 0 {
		return nil
	}
	_, err := t.To.Write(t.Held)
	if t.Held = t.Held[:0]; err != nil {
		return errUndelivered
	}
	return nil
}

// Keep forgets all that is held but the last n bytes.
func (t *Tape) Keep(n int) { t.Held = append([]byte(nil), t.Held[max(0, len(t.Held)-n):]...) }

// Watcher is a writer that never fails.
type Watcher func(written []byte)

func (w Watcher) Write(p []byte) (int, error) {
	w(p)
	return len(p), nil
}
