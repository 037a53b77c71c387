package mysql

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"provenflow/internal/wire"
)

// maxChunk is the most that one frame holds. A full frame is continued by the next.
const maxChunk = 1<<24 - 1

// The first byte of a server's packet.
const (
	okHeader   = 0x00
	moreHeader = 0x01
	fileHeader = 0xfb
	eofHeader  = 0xfe
	errHeader  = 0xff
	nullValue  = 0xfb
)

var (
	errMalformed = errors.New("a malformed MySQL packet")
	errTooLarge  = fmt.Errorf("a MySQL message is larger than %d MiB", wire.MaxMessage>>20)
)

// readPacket joins a packet's frames, and returns the last one's sequence number.
func readPacket(in io.Reader) (packet []byte, sequence byte, err error) {
	for size := maxChunk; size == maxChunk; {
		var header [4]byte
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return nil, 0, err
		}
		size, sequence = int(binary.LittleEndian.Uint32(header[:])&maxChunk), header[3]
		if len(packet)+size > wire.MaxMessage {
			return nil, 0, errTooLarge
		}
		if packet, err = wire.AppendNext(packet, in, size); err != nil {
			return nil, 0, err
		}
	}
	return packet, sequence, nil
}

// sender frames packets. Its writer keeps the first error for Flush.
type sender struct {
	*bufio.Writer
	sequence byte
}

func (s *sender) send(p packet) {
	for size := maxChunk; size == maxChunk; p = p[size:] {
		size = min(len(p), maxChunk)
		s.Write(append(packet{}.uint(uint64(size), 3), s.sequence))
		s.Write(p[:size])
		s.sequence++
	}
}

// fields reads a packet from the front. Past its end all is empty, and err says so.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) take(n uint64) []byte {
	if n > uint64(len(f.rest)) {
		f.rest, f.err = nil, errMalformed
		return nil
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) more() bool { return len(f.rest) > 0 }

// skip passes over the next byte if it is b.
func (f *fields) skip(b byte) bool { return f.more() && f.rest[0] == b && f.take(1) != nil }

func (f *fields) uint(size uint64) uint64 {
	var padded [8]byte
	copy(padded[:], f.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

// length reads a length-encoded integer.
func (f *fields) length() uint64 {
	switch first := f.uint(1); first {
	case 0xfc:
		return f.uint(2)
	case 0xfd:
		return f.uint(3)
	case 0xfe:
		return f.uint(8)
	default:
		return first
	}
}

// counted reads a length-encoded string.
func (f *fields) counted() string { return string(f.take(f.length())) }

// terminated reads up to a NUL or the end.
func (f *fields) terminated() string {
	before, after, _ := bytes.Cut(f.rest, []byte{0})
	f.rest = after
	return string(before)
}

// packet builds what fields reads.
type packet []byte

func (p packet) uint(n uint64, size int) packet {
	return binary.LittleEndian.AppendUint64(p, n)[:len(p)+size]
}

func (p packet) length(n uint64) packet {
	switch {
	case n < 0xfb:
		return p.uint(n, 1)
	case n < 1<<16:
		return append(p, 0xfc).uint(n, 2)
	case n < 1<<24:
		return append(p, 0xfd).uint(n, 3)
	}
	return append(p, 0xfe).uint(n, 8)
}

func (p packet) counted(s string) packet { return append(p.length(uint64(len(s))), s...) }

func (p packet) terminated(s string) packet { return append(append(p, s...), 0) }
