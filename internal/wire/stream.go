package wire

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"provenflow/internal/model/tree"
)

// Stream is one side of a connection, read through a buffer so that bytes can
// be looked at before it is known who decodes them.
type Stream struct {
	net.Conn
	In      *bufio.Reader
	arrived atomic.Int64
	number  int
	login   atomic.Pointer[[2]string]
}

var streams atomic.Int64

// NewStream buffers conn.
func NewStream(conn net.Conn) *Stream {
	s := &Stream{Conn: conn, number: int(streams.Add(1))}
	if secure, ok := conn.(*tls.Conn); ok {
		if outer, ok := secure.NetConn().(*Stream); ok {
			s.number = outer.number
		}
	}
	stamp := Watcher(func([]byte) { s.arrived.Store(time.Now().UnixNano()) })
	s.In = bufio.NewReaderSize(io.TeeReader(conn, stamp), 16<<10)
	return s
}

// Number is the call.Call.Connection of the app's calls in a replay.
func (s *Stream) Number() int { return s.number }

func (s *Stream) Read(p []byte) (int, error) { return s.In.Read(p) }

// Arrived is when the latest bytes came in. Taken on reading a request, it is
// the call's time, which decides the test that owns it.
func (s *Stream) Arrived() time.Time { return time.Unix(0, s.arrived.Load()) }

// Secure reports whether the stream runs inside TLS.
func (s *Stream) Secure() bool {
	_, ok := s.Conn.(*tls.Conn)
	return ok
}

// LoggedIn notes, on the app's side, as whom it makes its calls from now on. Either name may be empty.
func (s *Stream) LoggedIn(user, database string) { s.login.Store(&[2]string{user, database}) }

// client is the call.Call.Client of the app's calls.
func (s *Stream) client() tree.Node {
	login := s.login.Load()
	if login == nil {
		login = new([2]string)
	}
	return tree.Obj(tree.Str(login[0]).OmitEmpty().As("user"), tree.Str(login[1]).OmitEmpty().As("database"), tree.Boolean(s.Secure()).As("tls"))
}

// Await waits until more than the buffered bytes have come, or for so long, and
// returns all that is buffered. The bytes are valid until the next read.
func (s *Stream) Await(timeout time.Duration) (buffered []byte, err error) {
	s.SetReadDeadline(time.Now().Add(timeout))
	defer s.SetReadDeadline(time.Time{})
	_, err = s.In.Peek(s.In.Buffered() + 1)
	buffered, _ = s.In.Peek(s.In.Buffered())
	return buffered, err
}

// CloseWrite tells the peer that nothing more will be sent.
func (s *Stream) CloseWrite() error { return CloseWrite(s.Conn) }

// CloseWrite closes the sending half of conn, or all of it if it has no halves.
func CloseWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// Ended reports whether err only says that a connection is over.
func Ended(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, net.ErrClosed) || errors.Is(err, io.ErrClosedPipe) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
