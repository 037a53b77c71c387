package tcp

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

const (
	// requestTimeout is how long the rest of a request may take to come.
	requestTimeout = 300 * time.Millisecond
	// maxLines bounds the search for a request's end among bytes that came together.
	maxLines = 64
	// eagerSize is the size up to which each read is tried as a request's end. Above it, a match is
	// tried only when the app pauses, so that hashing takes time in step with the size.
	eagerSize = 64 << 10
)

func replay(r *wire.Replaying) error {
	out := wire.NewOutbox(r.App)
	defer out.Close()
	reply, _ := r.Plumbing(greeting(r.App))
	d := digestsOf(r.Shared, r.Destination, r.Requests)
	var pending []byte
	for {
		out.Write([]byte(reply.Get("data").Text))
		if reply.Get("close").True() {
			return nil
		}
		var err error
		if reply, pending, err = answerNext(r, d, pending); err != nil {
			return err
		}
	}
}

// answerNext reads until the bytes so far begin with a recorded request.
func answerNext(r *wire.Replaying, d *digests, pending []byte) (reply tree.Node, rest []byte, err error) {
	if len(pending) == 0 {
		if _, err := r.App.In.Peek(1); err != nil {
			return reply, nil, err
		}
	}
	for len(pending) <= wire.MaxMessage {
		more, _ := r.App.In.Peek(r.App.In.Buffered())
		pending = append(pending, more...)
		r.App.In.Discard(len(more))
		if len(pending) > eagerSize && arrives(r.App, time.Millisecond) {
			continue
		}
		if reply, rest, ok := offer(r, d, pending, likelyEnds(pending)); ok {
			return reply, rest, nil
		}
		if !arrives(r.App, requestTimeout) {
			if reply, rest, ok := offer(r, d, pending, d.shorterThan(len(pending))); ok {
				return reply, rest, nil
			}
			if reply, ok := r.Answer(d.asked(pending)); ok {
				return reply, nil, nil
			}
			return reply, nil, io.EOF // hanging up is the one error that every protocol understands
		}
	}
	return reply, nil, errTooLong
}

func arrives(app *wire.Stream, within time.Duration) bool {
	more, _ := app.Await(within)
	return len(more) > 0
}

// offer answers the bytes up to the first of these ends at which they are a recorded request.
func offer(r *wire.Replaying, d *digests, pending []byte, ends []int) (reply tree.Node, rest []byte, ok bool) {
	for _, end := range ends {
		if request, known := d.find(pending[:end]); known {
			if reply, ok := r.Offer(request); ok {
				return reply, pending[end:], true
			}
		}
	}
	return reply, pending, false
}

// likelyEnds lists the end of all the bytes, and then those of their first lines:
// requests that were recorded apart may come together.
func likelyEnds(pending []byte) []int {
	ends, end := []int{len(pending)}, 0
	for line := range bytes.Lines(pending[:min(len(pending), eagerSize)]) {
		if end += len(line); len(ends) > maxLines || end == len(pending) || line[len(line)-1] != '\n' {
			break
		}
		ends = append(ends, end)
	}
	return ends
}

// shorterThan lists the lengths of the longest recorded requests below a size, longest first.
// A pause of the app's, as on a busy machine, may have split one request in the recording.
func (d *digests) shorterThan(size int) []int {
	lengths := slices.DeleteFunc(slices.Sorted(maps.Keys(d.methods)), func(length int) bool { return length <= 0 || length >= size })
	slices.Reverse(lengths)
	return lengths[:min(len(lengths), maxLines)]
}
