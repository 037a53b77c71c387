// Package report keeps keploy/reports/: the record of the latest run, which
// gives the phase, and a folder for each run.
package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"github.com/rogpeppe/go-internal/lockedfile"

	"provenflow/gate"
)

const (
	lastFile    = "last.json"
	lastVersion = 1
	lockSuffix  = ".lock"
)

// Reports is the reports' folder.
type Reports string

type lastRun struct {
	Version int `json:"version"`
	gate.Run
}

// Last returns the latest run, or nil. One that cannot be read counts as none,
// which is never green.
func (r Reports) Last() *gate.Run {
	var last lastRun
	data, err := r.read(lastFile)
	if err != nil || json.Unmarshal(data, &last) != nil || last.Version != lastVersion {
		return nil
	}
	return &last.Run
}

// SetLast replaces the latest run. If that fails the old one goes all the same.
func (r Reports) SetLast(run *gate.Run) error {
	err := r.writeJSON(lastFile, lastRun{lastVersion, *run})
	if err != nil {
		os.Remove(r.Path(lastFile))
	}
	return err
}

// Path returns the path of a file in the folder.
func (r Reports) Path(name string) string { return filepath.Join(string(r), name) }

// Make creates the folder, which must not be a link that leads elsewhere.
func (r Reports) Make() error {
	if info, err := os.Lstat(string(r)); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a plain folder: remove it", r)
	}
	entries, _ := os.ReadDir(string(r))
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == lockSuffix && !entry.Type().IsRegular() {
			return fmt.Errorf("%s is not a plain file: remove it", r.Path(entry.Name()))
		}
	}
	return os.MkdirAll(string(r), 0o777)
}

// Lock waits until no other command holds the lock of that name.
func (r Reports) Lock(name string) (unlock func(), err error) {
	if err := r.Make(); err != nil {
		return nil, err
	}
	return lockedfile.MutexAt(r.Path(name + lockSuffix)).Lock()
}

// read follows no link out of the suite.
func (r Reports) read(name string) ([]byte, error) {
	root, err := os.OpenRoot(filepath.Dir(string(r)))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(filepath.Join(filepath.Base(string(r)), name))
}

// JSON is json.Marshal that leaves <, > and & readable.
func JSON(value any) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(data.Bytes()), err
}

func (r Reports) writeJSON(name string, value any) error {
	data, err := JSON(value)
	if err != nil {
		return err
	}
	return maybe.WriteFile(r.Path(name), data, 0o644)
}

// Start creates the folder of a new run, such as test-run-3.
func (r Reports) Start(kind string) (*Run, error) {
	if err := r.Make(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(string(r))
	if err != nil {
		return nil, err
	}
	prefix, next := kind+"-run-", 0
	for _, entry := range entries {
		if n, err := strconv.Atoi(strings.TrimPrefix(entry.Name(), prefix)); err == nil {
			next = max(next, n+1)
		}
	}
	for ; ; next++ {
		dir := r.Path(prefix + strconv.Itoa(next))
		if err := os.Mkdir(dir, 0o777); err == nil {
			return openRun(dir)
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
}
