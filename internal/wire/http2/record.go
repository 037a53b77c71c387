package http2

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"sync"

	frames "golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"provenflow/internal/wire"
	"provenflow/internal/wire/httpmsg"
)

var errMalformed = errors.New("an HTTP/2 frame is malformed, too large, or a server push")

// recorder follows the streams of one connection, as their frames pass.
type recorder struct {
	*wire.Recording

	mu      sync.Mutex
	streams map[uint32]*stream
	last    uint32 // the last stream that the server will serve
	stopped error  // why one side is no longer decoded
}

func record(r *wire.Recording) error {
	rec := &recorder{Recording: r, streams: map[uint32]*stream{}, last: math.MaxUint32}
	relay := httpmsg.Relay{Recording: r}
	relay.Run(func(in *bufio.Reader) error {
		_, err := in.Discard(len(httpmsg.Preface))
		if err == nil {
			err = rec.decode(in, rec.fromApp)
		}
		return rec.stop(err, true)
	}, func(in *bufio.Reader) error {
		err := rec.decode(in, rec.fromServer)
		return rec.stop(err, httpmsg.AppLeft(err))
	})
	return nil
}

func (r *recorder) decode(in io.Reader, handle func(frames.Frame) error) error {
	framer := frames.NewFramer(nil, in)
	framer.MaxHeaderListSize = httpmsg.MaxHead
	framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	framer.ReadMetaHeaders.SetAllowedMaxDynamicTableSize(httpmsg.MaxHead)
	for {
		frame, err := framer.ReadFrame()
		if httpmsg.Interrupted(err) {
			return err
		}
		if head, ok := frame.(*frames.MetaHeadersFrame); err != nil || ok && head.Truncated || frame.Header().Type == frames.FramePushPromise {
			return errMalformed
		}
		if err := r.handleLocked(frame, handle); err != nil {
			return err
		}
	}
}

func (r *recorder) handleLocked(frame frames.Frame, handle func(frames.Frame) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return handle(frame)
}

// stop ends the streams that were open when one side ended in err.
func (r *recorder) stop(err error, appLeft bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if httpmsg.Interrupted(err) {
		for _, id := range slices.Sorted(maps.Keys(r.streams)) {
			reply := &r.streams[id].reply
			reply.Open, reply.Cut = appLeft, !appLeft
			r.finish(id)
		}
	}
	clear(r.streams)
	r.stopped = err
	return err
}

func (r *recorder) fromApp(frame frames.Frame) error {
	id := frame.Header().StreamID
	s := r.streams[id]
	switch f := frame.(type) {
	case *frames.MetaHeadersFrame:
		switch {
		case f.PseudoValue("method") == "":
			if s != nil {
				s.request.Trailer = headerOf(f)
			}
		case r.stopped != nil && !httpmsg.Interrupted(r.stopped):
			return r.stopped
		case r.stopped == nil && id <= r.last:
			s = newStream(r.Recording, r.requestOf(f))
			r.streams[id] = s
		}
		if s != nil && f.StreamEnded() {
			s.endRequest()
		}
	case *frames.DataFrame:
		if s != nil && r.checkStream(id, s.send(f.Data())) && f.StreamEnded() {
			s.endRequest()
		}
	case *frames.RSTStreamFrame:
		if s != nil {
			s.reply.Open = true
			r.finish(id)
		}
	}
	return nil
}

func (r *recorder) fromServer(frame frames.Frame) error {
	if f, ok := frame.(*frames.GoAwayFrame); ok { // the app sends the later streams again
		r.last = f.LastStreamID
		maps.DeleteFunc(r.streams, func(id uint32, _ *stream) bool { return id > r.last })
	}
	id := frame.Header().StreamID
	s := r.streams[id]
	if s == nil {
		return nil
	}
	over := false
	switch f := frame.(type) {
	case *frames.MetaHeadersFrame:
		if status, err := strconv.Atoi(f.PseudoValue("status")); err != nil {
			s.reply.Trailer = headerOf(f)
		} else if status >= http.StatusOK {
			s.reply.Status, s.reply.Header, s.spoke = status, headerOf(f), true
		}
		over = f.StreamEnded()
	case *frames.DataFrame:
		over = r.checkStream(id, s.receive(f.Data())) && f.StreamEnded()
	case *frames.RSTStreamFrame:
		if f.ErrCode == frames.ErrCodeRefusedStream { // the app sends it again
			delete(r.streams, id)
			return nil
		}
		// A gRPC server cancels when the app's own deadline passes, which may be a moment before the app does.
		s.reply.Open = f.ErrCode == frames.ErrCodeCancel && s.request.Header["Grpc-Timeout"] != nil
		s.reply.Cut, s.reply.Reset, over = !s.reply.Open, !s.reply.Open, true
	}
	if over {
		r.finish(id)
	}
	return nil
}

func (r *recorder) finish(id uint32) {
	r.checkStream(id, r.streams[id].finish())
	delete(r.streams, id)
}

// checkStream reports whether err is nil. If not, it gives up that one stream, and the others go on.
func (r *recorder) checkStream(id uint32, err error) bool {
	if err != nil {
		r.Lost(err.Error())
		delete(r.streams, id)
	}
	return err == nil
}

func (r *recorder) requestOf(f *frames.MetaHeadersFrame) httpmsg.Request {
	header := headerOf(f)
	if authority := f.PseudoValue("authority"); authority != "" {
		header.Set("Host", authority)
	}
	return httpmsg.Request{Method: f.PseudoValue("method"), Target: f.PseudoValue("path"), Header: header, Destination: r.Destination}
}

func headerOf(f *frames.MetaHeadersFrame) http.Header {
	header := http.Header{}
	for _, field := range f.RegularFields() {
		header.Add(field.Name, field.Value)
	}
	return header
}
