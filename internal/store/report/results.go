package report

import (
	"path/filepath"
	"slices"
	"time"
)

const (
	resultsFile    = "results.json"
	junitFile      = "junit.xml"
	resultsVersion = 1
	gatePrefix     = "test-run-"
)

// Results is what one gate run came to.
type Results struct {
	Version int       `json:"version"`
	Run     string    `json:"run"` // its folder's name
	Dir     string    `json:"-"`   // where it was read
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
