package wire

import (
	"bufio"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// Stream is one side of a connection, read through a buffer so that bytes can
// be looked at before it is known who decodes them.
type Stream struct {
	net.Conn
	In      *bufio.Reader
	arrived atomic.Int64
}

// NewStream buffers conn.
func NewStream(conn net.Conn) *Stream {
	s := &Stream{Conn: conn}
	s.In = bufio.NewReaderSize(readerFunc(func(p []byte) (int, error) {
		n, err := conn.Read(p)
		if n > 0 {
			s.arrived.Store(time.Now().UnixNano())
		}
		return n, err
	}), 16<<10)
	return s
}

func (s *Stream) Read(p []byte) (int, error) { return s.In.Read(p) }

// Arrived is when the latest bytes came in. Taken on reading a request, it is
// the call's time, which decides the test that owns it.
func (s *Stream) Arrived() time.Time { return time.Unix(0, s.arrived.Load()) }

// CloseWrite tells the peer that nothing more will be sent.
func (s *Stream) CloseWrite() error {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return s.Conn.Close()
}

// Ended reports whether err only says that a connection is over.
func Ended(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, net.ErrClosed) || errors.Is(err, io.ErrClosedPipe) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
