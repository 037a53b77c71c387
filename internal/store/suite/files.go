package suite

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"syscall"

	"provenflow/internal/host/env"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
)

// The sizes of the largest files that are read.
const (
	MaxMocks = 1 << 30
	maxAsset = 1 << 30 // a body's own limit is lower, but gRPC messages grow as text
	maxText  = 64 << 20
)

// stagedPrefix starts the name of a file that is still being written.
const stagedPrefix = ".tmp-"

// inside runs do on the suite's folder, which no path or symlink can lead out
// of. Its error names the file.
func (s *Suite) inside(name string, do func(*os.Root) error) error {
	root, err := os.OpenRoot(s.Env.Abs(s.Dir))
	if err == nil {
		defer root.Close()
		err = do(root)
	}
	return s.inFile(name, err)
}

// inFile starts an error with the path of the file that it is about.
func (s *Suite) inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", s.Path(name), err)
}

func (s *Suite) exists(name string) bool {
	return !errors.Is(s.inside(name, func(root *os.Root) error {
		_, err := root.Lstat(name)
		return err
	}), fs.ErrNotExist)
}

// list reads a folder, which is empty if it is not there.
func (s *Suite) list(name string) (entries []fs.DirEntry, err error) {
	err = s.inside(name, func(root *os.Root) error {
		entries, err = fs.ReadDir(root.FS(), name)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

func (s *Suite) read(name string) ([]byte, error) { return s.readLimited(name, maxText) }

func (s *Suite) readLimited(name string, limit int64) (data []byte, err error) {
	err = s.inside(name, func(root *os.Root) error {
		data, err = readPlain(root.OpenFile, name, limit)
		return err
	})
	return data, err
}

func readPlain(open func(string, int, fs.FileMode) (*os.File, error), name string, limit int64) ([]byte, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe would never open
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fmt.Errorf("not a plain file of at most %d MiB", limit>>20)}
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

func (s *Suite) readText(name string) ([]byte, error) {
	data, err := s.read(name)
	return clean(data), err
}

// ReadText reads a text file of a set.
func (s *Suite) ReadText(set, file string) ([]byte, error) { return s.readText(path.Join(set, file)) }

// ReadOutside reads a text file that is no part of a suite, with the same limit.
func ReadOutside(e env.Env, name string) ([]byte, error) {
	data, err := readPlain(os.OpenFile, e.Abs(name), maxText)
	return clean(data), e.AsGiven(name, err)
}

// ReadAll is ReadOutside for a stream.
func ReadAll(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxText))
	return clean(data), err
}

// clean undoes what editors and git do to text without changing its meaning.
func clean(text []byte) []byte {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(text)
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

// Whether a write waits for the disk. Tests are too many for that; either kind survives a kill.
const (
	durable = true
	quick   = false
)

// write replaces a file atomically.
func (s *Suite) write(name string, data []byte, sync bool) error {
	return s.writeFrom(name, sync, func(file io.Writer) error {
		_, err := file.Write(data)
		return err
	})
}

func (s *Suite) writeFrom(name string, sync bool, fill func(io.Writer) error) error {
	return s.inside(name, func(root *os.Root) error {
		if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
			return err
		}
		staged := path.Join(path.Dir(name), stagedPrefix+rand.Text())
		file, err := root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, modeOf(name))
		if err != nil {
			return err
		}
		if err = fill(file); err == nil && sync {
			err = file.Sync()
		}
		if closeErr := file.Close(); err == nil {
			err = closeErr
		}
		if err == nil {
			err = root.Rename(staged, name)
		}
		if err != nil {
			root.Remove(staged)
		}
		return err
	})
}

const hashPrefix = "sha256:"

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hashPrefix + hex.EncodeToString(sum[:])
}

// HashText hashes a text file, whatever its line ends.
func HashText(text []byte) string { return hashOf(clean(text)) }

// onAllCores calls do for 0 to n-1, and returns the first error.
func onAllCores(n int, do func(i int) error) error {
	var group errgroup.Group
	workers := min(n, runtime.GOMAXPROCS(0))
	for worker := range workers {
		group.Go(func() error {
			for i := worker; i < n; i += workers {
				if err := do(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
