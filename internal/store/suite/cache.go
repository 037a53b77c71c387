package suite

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path"
	"runtime/debug"
	"sync"
	"syscall"
)

// Decoding YAML is most of the time that reading a large set takes. So what
// each text decoded to is kept outside git, under the text's hash. Every file is
// still read and hashed, and a cache that is lost or broken costs only time.

const (
	cacheDir = ReportsDir + "/.cache"
	// cacheWorth is how much YAML must have been decoded for a cache to be written.
	cacheWorth = 256 << 10
)

// decoder names this very binary, as another may read the same text otherwise.
var decoder = sync.OnceValue(func() string {
	name, _ := os.Executable()
	file, err := os.Stat(name)
	if err != nil {
		return ""
	}
	build, _ := debug.ReadBuildInfo()
	return hashOf(fmt.Append(nil, name, file.Size(), file.ModTime().UnixNano(), build))
})

// cache holds what the texts of one part of a set decode to. gob keeps only T's exported fields.
type cache[T any] struct {
	suite  *Suite
	name   string // empty if nothing is kept
	stored map[string]T

	mu      sync.Mutex
	used    []cacheEntry[T]
	decoded int // bytes
}

type cacheEntry[T any] struct {
	Key   string
	Value T
}

// openCache reads a cache, and passes each value to share as it comes.
func openCache[T any](set *Set, part string, share func(T)) *cache[T] {
	m := &cache[T]{suite: set.suite, stored: map[string]T{}}
	// An unfinished recording may hold secrets that are yet to be hidden.
	if decoder() == "" || set.Config.Recording && set.suite.exists(path.Join(set.Name, SecretFile)) {
		return m
	}
	m.name = path.Join(cacheDir, set.Name, part)
	_ = m.suite.inside(m.name, func(root *os.Root) error {
		file, err := root.OpenFile(m.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		body, err := intact(file)
		if err != nil {
			return err
		}
		in := bufio.NewReaderSize(body, 64<<10)
		if first, err := in.ReadSlice('\n'); string(first) != decoder()+"\n" {
			return err
		}
		for entries := gob.NewDecoder(in); ; {
			var entry cacheEntry[T]
			if err := entries.Decode(&entry); err != nil {
				return err
			}
			share(entry.Value)
			m.stored[entry.Key] = entry.Value
		}
	})
	return m
}

// intact returns what comes before a cache's checksum. gob would decode many a damaged one.
func intact(file *os.File) (io.Reader, error) {
	size, err := file.Seek(-crc32.Size, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	stored, sum := make([]byte, crc32.Size), crc32.NewIEEE()
	_, _ = io.ReadFull(file, stored) // after either error the two differ
	_, _ = io.Copy(sum, io.NewSectionReader(file, 0, size))
	if !bytes.Equal(stored, sum.Sum(nil)) {
		return nil, errors.New("damaged")
	}
	return io.NewSectionReader(file, 0, size), nil
}

// get returns what a text of that size decodes to. The key must hold its hash.
func (m *cache[T]) get(key string, size int, decode func() (T, error)) (value T, err error) {
	value, stored := m.stored[key]
	if !stored {
		if value, err = decode(); err != nil {
			return value, err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.used = append(m.used, cacheEntry[T]{key, value}); !stored {
		m.decoded += size
	}
	return value, nil
}

// save keeps what was asked for, and must come before any of it is changed.
func (m *cache[T]) save() {
	if m.name == "" || m.decoded < cacheWorth || !m.suite.exists(IgnoreFile) {
		return
	}
	_ = m.suite.writeFrom(m.name, quick, func(file io.Writer) error {
		sum := crc32.NewIEEE()
		out := bufio.NewWriterSize(io.MultiWriter(file, sum), 64<<10)
		out.WriteString(decoder() + "\n")
		entries := gob.NewEncoder(out)
		for i := range m.used {
			if err := entries.Encode(&m.used[i]); err != nil {
				return err
			}
		}
		if err := out.Flush(); err != nil {
			return err
		}
		_, err := file.Write(sum.Sum(nil))
		return err
	})
}
