package httpmsg

import (
	"bytes"
	"fmt"
	"io"
)

// DelayedTee is like io.TeeReader, but writes the bytes of one Read only at the start of
// the next. So a decoder has dealt with a message before the peer can react to it.
type DelayedTee struct {
	From io.Reader
	To   io.Writer // while nil, everything is held
	Held []byte    // of a long body, only the end

	earlier Pieces
}

// errUndelivered says that the side that a tee writes to is gone.
var errUndelivered = fmt.Errorf("the peer is gone: %w", io.ErrClosedPipe)

func (t *DelayedTee) Read(p []byte) (int, error) {
	if err := t.Flush(); err != nil {
		return 0, err
	}
	const long, end = 8 << 20, 64 << 10
	if cut := len(t.Held) - end; cut > long { // a slice that grew on would take several times its length
		t.earlier.Add(t.Held[:cut])
		t.Held = append(t.Held[:0], t.Held[cut:]...)
	}
	n, err := t.From.Read(p)
	t.Held = append(t.Held, p[:n]...)
	return n, err
}

// Flush forwards what is held.
func (t *DelayedTee) Flush() error {
	if t.To == nil || len(t.Held) == 0 {
		return nil
	}
	var err error
	if t.earlier.Len() > 0 {
		_, err = io.Copy(t.To, t.All())
	} else {
		_, err = t.To.Write(t.Held)
	}
	if t.Held, t.earlier = t.Held[:0], (Pieces{}); err != nil {
		return errUndelivered
	}
	return nil
}

// Keep forgets all that is held but the last n bytes.
func (t *DelayedTee) Keep(n int) {
	t.Held, t.earlier = append([]byte(nil), t.Held[max(0, len(t.Held)-n):]...), Pieces{}
}

// All reads all that is held.
func (t *DelayedTee) All() io.Reader {
	return io.MultiReader(t.earlier.Reader(), bytes.NewReader(t.Held))
}
