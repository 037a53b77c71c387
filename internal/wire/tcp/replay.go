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
	// eagerSize is the size up to which each read is tried as a request's end. Beyond it only
	// a pause is, so that hashing takes time in step with the size.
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
		if reply, rest, ok := offer(r, d, pending); ok {
			return reply, rest, nil
		}
		if !arrives(r.App, requestTimeout) {
			if reply, rest, ok := offerStart(r, d, pending); ok {
				return reply, rest, nil
			}
			r.Answer(d.asked(pending))
			return reply, nil, io.EOF // hanging up is the one error that every protocol understands
		}
	}
	return reply, nil, errTooLong
}

func arrives(app *wire.Stream, within time.Duration) bool {
	more, _ := app.Await(within)
	return len(more) > 0
}

// offer tries all the bytes, and then their first lines: requests that were
// recorded apart may come together.
func offer(r *wire.Replaying, d *digests, pending []byte) (reply tree.Node, rest []byte, ok bool) {
	if reply, ok := try(r, d, pending); ok {
		return reply, nil, true
	}
	lines, end := pending[:min(len(pending), eagerSize)], 0
	for range maxLines {
		length := bytes.IndexByte(lines[end:], '\n') + 1
		end += length
		if length == 0 || end == len(pending) {
			break
		}
		if reply, ok := try(r, d, pending[:end]); ok {
			return reply, pending[end:], true
		}
	}
	return reply, pending, false
}

// offerStart tries the first bytes, as many as the longest recorded requests have. A pause
// of the app's, as on a busy machine, may have split one request in the recording.
func offerStart(r *wire.Replaying, d *digests, pending []byte) (reply tree.Node, rest []byte, ok bool) {
	lengths := slices.Sorted(maps.Keys(d.methods))
	shorter, _ := slices.BinarySearch(lengths, len(pending))
	for _, length := range slices.Backward(lengths[max(0, shorter-maxLines):shorter]) {
		if reply, ok := try(r, d, pending[:max(0, length)]); ok && length > 0 {
			return reply, pending[length:], true
		}
	}
	return reply, pending, false
}

func try(r *wire.Replaying, d *digests, sent []byte) (reply tree.Node, ok bool) {
	if request, ok := d.find(sent); ok {
		return r.Offer(request)
	}
	return reply, false
}
