package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Runs names the gate runs that have results, the latest first.
func (r Reports) Runs() ([]string, error) {
	entries, err := os.ReadDir(r.abs(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	number := func(run string) int {
		n, _ := strconv.Atoi(strings.TrimPrefix(run, gatePrefix))
		return n
	}
	var runs []string
	for _, entry := range entries {
		if entry.IsDir() && r.isRun(r.Path(entry.Name())) {
			runs = append(runs, entry.Name())
		}
	}
	slices.SortFunc(runs, func(a, b string) int { return number(b) - number(a) })
	return runs, nil
}

func (r Reports) isRun(dir string) bool {
	info, err := os.Stat(r.env.Abs(filepath.Join(dir, resultsFile)))
	return err == nil && info.Mode().IsRegular()
}

// Results reads a gate run: with "" the latest, one of these reports named as in test-run-3 or 3, or the one at a path.
func (r Reports) Results(run string) (*Results, error) {
	runs, err := r.Runs()
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(runs, func(name string) bool { return run == "" || name == run || name == gatePrefix+run })
	_, statErr := os.Lstat(r.env.Abs(run))
	switch {
	case at >= 0 && r.isRun(run) && run != "" && !sameFolder(r.env.Abs(run), r.abs(runs[at])):
		return nil, fmt.Errorf("%s names two runs: write ./%[1]s or %s", run, r.Path(runs[at]))
	case at >= 0:
		data, err := r.read(filepath.Join(runs[at], resultsFile))
		if err != nil {
			return nil, err
		}
		return r.decodeResults(r.Path(runs[at]), data)
	case run != "" && statErr == nil || strings.ContainsRune(run, filepath.Separator):
		return r.resultsAt(run)
	case len(runs) == 0:
		return nil, fmt.Errorf("%s holds no gate run: run keploy test first", r.Dir)
	}
	return nil, fmt.Errorf("%s holds no gate run named %q: the latest is %s", r.Dir, run, runs[0])
}

func sameFolder(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// resultsAt reads the run that a path names: its folder, a file in that, or a folder of runs, for the latest.
func (r Reports) resultsAt(path string) (*Results, error) {
	info, err := os.Stat(r.env.Abs(path))
	if err != nil {
		return nil, fmt.Errorf("there is no gate run at %s: %w", path, errors.Unwrap(err))
	}
	dir := path
	if !info.IsDir() {
		dir, _ = filepath.Split(path)
	} else if runs, _ := Open(r.env, path).Runs(); len(runs) > 0 && !r.isRun(path) {
		dir = Open(r.env, path).Path(runs[0])
	}
	if !r.isRun(dir) {
		return nil, fmt.Errorf("there is no gate run at %s: name a folder that holds a %s, such as keploy/reports/%s0", path, resultsFile, gatePrefix)
	}
	data, err := os.ReadFile(r.env.Abs(filepath.Join(dir, resultsFile)))
	if err != nil {
		return nil, err
	}
	return r.decodeResults(dir, data)
}

func (r Reports) decodeResults(dir string, data []byte) (*Results, error) {
	var results Results
	err := json.Unmarshal(data, &results)
	// Another version explains a failure to decode, if that much could be read.
	if results.Version != resultsVersion && (err == nil || results.Version != 0) {
		err = fmt.Errorf("its version is %d, and this keploy reads %d", results.Version, resultsVersion)
	} else if err == nil && results.Started.IsZero() { // or any JSON with a version would read as a pass
		err = errors.New("it is not the results of a gate run")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: run keploy test again", filepath.Join(dir, resultsFile), err)
	}
	results.Dir, results.Run = dir, filepath.Base(r.env.Abs(dir))
	return &results, nil
}
