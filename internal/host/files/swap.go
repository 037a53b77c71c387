package files

import (
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"provenflow/internal/host/files/sqlite"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// A stored file is what the app will be handed, so it is searched and masked as a dependency's reply is.

// Scan shows a file's content, or each row of a database, as a call.
func Scan(e Entry, visit func(call.Call)) error {
	_, err := Swap(e, func(c call.Call) call.Call {
		visit(c)
		return c
	})
	return err
}

// Swap returns a file's content with the values that swap has put in the place of others.
func Swap(e Entry, swap func(call.Call) call.Call) ([]byte, error) {
	if e.Kind != File {
		return e.Content, nil
	}
	s := swapper{swap: swap, room: MaxFile}
	return s.file(e.Name, e.Content, 0)
}

// maxNesting is how many archives may lie inside one another.
const maxNesting = 4

var errPacked = fmt.Errorf("it unpacks to over %d MiB, or its archives are over %d deep", MaxFile>>20, maxNesting)

type swapper struct {
	swap    func(call.Call) call.Call
	room    int64 // for what is unpacked
	changes int
}

// file leaves a packed file or one in UTF-16 byte for byte as it is, unless something in it is swapped.
func (s *swapper) file(name string, content []byte, depth int) (swapped []byte, err error) {
	before := s.changes
	switch starts := func(magic string) bool { return bytes.HasPrefix(content, []byte(magic)) }; {
	case depth > maxNesting:
		return nil, errPacked
	case sqlite.Is(content):
		return s.database(content)
	case starts("\x1f\x8b\x08"):
		swapped, err = s.gzip(name, content, depth)
	case starts("PK\x03\x04"):
		err = s.zip(content, depth)
	case starts("\xff\xfe"):
		swapped, err = s.utf16(name, content, unicode.LittleEndian)
	case starts("\xfe\xff"):
		swapped, err = s.utf16(name, content, unicode.BigEndian)
	}
	if err != nil || s.changes > before {
		return swapped, err
	}
	return s.plain(name, content), nil
}

func (s *swapper) plain(name string, content []byte) []byte {
	reply := tree.Obj(tree.Str(name).As("path"), tree.Str(string(content)).As("value"))
	swapped := s.swap(call.Call{Protocol: FileKind, Reply: reply}).Reply.Kids[1].Text
	if swapped != string(content) {
		s.changes++
	}
	return []byte(swapped)
}

// unpacked swaps in as much as can be read, which of a damaged file is not the whole.
func (s *swapper) unpacked(name string, in io.Reader, depth int) (swapped []byte, whole bool, err error) {
	content, damage := io.ReadAll(io.LimitReader(in, s.room+1))
	if s.room -= int64(len(content)); s.room < 0 {
		return nil, false, errPacked
	}
	swapped, err = s.file(name, content, depth+1)
	return swapped, damage == nil, err
}

func (s *swapper) gzip(name string, content []byte, depth int) ([]byte, error) {
	in, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil { // it only starts like one
		return nil, nil
	}
	before := s.changes
	swapped, whole, err := s.unpacked(strings.TrimSuffix(name, ".gz"), in, depth)
	if err != nil || s.changes == before {
		return nil, err
	} else if !whole {
		return nil, errors.New("it is a damaged gzip file")
	}
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	out.Header = in.Header
	_, err = out.Write(swapped)
	err = cmp.Or(err, out.Close())
	return packed.Bytes(), err
}

// zip only looks, since documents and packages depend on how their archive was written.
func (s *swapper) zip(content []byte, depth int) error {
	archive, _ := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if archive == nil { // it only starts like one
		return nil
	}
	before := s.changes
	for _, member := range archive.File {
		in, err := member.Open()
		if err != nil { // packed in a way that cannot be read
			continue
		}
		_, _, err = s.unpacked(member.Name, in, depth)
		if in.Close(); err != nil {
			return err
		}
	}
	if s.changes > before {
		return errors.New("they are inside a zip archive")
	}
	return nil
}

func (s *swapper) utf16(name string, content []byte, order unicode.Endianness) ([]byte, error) {
	encoding := unicode.UTF16(order, unicode.IgnoreBOM)
	text, err := encoding.NewDecoder().Bytes(content)
	swapped := s.plain(name, text)
	if err != nil || bytes.Equal(swapped, text) {
		return nil, err
	}
	if again, _ := encoding.NewEncoder().Bytes(text); !bytes.Equal(again, content) {
		return nil, errors.New("it is damaged UTF-16 text")
	}
	return encoding.NewEncoder().Bytes(swapped)
}

func (s *swapper) database(content []byte) ([]byte, error) {
	return sqlite.Rewrite(content, func(table string, row []sqlite.Value) {
		fields := make([]tree.Node, len(row))
		for i, v := range row {
			if fields[i] = tree.Str(v.Data).As(v.Column); v.Type == sqlite.Null || v.Type == sqlite.Number {
				fields[i] = valueNode(v).As(v.Column)
			}
		}
		reply := tree.Obj(tree.Str(table).As("table"), tree.Obj(fields...).As("row"))
		for i, field := range s.swap(call.Call{Protocol: SQLiteKind, Reply: reply}).Reply.Kids[1].Kids {
			if field.Text != fields[i].Text {
				s.changes++
			}
			row[i].Data = field.Text
		}
	})
}
