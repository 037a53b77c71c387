package report

import (
	"path/filepath"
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
	Dir     string    `json:"-"`   // its folder
	Started time.Time `json:"started"`
	Failure string    `json:"failure,omitempty"` // why the gate failed
	Partial string    `json:"partial,omitempty"` // why it was not CI's command over every set
	Checks  string    `json:"checks,omitempty"`  // the caveat of a test config
	Causes  []Cause   `json:"causes,omitempty"`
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
	Evidence   *Evidence     `json:"evidence,omitempty"`
}

// Outcomes returns those of a set, by test name.
func (r *Results) Outcomes(name string) map[string]*Outcome {
	outcomes := map[string]*Outcome{}
	for _, set := range r.Sets {
		for i := 0; set.Name == name && i < len(set.Tests); i++ {
			outcomes[set.Tests[i].Name] = &set.Tests[i]
		}
	}
	return outcomes
}

// NewResults returns the results of this run, with no outcome yet.
func (r *Run) NewResults() *Results {
	return &Results{Version: resultsVersion, Run: filepath.Base(r.Dir), Dir: r.Dir, Started: r.Started}
}

// SaveResults writes the run's results.json.
func (r *Run) SaveResults(results *Results) error { return r.folder.writeJSON(resultsFile, results) }
