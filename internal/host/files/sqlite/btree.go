package sqlite

import (
	"encoding/binary"
	"runtime"
)

// The kinds of b-tree page. A table WITHOUT ROWID is stored as an index.
const (
	indexInterior = 2
	tableInterior = 5
	indexLeaf     = 10
	tableLeaf     = 13
)

// recoverTorn is deferred by whatever decodes pages. Any offset in a damaged image may be wrong, so
// rather than check each, the decoder lets an index run out of range, or panics with ErrTorn.
func recoverTorn(err *error) {
	if cause := recover(); cause != nil {
		if _, outOfRange := cause.(runtime.Error); !outOfRange && cause != ErrTorn {
			panic(cause)
		}
		*err = ErrTorn
	}
}

// page is one page of a b-tree.
type page struct {
	number int
	data   []byte
	header []byte // the first page's comes after the file's
}

func (im Image) page(number int) page {
	p := page{number, im.pages[number-1], im.pages[number-1]}
	if number == 1 {
		p.header = p.data[headerSize:]
	}
	return p
}

func (p page) kind() byte     { return p.header[0] }
func (p page) interior() bool { return p.kind() == indexInterior || p.kind() == tableInterior }
func (p page) cells() int     { return int(binary.BigEndian.Uint16(p.header[3:])) }

func (p page) cell(i int) []byte {
	pointers := p.header[8:]
	if p.interior() {
		pointers = p.header[12:]
	}
	return p.data[binary.BigEndian.Uint16(pointers[2*i:]):]
}

// rowPages lists the pages of a b-tree that hold rows. It reads few of the leaves, which are all equally deep.
func (im Image) rowPages(root int) (numbers []int) {
	const deepest = 64
	visited, leafDepth := 0, deepest
	var visit func(number, depth int)
	visit = func(number, depth int) {
		if visited++; visited > len(im.pages) || number < 1 || number > len(im.pages) {
			panic(ErrTorn)
		}
		if depth == leafDepth || !im.page(number).interior() {
			numbers, leafDepth = append(numbers, number), depth
			return
		}
		p := im.page(number)
		if p.kind() == indexInterior {
			numbers = append(numbers, number)
		}
		for i := range p.cells() {
			visit(int(binary.BigEndian.Uint32(p.cell(i))), depth+1)
		}
		visit(int(binary.BigEndian.Uint32(p.header[8:])), depth+1)
	}
	if root > 0 && len(im.pages) > 0 {
		visit(root, 0)
	}
	return numbers
}

// rowPage is a page that rowPages has listed.
func (im Image) rowPage(number int) page {
	p := im.page(number)
	if kind := p.kind(); kind != tableLeaf && kind != indexLeaf && kind != indexInterior {
		panic(ErrTorn)
	}
	return p
}

// cell is one row. The part of its record that does not fit the page is on a chain of others.
type cell struct {
	rowid    int64
	size     int
	local    []byte
	overflow int
}

// usable is the size of a page without the bytes that are reserved at its end.
func (im Image) usable() int { return len(im.pages[0]) - int(im.pages[0][20]) }

// cell reads a page's i-th row. The formulas for what stays on the page are those of the file format.
func (im Image) cell(p page, i int) (c cell) {
	data, usable := p.cell(i), im.usable()
	if p.interior() {
		data = data[4:]
	}
	size, data := varint(data)
	if size < 0 || size > int64(len(im.pages)*usable) {
		panic(ErrTorn)
	}
	most := (usable-12)*64/255 - 23
	if p.kind() == tableLeaf {
		c.rowid, data = varint(data)
		most = usable - 35
	}
	if c.size = int(size); c.size <= most {
		c.local = data[:c.size]
		return c
	}
	least := (usable-12)*32/255 - 23
	local := least + (c.size-least)%(usable-4)
	if local > most {
		local = least
	}
	c.local, c.overflow = data[:local], int(binary.BigEndian.Uint32(data[local:]))
	return c
}

// overflow calls visit with each further page of a cell, and its part of the record.
func (im Image) overflow(c cell, visit func(number int, part []byte)) {
	for next, left := c.overflow, c.size-len(c.local); left > 0; {
		data := im.pages[next-1]
		part := data[4:im.usable()]
		part = part[:min(left, len(part))]
		visit(next, part)
		next, left = int(binary.BigEndian.Uint32(data)), left-len(part)
	}
}

func (im Image) record(c cell) []byte {
	record := c.local[:len(c.local):len(c.local)]
	im.overflow(c, func(_ int, part []byte) { record = append(record, part...) })
	return record
}

// varint reads SQLite's big-endian form, which is not that of encoding/binary.
func varint(data []byte) (value int64, rest []byte) {
	for i := range 8 {
		if value = value<<7 | int64(data[i]&0x7f); data[i] < 0x80 {
			return value, data[i+1:]
		}
	}
	return value<<8 | int64(data[8]), data[9:]
}
