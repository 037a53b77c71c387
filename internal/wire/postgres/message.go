package postgres

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"provenflow/internal/wire"
)

// Codes that stand in place of a version in a connection's first message.
const (
	cancelRequest = 80877102
	sslRequest    = 80877103
	gssRequest    = 80877104
)

// maxOpening is the server's own limit on a start-up message.
const maxOpening = 10000

var (
	errMalformed   = errors.New("a PostgreSQL message is malformed")
	errTooLarge    = fmt.Errorf("a PostgreSQL result or COPY is over the limit of %d bytes", wire.MaxMessage)
	errUnsupported = errors.New("the app uses a part of PostgreSQL's protocol that cannot be recorded: replication, or COPY FROM among other statements")
)

// message is one framed message, which owns its bytes.
type message struct {
	kind byte
	body []byte
	at   time.Time // when it arrived, while recording
}

func readMessage(in *bufio.Reader) (message, error) {
	kind, err := in.ReadByte()
	if err != nil {
		return message{}, err
	}
	body, err := readSized(in, wire.MaxMessage)
	return message{kind: kind, body: body}, err
}

// readSized reads a length that counts itself, then the rest.
func readSized(in *bufio.Reader, limit int) ([]byte, error) {
	header, err := in.Peek(4)
	if err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(header)) - 4
	if size < 0 {
		return nil, errMalformed
	}
	if size > limit {
		return nil, fmt.Errorf("a PostgreSQL message is over the limit of %d bytes", limit)
	}
	in.Discard(4)
	return wire.AppendNext(nil, in, size)
}

func appendSized(b, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(body)+4)), body...)
}

func (m message) bytes() []byte { return appendSized([]byte{m.kind}, m.body) }

// decode fills into. The library's errors may quote traffic, so they are dropped.
func (m message) decode(into pgproto3.Message) error {
	if into.Decode(m.body) != nil {
		return errMalformed
	}
	return nil
}

// text returns the body's first string.
func (m message) text() string {
	text, _, _ := strings.Cut(string(m.body), "\x00")
	return text
}

// appendText appends a string and its terminator, which it therefore cannot contain.
func appendText(b []byte, text string) []byte {
	return append(append(b, strings.ReplaceAll(text, "\x00", "")...), 0)
}

// cutValue splits off a value that follows its length. NULL is nil.
func cutValue(b []byte) (value, rest []byte, ok bool) {
	if len(b) < 4 {
		return nil, nil, false
	}
	size := int(int32(binary.BigEndian.Uint32(b)))
	if size == -1 {
		return nil, b[4:], true
	}
	if size < 0 || size > len(b)-4 {
		return nil, nil, false
	}
	return b[4 : 4+size], b[4+size:], true
}

// appendValue appends what fill appends, after its length.
func appendValue(b []byte, fill func([]byte) ([]byte, bool)) ([]byte, bool) {
	start := len(b) + 4
	b, ok := fill(append(b, 0, 0, 0, 0))
	if ok {
		binary.BigEndian.PutUint32(b[start-4:], uint32(len(b)-start))
	}
	return b, ok
}

func appendNull(b []byte) []byte { return append(b, 0xff, 0xff, 0xff, 0xff) }

// formats are a Bind's format codes: none, one for all values, or one for each.
type formats []int16

func (f formats) binary(i int) bool {
	if len(f) == 1 {
		i = 0
	}
	return i < len(f) && f[i] == pgproto3.BinaryFormat
}

// textPair returns the two strings that start at an offset.
func (m message) textPair(offset int) (string, string) {
	first, rest, _ := strings.Cut(string(m.body[offset:]), "\x00")
	second, _, _ := strings.Cut(rest, "\x00")
	return first, second
}
