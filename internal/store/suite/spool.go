package suite

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"fmt"
	"io"
	"os"

	"provenflow/internal/model/sensitive"
)

// spool is a private file in which a running recording keeps what is not masked yet, safe from a
// crash. It is a head and then entries, all in gob, and is made when the first entry comes.
type spool struct {
	suite *Suite
	name  string
	head  spoolHead

	file    *os.File
	out     *bufio.Writer
	encoder *gob.Encoder
}

type spoolHead struct {
	Version int
	Known   []sensitive.Secret // from the environment, which may be another after a crash
}

// add writes an entry, and then raw texts, which the entry must tell its reader of.
func (s *spool) add(entry any, texts ...string) error {
	if s.file == nil {
		err := s.suite.inside(s.name, func(root *os.Root) (err error) {
			if s.file, err = root.OpenFile(s.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
				return err
			}
			s.out = bufio.NewWriter(s.file)
			s.encoder = gob.NewEncoder(s.out)
			return s.encoder.Encode(s.head)
		})
		if err != nil {
			return err
		}
	}
	err := s.encoder.Encode(entry)
	for _, text := range texts {
		s.out.WriteString(text) // an error shows in Flush
	}
	return s.suite.inFile(s.name, cmp.Or(err, s.out.Flush()))
}

// Close ends the writing, if any began.
func (s *spool) Close() (err error) {
	if s.file != nil {
		s.file, err = nil, s.file.Close()
	}
	return err
}

// readSpool reads a spool's head, and calls next for each entry. An end that a crash has torn is no error.
func (s *Suite) readSpool(name string, newest int, next func(head spoolHead, entries *gob.Decoder, texts io.Reader) error) error {
	return s.inside(name, func(root *os.Root) error {
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		in := bufio.NewReader(file)
		decoder := gob.NewDecoder(in)
		var head spoolHead
		if err = decoder.Decode(&head); err == nil && (head.Version < 1 || head.Version > newest) {
			err = newerFormat(head.Version)
		}
		for err == nil {
			err = next(head, decoder, in)
		}
		if err == io.EOF || err == io.ErrUnexpectedEOF {
			return nil
		}
		return fmt.Errorf("the end of the recording cannot be written (delete this file to go on without it): %v", err)
	})
}
