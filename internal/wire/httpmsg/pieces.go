package httpmsg

import (
	"io"
	"net"
	"slices"
	"strings"
)

// Pieces gathers bytes without moving them, so that they take no more memory than their length.
type Pieces struct {
	full [][]byte
	last []byte
	size int
}

// room is where the next bytes go, after which filled counts them.
func (p *Pieces) room() []byte {
	const smallest, largest = 512, 1 << 20
	if len(p.last) == cap(p.last) {
		if p.last != nil {
			p.full = append(p.full, p.last)
		}
		p.last = make([]byte, 0, min(max(p.size, smallest), largest))
	}
	return p.last[len(p.last):cap(p.last)]
}

func (p *Pieces) filled(n int) { p.last, p.size = p.last[:len(p.last)+n], p.size+n }

// Add appends a copy of data.
func (p *Pieces) Add(data []byte) {
	for len(data) > 0 {
		n := copy(p.room(), data)
		p.filled(n)
		data = data[n:]
	}
}

// Len is the number of bytes.
func (p *Pieces) Len() int { return p.size }

// Reader reads the bytes that are there now.
func (p *Pieces) Reader() io.Reader { return new(net.Buffers(append(slices.Clone(p.full), p.last))) }

func (p *Pieces) String() string {
	var all strings.Builder
	all.Grow(p.size)
	for _, piece := range p.full {
		all.Write(piece)
	}
	all.Write(p.last)
	return all.String()
}
