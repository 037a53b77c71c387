package verdicts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/google/renameio/v2/maybe"
	"github.com/rogpeppe/go-internal/lockedfile"
)

// FileName is the name of the list in a set's folder.
const FileName = "verdicts.yaml"

// Change is what an update did to the file.
type Change int

// The changes.
const (
	NotNeeded Change = iota // there was no file, and there is none
	Unchanged
	Written
	Removed
)

// read returns the list at path, which is empty if there is no file or it is unreadable.
func read(path string) (list List, exists bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return List{}, false, nil
	} else if err != nil {
		return List{}, true, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return List{}, true, err
	}
	if list, err = Parse(data); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return list, true, err
}

// Equal reports whether two lists would be written alike.
func (l List) Equal(other List) bool {
	a, errA := l.Format()
	b, errB := other.Format()
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// Update replaces the list at path with what edit makes of it, atomically, and
// removes the file if no entry is left. It holds the file at lockPath meanwhile,
// so writers that share one lose no entry. An unreadable list is never replaced.
func Update(path, lockPath string, edit func(List) (List, error)) (Change, error) {
	unlock, err := lockedfile.MutexAt(lockPath).Lock()
	if err != nil {
		return Unchanged, err
	}
	defer unlock()
	before, exists, err := read(path)
	if err != nil {
		return Unchanged, err
	}
	after, err := edit(before.Clone())
	switch {
	case err != nil:
		return Unchanged, err
	case len(after.Entries) == 0 && !exists:
		return NotNeeded, nil
	case len(after.Entries) == 0:
		return Removed, os.Remove(path)
	case after.Equal(before):
		return Unchanged, nil
	}
	data, err := after.Format()
	if err != nil {
		return Unchanged, err
	}
	return Written, maybe.WriteFile(path, data, 0o644)
}
