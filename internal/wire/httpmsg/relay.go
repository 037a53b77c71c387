package httpmsg

import (
	"bufio"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"provenflow/internal/wire"
)

// Relay records a connection through DelayedTees, for decoders that must agree on
// which side spoke, or left, first.
type Relay struct {
	*wire.Recording
	abandoned atomic.Bool
}

// Run forwards both ways until the connection ends, with a decoder for each as in wire.Recording.Relay.
func (r *Relay) Run(fromApp, fromServer func(*bufio.Reader) error) {
	var sides sync.WaitGroup
	sides.Go(func() { r.forward(r.App, r.Server, fromApp) })
	r.forward(r.Server, r.App, fromServer)
	sides.Wait()
}

func (r *Relay) forward(from, to *wire.Stream, decode func(*bufio.Reader) error) {
	tee := &DelayedTee{From: from, To: to}
	in := bufio.NewReaderSize(untilAbandoned{tee, &r.abandoned}, 16<<10)
	rest := io.Discard
	if err := wire.Guard(func() error { return decode(in) }); err != nil && !Interrupted(err) {
		r.Lost(err.Error())
		if from == r.App { // a pooled connection goes on to serve other tests
			rest = wire.Watcher(func([]byte) { r.Lost(err.Error()) })
		}
	}
	from.SetReadDeadline(time.Time{}) // undoes Abandon
	if _, err := io.Copy(rest, tee); err != nil || tee.Flush() != nil {
		from.Close()
		to.Close()
	}
	to.CloseWrite()
}

// Abandon stops the server's decoder, because the app has left and will not see
// what comes from now on. The bytes still flow.
func (r *Relay) Abandon() {
	r.abandoned.Store(true)
	r.Server.SetReadDeadline(time.Now())
}

// untilAbandoned is needed beside the deadline, which does not stop a read whose bytes come as it wakes.
type untilAbandoned struct {
	from      io.Reader
	abandoned *atomic.Bool
}

func (r untilAbandoned) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if r.abandoned.Load() {
		return 0, errUndelivered
	}
	return n, err
}

// AppLeft reports whether it was the app that ended the server's decoder.
func AppLeft(err error) bool { return errors.Is(err, errUndelivered) }
