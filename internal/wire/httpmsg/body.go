package httpmsg

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"os"

	"provenflow/internal/wire"
)

// ErrTooLarge says that a body passed wire.MaxMessage.
var ErrTooLarge = fmt.Errorf("an HTTP body is over %d MB", wire.MaxMessage>>20)

// Body reads the body of an HTTP/1 message. One cut short ends in io.ErrUnexpectedEOF.
type Body struct {
	Trailer http.Header // once it was read to its end

	in     *bufio.Reader
	chunks io.Reader
	left   int64 // negative if unknown
}

// Body returns the body that follows the head.
func (h Head) Body(in *bufio.Reader) *Body {
	b := &Body{in: in, left: h.Length}
	if h.Chunked {
		b.chunks = httputil.NewChunkedReader(in)
	}
	return b
}

func (b *Body) Read(p []byte) (n int, err error) {
	switch {
	case b.left == 0:
		return 0, io.EOF
	case b.left > 0:
		n, err = b.in.Read(p[:min(int64(len(p)), b.left)])
		b.left -= int64(n)
		return n, unexpected(err)
	case b.chunks == nil:
		return b.in.Read(p)
	}
	if n, err = b.chunks.Read(p); err != io.EOF {
		return n, err
	}
	lines := lineReader{in: b.in}
	trailer, _, err := lines.header()
	if b.left = 0; len(trailer) > 0 {
		b.Trailer = trailer
	}
	return n, err
}

// ReadAll reads a body up to wire.MaxMessage. With an error, it returns what came before it.
func ReadAll(r io.Reader) (string, error) {
	if body, ok := r.(*Body); ok {
		return ReadSized(r, body.left)
	}
	return ReadSized(r, -1)
}

// ReadSized is ReadAll for a body that states its length, unless that is negative.
func ReadSized(r io.Reader, length int64) (string, error) {
	if length > wire.MaxMessage {
		return "", ErrTooLarge
	}
	var all Pieces
	for {
		n, err := r.Read(all.room())
		switch all.filled(n); {
		case all.Len() > wire.MaxMessage:
			return "", ErrTooLarge
		case err == io.EOF:
			return all.String(), nil
		case err != nil:
			return all.String(), err
		}
	}
}

// AppendChunk appends data as one chunk, unless it is empty, which would end the body.
func AppendChunk(b []byte, data string) []byte {
	if data == "" {
		return b
	}
	return fmt.Appendf(b, "%x\r\n%s\r\n", len(data), data)
}

// LastChunk comes between a body's chunks and its trailer.
const LastChunk = "0\r\n"

// Interrupted reports whether err comes from the connection, not from what was sent on it.
func Interrupted(err error) bool {
	return wire.Ended(err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, os.ErrDeadlineExceeded)
}
