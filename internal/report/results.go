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
	"time"
)

const (
	resultsFile    = "results.json"
	resultsVersion = 1
	gatePrefix     = "test-run-"
)

// Results is what one gate run came to.
type Results struct {
	Version int       `json:"version"`
	Run     string    `json:"run"` // its folder's name
	Started time.Time `json:"started"`
	Failure string    `json:"failure,omitempty"` // why the gate failed
	Partial string    `json:"partial,omitempty"` // why it was not CI's command over every set
	Checks  string    `json:"checks,omitempty"`  // the caveat of a test config
	Sets    []Set     `json:"sets"`
}

// Set is the outcomes of one set.
type Set struct {
	Name  string    `json:"name"`
	Tests []Outcome `json:"tests"`
}

// Outcome is how a test, or a set as a whole, fared.
type Outcome struct {
	Name       string        `json:"name"`
	Endpoint   string        `json:"endpoint,omitempty"` // method and path, without values; empty if it is no test
	Elapsed    time.Duration `json:"ns,omitempty"`
	Answered   int           `json:"answered,omitempty"` // calls
	Unanswered int           `json:"unanswered,omitempty"`
	Skipped    string        `json:"skipped,omitempty"` // the reason of its quarantine
	Remedy     string        `json:"remedy,omitempty"`
	Failure    string        `json:"failure,omitempty"` // a line, if it failed or could not run
	Details    []string      `json:"-"`                 // what was printed about the failure
	Evidence   *Evidence     `json:"evidence,omitempty"`
}

// Outcomes returns those of a set, by test name.
func (r *Results) Outcomes(set string) map[string]*Outcome {
	if i := slices.IndexFunc(r.Sets, func(s Set) bool { return s.Name == set }); i >= 0 {
		return r.Sets[i].ByName()
	}
	return nil
}

// ByName indexes the set's outcomes.
func (s Set) ByName() map[string]*Outcome {
	outcomes := make(map[string]*Outcome, len(s.Tests))
	for i := range s.Tests {
		outcomes[s.Tests[i].Name] = &s.Tests[i]
	}
	return outcomes
}

// SaveResults writes the run's results.json.
func (r *Run) SaveResults(results *Results) error {
	results.Version, results.Run = resultsVersion, filepath.Base(r.Dir)
	return Reports(r.Dir).writeJSON(resultsFile, results)
}

// Runs names the gate runs that have results, the latest first.
func (r Reports) Runs() ([]string, error) {
	entries, err := os.ReadDir(string(r))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	number := func(run string) int {
		n, _ := strconv.Atoi(strings.TrimPrefix(run, gatePrefix))
		return n
	}
	var runs []string
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(r.Path(entry.Name()), resultsFile)); err == nil && entry.IsDir() {
			runs = append(runs, entry.Name())
		}
	}
	slices.SortFunc(runs, func(a, b string) int { return number(b) - number(a) })
	return runs, nil
}

// Results reads a gate run, named as in test-run-3 or 3, or with "" the latest.
func (r Reports) Results(run string) (*Results, error) {
	runs, err := r.Runs()
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%s holds no gate run: run keploy test first", r)
	}
	at := 0
	if run != "" {
		at = slices.IndexFunc(runs, func(name string) bool { return name == filepath.Base(run) || name == gatePrefix+run })
	}
	if at < 0 {
		return nil, fmt.Errorf("%s holds no gate run named %q: the latest is %s", r, run, runs[0])
	}
	path := filepath.Join(r.Path(runs[at]), resultsFile)
	data, err := r.read(filepath.Join(runs[at], resultsFile))
	if err != nil {
		return nil, err
	}
	var results Results
	err = json.Unmarshal(data, &results)
	// Another version explains a failure to decode, if that much could be read.
	if results.Version != resultsVersion && (err == nil || results.Version != 0) {
		err = fmt.Errorf("its version is %d, and this keploy reads %d", results.Version, resultsVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: run keploy test again", path, err)
	}
	results.Run = runs[at]
	return &results, nil
}
