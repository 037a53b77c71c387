package inbound

import (
	"io"
	"strings"

	"provenflow/internal/model/protobuf"
	"provenflow/internal/wire"
	"provenflow/internal/wire/grpcmsg"
	"provenflow/internal/wire/httpmsg"
)

// A unit measures a stream, whose bytes may differ in number from run to run.
// It returns the length of the first piece, or 0 if that is not all there, and
// whether the piece counts.
type unit func(stream string) (length int, counts bool)

func event(stream string) (int, bool) {
	event, rest, whole := httpmsg.CutEvent(stream)
	if !whole {
		return 0, false
	}
	return len(stream) - len(rest), len(event.Kids) > 0
}

func line(stream string) (int, bool) { return strings.IndexByte(stream, '\n') + 1, true }

func oneByte(stream string) (int, bool) { return min(1, len(stream)), true }

func (r Response) unit() unit {
	switch {
	case httpmsg.IsEventStream(r.Header):
		return event
	case strings.Contains(r.Body, "\n"):
		return line
	}
	return oneByte
}

// measure returns the length and number of a stream's first whole pieces, up to limit of them.
func (u unit) measure(stream string, limit int) (length, count int) {
	for count < limit {
		n, counts := u(stream[length:])
		if n == 0 {
			break
		}
		if length += n; counts {
			count++
		}
	}
	return length, count
}

// leave ends a stream that its client left at the last whole piece.
func (r *Response) leave(raw string) {
	r.Open = true
	r.Body, _ = decode(r.Header, raw)
	length, _ := r.unit().measure(r.Body, len(r.Body))
	r.Body = r.Body[:length]
}

// readStart reads as many pieces of a stream as the recorded client did.
func (r *Response) readStart(body io.Reader, recorded Response) error {
	if grpcmsg.Is(r.Header) {
		return r.readMessages(body, len(grpcmsg.Split(recorded.Body)))
	}
	unit := recorded.unit()
	_, missing := unit.measure(recorded.Body, len(recorded.Body))
	if r.Open = missing == 0; r.Open {
		return nil
	}
	decoded, err := httpmsg.ContentCodings(r.Header).Reader(body)
	var stream strings.Builder
	measured, buffer := 0, make([]byte, 32<<10)
	for err == nil && !r.Open {
		var n int
		n, err = decoded.Read(buffer)
		if stream.Write(buffer[:n]); stream.Len() > wire.MaxMessage {
			return httpmsg.ErrTooLarge
		}
		length, count := unit.measure(stream.String()[measured:], missing)
		measured, missing = measured+length, missing-count
		r.Open = missing == 0
	}
	if r.Body = stream.String(); r.Open {
		r.Body = r.Body[:measured]
	} else if err != io.EOF {
		return err
	}
	return nil
}

func (r *Response) readMessages(body io.Reader, count int) error {
	var texts []string
	for len(texts) < count {
		message, err := grpcmsg.Read(body, r.Header)
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		texts = append(texts, protobuf.Text(message))
	}
	r.Body, r.Open = grpcmsg.Join(texts), len(texts) == count
	return nil
}
