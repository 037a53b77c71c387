// Package report stores the records of runs in keploy/reports/. Package ui/format renders them.
//
// last.json is the latest run, which gives the phase. Each run has a folder with the app's log and,
// as they apply, results.json, shard.json and the rounds that judged each set.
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
	"provenflow/internal/host/env"
)

const (
	lastFile    = "last.json"
	lastVersion = 1
	lockSuffix  = ".lock"
)

// Reports is a folder of reports.
type Reports struct {
	Dir string // as the user would write it
	env env.Env
}

// Open returns the reports in a folder, which need not exist.
func Open(e env.Env, dir string) Reports { return Reports{dir, e} }

// abs is Path for the OS.
func (r Reports) abs(name string) string { return r.env.Abs(r.Path(name)) }

func (r Reports) asGiven(err error) error { return r.env.AsGiven(r.Dir, err) }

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
		os.Remove(r.abs(lastFile))
	}
	return err
}

// Path returns the path of a file in the folder.
func (r Reports) Path(name string) string { return filepath.Join(r.Dir, name) }

// Make creates the folder, which must not be a link that leads elsewhere.
func (r Reports) Make() error {
	if info, err := os.Lstat(r.abs("")); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a plain folder: remove it", r.Dir)
	}
	entries, _ := os.ReadDir(r.abs(""))
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == lockSuffix && !entry.Type().IsRegular() {
			return fmt.Errorf("%s is not a plain file: remove it", r.Path(entry.Name()))
		}
	}
	return r.asGiven(os.MkdirAll(r.abs(""), 0o777))
}

// Lock waits until no other command holds the lock of that name.
func (r Reports) Lock(name string) (unlock func(), err error) {
	if err := r.Make(); err != nil {
		return nil, err
	}
	unlock, err = lockedfile.MutexAt(r.abs(name + lockSuffix)).Lock()
	return unlock, r.asGiven(err)
}

// read follows no link out of the suite.
func (r Reports) read(name string) ([]byte, error) {
	root, err := os.OpenRoot(filepath.Dir(r.abs("")))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(filepath.Join(filepath.Base(r.abs("")), name))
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
	return r.asGiven(maybe.WriteFile(r.abs(name), data, 0o644))
}

// Start creates the folder of a new run, such as test-run-3.
func (r Reports) Start(kind string) (*Run, error) {
	if err := r.Make(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(r.abs(""))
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
		if err := os.Mkdir(r.env.Abs(dir), 0o777); err == nil {
			return openRun(Open(r.env, dir))
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, r.asGiven(err)
		}
	}
}
