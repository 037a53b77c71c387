package tcp

import (
	"bufio"
	"io"
	"sync"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

const (
	// requestGap is the pause after which a request that got no reply is over.
	requestGap = 50 * time.Millisecond
	// closeGap tells a close that ends a reply from one that ends an idle connection.
	closeGap = 500 * time.Millisecond
)

type recorder struct {
	*wire.Recording
	digests        *digests
	mu             sync.Mutex
	began, latest  time.Time
	sent, received []byte
	appEnded       bool
	closed         bool // by the server, as part of the reply
	tooLong        bool
}

func record(r *wire.Recording) error {
	rec := &recorder{Recording: r, digests: digestsOf(r.Shared, r.Destination, nil)}
	// Bytes are noted before they move on, or a reply could overtake its request.
	r.App = watch(r.App, rec.fromApp)
	r.Server = watch(r.Server, rec.fromServer)
	drain := func(in *bufio.Reader) error {
		_, err := in.WriteTo(io.Discard)
		return err
	}
	r.Relay(drain, drain)
	rec.finish()
	return nil
}

// watch calls see with each read from a stream, and with no bytes at its end.
func watch(s *wire.Stream, see func([]byte)) *wire.Stream {
	return &wire.Stream{Conn: s.Conn, In: bufio.NewReader(watched{s, see})}
}

type watched struct {
	io.Reader
	see func([]byte)
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.see(p[:n])
	return n, err
}

func (r *recorder) fromApp(data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(data) == 0 {
		r.appEnded = true
		return
	}
	if len(r.sent) == 0 || len(r.received) > 0 || time.Since(r.latest) > requestGap {
		r.finish()
		r.began = time.Now()
	}
	r.keep(&r.sent, data)
}

func (r *recorder) fromServer(data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(data) > 0 {
		r.keep(&r.received, data)
	} else if !r.appEnded && (len(r.received) == 0 || time.Since(r.latest) < closeGap) {
		r.closed = true
	}
}

func (r *recorder) keep(side *[]byte, data []byte) {
	r.latest = time.Now()
	if len(*side)+len(data) <= wire.MaxMessage {
		*side = append(*side, data...)
	} else if !r.tooLong {
		r.tooLong = true
		r.Lost(errTooLong.Error())
	}
}

func (r *recorder) finish() {
	reply := tree.Obj(tree.Str(string(r.received)).As("data"), tree.Boolean(r.closed).OmitEmpty().As("close"))
	switch {
	case r.tooLong:
	case len(r.sent) > 0:
		r.Call(r.began, r.digests.next(r.sent), reply)
	case len(r.received) > 0:
		r.Plumbing(greeting(r.App), reply)
	}
	r.sent, r.received, r.tooLong = nil, nil, false
}
