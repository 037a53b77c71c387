package httpmsg

import (
	"bufio"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"provenflow/internal/wire"
)

// Tape forwards the bytes that are read through it, but only once more are
// wanted. So a decoder has dealt with a message before the peer can react to it.
type Tape struct {
	From io.Reader
	To   io.Writer // while nil, everything is held
	Held []byte
}

// errUndelivered says that the side that a tape writes to is gone.
var errUndelivered = errors.New("the peer is gone")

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
		return errors.Join(errUndelivered, io.ErrClosedPipe)
	}
	return nil
}

// Keep forgets all that is held but the last n bytes.
func (t *Tape) Keep(n int) { t.Held = append([]byte(nil), t.Held[max(0, len(t.Held)-n):]...) }

// Relay is wire.Recording.Relay on tapes, for decoders that must agree on
// which side spoke, or left, first.
func Relay(r *wire.Recording, fromApp, fromServer func(*bufio.Reader) error) {
	forward := func(from, to *wire.Stream, decode func(*bufio.Reader) error) {
		tape := &Tape{From: from, To: to}
		rest := io.Discard
		if err := wire.Guard(func() error { return decode(bufio.NewReaderSize(tape, 16<<10)) }); err != nil && !Interrupted(err) {
			r.Lost(err.Error())
			if from == r.App { // a pooled connection goes on to serve other tests
				rest = Watcher(func([]byte) { r.Lost(err.Error()) })
			}
		}
		from.SetReadDeadline(time.Time{}) // undoes Abandon
		if _, err := io.Copy(rest, tape); err != nil || tape.Flush() != nil {
			from.Close()
			to.Close()
		}
		to.CloseWrite()
	}
	var sides sync.WaitGroup
	sides.Go(func() { forward(r.App, r.Server, fromApp) })
	forward(r.Server, r.App, fromServer)
	sides.Wait()
}

// Watcher is a writer that never fails.
type Watcher func(written []byte)

func (w Watcher) Write(p []byte) (int, error) {
	w(p)
	return len(p), nil
}

// Abandon interrupts the decoder of a relay's server, because the app has left
// and will not see what comes from now on. The bytes still flow.
func Abandon(r *wire.Recording) { r.Server.SetReadDeadline(time.Now()) }

// AppLeft reports whether it was the app that ended the reading of a relay's server.
func AppLeft(err error) bool {
	return errors.Is(err, errUndelivered) || errors.Is(err, os.ErrDeadlineExceeded)
}
