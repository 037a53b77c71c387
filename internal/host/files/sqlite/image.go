// Package sqlite tells which rows of an SQLite database changed, and rewrites the values in one.
//
// Changes are read from the file format (https://sqlite.org/fileformat2.html) and not through
// SQLite, which would take locks on the app's live database and scan every row after each request.
// An Image holds the pages, and Changes decodes those that differ between two. SQLite itself is used
// on private copies only: to parse a table's declaration (Layouts), and to Rewrite a stored database.
package sqlite

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

const (
	journalMagic = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"
	headerSize   = 100
	walHeader    = 32
	frameHeader  = 24
)

// Magic is how a database starts.
const Magic = "SQLite format 3\x00"

// ErrTorn says that a database is being written, or is damaged.
var ErrTorn = errors.New("the SQLite database is damaged, or was being written")

// Sidecars are the endings of the files that SQLite keeps beside a database.
var Sidecars = []string{"-wal", "-shm", "-journal"}

// DatabaseOf returns the database of which name would be a sidecar.
func DatabaseOf(name string) (database string, ok bool) {
	for _, ending := range Sidecars {
		if database, ok := strings.CutSuffix(name, ending); ok {
			return database, true
		}
	}
	return "", false
}

// Is reports whether content starts like a database.
func Is(content []byte) bool { return bytes.HasPrefix(content, []byte(Magic)) }

// Image is the committed content of a database at one moment. The zero Image is an empty database.
// An image never changes, and shares the pages that it has in common with the one before it.
type Image struct {
	pages [][]byte
	log   logPosition
}

// logPosition is the end of the last commit that was read from the write-ahead log.
type logPosition struct {
	header   [walHeader]byte
	offset   int64
	checksum [2]uint32
}

// Bytes is the database as one file, which needs no sidecar.
func (im Image) Bytes() []byte { return bytes.Join(im.pages, nil) }

// Read reads a database's main file. Pages that are as in before take no new memory.
func Read(main io.Reader, before Image) (Image, error) {
	in := bufio.NewReaderSize(main, 64<<10)
	header, err := in.Peek(headerSize)
	if len(header) == 0 && err == io.EOF {
		return Image{}, nil
	} else if err != nil || !Is(header) {
		return Image{}, ErrTorn
	}
	size := int(binary.BigEndian.Uint16(header[16:]))
	if size == 1 { // stands for a size that does not fit the field
		size = 1 << 16
	}
	if size < 512 || size&(size-1) != 0 {
		return Image{}, ErrTorn
	}
	im := Image{pages: make([][]byte, 0, len(before.pages))}
	for ; ; in.Discard(size) {
		page, err := in.Peek(size)
		if err == io.EOF {
			return im, nil
		} else if err != nil {
			return Image{}, err
		}
		if n := len(im.pages); n < len(before.pages) && bytes.Equal(page, before.pages[n]) {
			im.pages = append(im.pages, before.pages[n])
		} else {
			im.pages = append(im.pages, bytes.Clone(page))
		}
	}
}

// Lags reports whether a main file may have a commit that the image lacks. It goes by the change
// counter in the header, which a database with a write-ahead log does not keep up.
func (im Image) Lags(main io.ReaderAt) bool {
	const counter, withLog = 24, 2
	header := make([]byte, counter+4)
	n, _ := main.ReadAt(header, 0)
	return n < len(header) || len(im.pages) == 0 || header[18] == withLog || !bytes.Equal(header[counter:], im.pages[0][counter:len(header)])
}

// WithLog adds the commits in a write-ahead log that the image does not have yet.
func (im Image) WithLog(wal io.ReaderAt) Image {
	var header [walHeader]byte
	if n, _ := wal.ReadAt(header[:], 0); n < walHeader || len(im.pages) == 0 {
		return im
	}
	var order binary.ByteOrder = binary.LittleEndian
	if header[3]&1 == 1 {
		order = binary.BigEndian
	}
	size := len(im.pages[0])
	if header != im.log.header { // the log has started over
		sum := checksum([2]uint32{}, order, header[:24])
		if sum != storedChecksum(header[24:]) || int(binary.BigEndian.Uint32(header[8:])) != size {
			return im
		}
		im.log = logPosition{header, walHeader, sum}
	}
	im.pages = slices.Clone(im.pages)
	uncommitted := map[int][]byte{}
	for at := im.log; ; {
		frame := make([]byte, frameHeader+size)
		if n, _ := wal.ReadAt(frame, at.offset); n < len(frame) || !bytes.Equal(frame[8:16], header[16:24]) {
			return im
		}
		at.offset += int64(len(frame))
		if at.checksum = checksum(checksum(at.checksum, order, frame[:8]), order, frame[frameHeader:]); at.checksum != storedChecksum(frame[16:]) {
			return im
		}
		uncommitted[int(binary.BigEndian.Uint32(frame))] = frame[frameHeader:]
		// A commit's last frame has the size of the database, in pages.
		if count := int(binary.BigEndian.Uint32(frame[4:])); count > maxPages {
			return im
		} else if count > 0 {
			im.commit(uncommitted, count)
			im.log = at
			clear(uncommitted)
		}
	}
}

// maxPages is far above what a database that is read into memory can have.
const maxPages = 1 << 22

func (im *Image) commit(pages map[int][]byte, count int) {
	for blank := make([]byte, len(im.pages[0])); len(im.pages) < count; {
		im.pages = append(im.pages, blank)
	}
	im.pages = im.pages[:count]
	for number, page := range pages {
		if number >= 1 && number <= count {
			im.pages[number-1] = page
		}
	}
}

func checksum(sum [2]uint32, order binary.ByteOrder, data []byte) [2]uint32 {
	for ; len(data) >= 8; data = data[8:] {
		sum[0] += order.Uint32(data) + sum[1]
		sum[1] += order.Uint32(data[4:]) + sum[0]
	}
	return sum
}

func storedChecksum(data []byte) [2]uint32 {
	return [2]uint32{binary.BigEndian.Uint32(data), binary.BigEndian.Uint32(data[4:])}
}

// MidCommit reports whether a rollback journal says that the main file may be half written.
func MidCommit(journal string) bool {
	file, err := os.Open(journal)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	start := make([]byte, len(journalMagic))
	_, _ = io.ReadFull(file, start) // a short journal holds no transaction
	return string(start) == journalMagic
}
