package wire

import (
	"bufio"
	"io"
	"slices"
	"strings"
)

// AppendNext appends the next size bytes of in to b, or fails with io.EOF if there are fewer.
// Memory grows with the bytes that come, not with the size that a peer claims.
func AppendNext(b []byte, in io.Reader, size int) ([]byte, error) {
	for end := len(b) + size; len(b) < end; {
		have, more := len(b), min(end-len(b), max(len(b), 64<<10))
		b = slices.Grow(b, more)[:have+more]
		if _, err := io.ReadFull(in, b[have:]); err == io.ErrUnexpectedEOF {
			return nil, io.EOF
		} else if err != nil {
			return nil, err
		}
	}
	return b, nil
}

// ReadLine is in.ReadString('\n'), but fails with tooLong as soon as the line is longer than limit.
func ReadLine(in *bufio.Reader, limit int, tooLong error) (string, error) {
	var line strings.Builder
	for {
		part, err := in.ReadSlice('\n')
		if line.Len()+len(part) > limit {
			return "", tooLong
		}
		line.Write(part)
		if err != bufio.ErrBufferFull {
			return line.String(), err
		}
	}
}

// Watcher is a writer that never fails. With io.TeeReader it sees each read before the reader does.
type Watcher func(written []byte)

func (w Watcher) Write(p []byte) (int, error) {
	w(p)
	return len(p), nil
}
