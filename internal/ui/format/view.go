package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"provenflow/internal/model/plain"
	"provenflow/internal/store/report"
)

const viewVersion = 1

// View is a run's results as people and agents read them: failures first.
type View struct {
	Version     int            `json:"version"`
	Run         string         `json:"run"`
	Started     time.Time      `json:"started"`
	Verdict     string         `json:"verdict"` // "passed", or "failed: " and why
	Partial     string         `json:"partial,omitempty"`
	Tests       TestCounts     `json:"tests"`
	Calls       CallCounts     `json:"calls"`
	Causes      []report.Cause `json:"causes,omitempty"`
	Failures    []Failure      `json:"failures"`
	Quarantined []Quarantine   `json:"quarantined,omitempty"`
	Endpoints   []Endpoint     `json:"endpoints,omitempty"`
	Passed      []string       `json:"passed,omitempty"` // as SET/TEST
	LeftOut     []string       `json:"left_out,omitempty"`
}

// TestCounts counts a run's tests.
type TestCounts struct {
	Passed      int `json:"passed"`
	Failed      int `json:"failed"`
	Quarantined int `json:"quarantined"`
	NotRun      int `json:"not_run"`
}

// CallCounts counts the calls that tests made, or that were charged to no test.
type CallCounts struct {
	Answered   int `json:"answered"`
	Unanswered int `json:"unanswered"`
}

// Name names a test.
type Name struct {
	Set      string `json:"test_set"`
	Test     string `json:"test_case"`
	Endpoint string `json:"endpoint,omitempty"`
}

// Failure is a test that failed, or a fault of its set.
type Failure struct {
	Name
	report.Evidence
}

// Quarantine is a test that was skipped.
type Quarantine struct {
	Name
	Reason string `json:"reason"`
	Remedy string `json:"remedy,omitempty"`
}

// Endpoint sums up the tests that ran with one method and path.
type Endpoint struct {
	Name     string  `json:"endpoint"`
	Count    int     `json:"count"`
	Failed   int     `json:"failed"`
	MedianMS float64 `json:"median_ms"`
	MaxMS    float64 `json:"max_ms"`
}

// NewView sorts a run's results for reading.
func NewView(r *report.Results) View {
	v := View{Version: viewVersion, Run: r.Run, Started: r.Started, Verdict: "passed", Partial: r.Partial, Causes: r.Causes, Failures: []Failure{}}
	if r.Failure != "" {
		v.Verdict = "failed: " + r.Failure
	}
	if r.Checks != "" {
		v.Verdict += " (" + r.Checks + ")"
	}
	ran := map[string][]report.Outcome{}
	for _, set := range r.Sets {
		for _, t := range set.Tests {
			if v.add(Name{set.Name, t.Name, t.Endpoint}, t) {
				ran[t.Endpoint] = append(ran[t.Endpoint], t)
			}
		}
	}
	for name, tests := range ran {
		v.Endpoints = append(v.Endpoints, sumUp(name, tests))
	}
	slices.SortFunc(v.Endpoints, func(a, b Endpoint) int {
		return cmp.Or(b.Failed-a.Failed, b.Count-a.Count, strings.Compare(a.Name, b.Name))
	})
	return v
}

func (v *View) add(name Name, t report.Outcome) (ran bool) {
	v.Calls.Answered += t.Answered
	v.Calls.Unanswered += t.Unanswered
	switch {
	case t.Skipped != "":
		v.Tests.Quarantined++
		v.Quarantined = append(v.Quarantined, Quarantine{name, t.Skipped, t.Remedy})
	case t.Failure == "":
		v.Tests.Passed++
		v.Passed = append(v.Passed, name.String())
		return true
	case t.Endpoint == "":
		v.Failures = append(v.Failures, Failure{name, *cmp.Or(t.Evidence, &report.Evidence{Error: t.Failure})})
	case t.Evidence == nil:
		v.Tests.NotRun++
	default:
		v.Tests.Failed++
		v.Failures = append(v.Failures, Failure{name, *t.Evidence})
		return true
	}
	return false
}

func sumUp(name string, tests []report.Outcome) Endpoint {
	slices.SortFunc(tests, func(a, b report.Outcome) int { return cmp.Compare(a.Elapsed, b.Elapsed) })
	ms := func(t report.Outcome) float64 { return float64(t.Elapsed.Microseconds()/10) / 100 }
	e := Endpoint{Name: name, Count: len(tests), MedianMS: ms(tests[(len(tests)-1)/2]), MaxMS: ms(tests[len(tests)-1])}
	for _, t := range tests {
		if t.Failure != "" {
			e.Failed++
		}
	}
	return e
}

// Limits bound a view for a reader with little room.
type Limits struct {
	Failures int
	Items    int // in each list of one failure
	Rows     int // endpoints, quarantined and passed tests
	Body     int // bytes of a live response's body, or of a call
}

// Grouped returns the view without the failures that only repeat a cause, under which they are still named.
func (v View) Grouped() View {
	v.Failures = slices.DeleteFunc(slices.Clone(v.Failures), func(f Failure) bool { return f.Repeats })
	return v
}

// Within returns the view cut down to the limits, with a note in LeftOut for each cut.
func (v View) Within(l Limits) View {
	notes := slices.Clip(v.LeftOut)
	v.Causes = first(v.Causes, l.Failures, "causes", &notes)
	for i := range v.Causes {
		v.Causes[i].Tests = first(v.Causes[i].Tests, l.Rows, fmt.Sprint("tests of cause ", v.Causes[i].Number), &notes)
	}
	v.Failures = first(v.Failures, l.Failures, "failures", &notes)
	for i := range v.Failures {
		f := &v.Failures[i]
		of := " of " + f.String()
		f.Hash = ""
		f.Diffs = first(f.Diffs, l.Items, "fields"+of, &notes)
		f.Unmade = first(f.Unmade, l.Items, "calls never made"+of, &notes)
		f.Unanswered = first(f.Unanswered, l.Items, "unanswered calls"+of, &notes)
		for j := range f.Unanswered {
			m := &f.Unanswered[j]
			m.Diffs = first(m.Diffs, l.Items, "fields in a call"+of, &notes)
			m.Request = plain.Cut(m.Request, l.Body)
			if m.Nearest != nil {
				m.Nearest = &report.Call{Mock: m.Nearest.Mock, Title: m.Nearest.Title, Request: plain.Cut(m.Nearest.Request, l.Body)}
			}
		}
		if f.Response != nil {
			short := *f.Response
			short.Body = plain.Cut(short.Body, l.Body)
			f.Response = &short
		}
	}
	v.Quarantined = first(v.Quarantined, l.Rows, "quarantined tests", &notes)
	v.Endpoints = first(v.Endpoints, l.Rows, "endpoints", &notes)
	v.Passed = first(v.Passed, l.Rows, "passed tests", &notes)
	v.LeftOut = notes
	return v
}

func first[T any](items []T, n int, what string, notes *[]string) []T {
	if len(items) > n {
		*notes = append(*notes, fmt.Sprintf("%d more %s", len(items)-n, what))
	}
	return slices.Clone(items[:min(n, len(items))])
}

func (n Name) String() string { return n.Set + "/" + n.Test }

func (c TestCounts) String() string {
	text := fmt.Sprintf("%d passed, %d failed, %d quarantined", c.Passed, c.Failed, c.Quarantined)
	if c.NotRun > 0 {
		text += fmt.Sprintf(", %d not run", c.NotRun)
	}
	return text
}

// String rounds down, so that 100% means all.
func (c CallCounts) String() string {
	all := c.Answered + c.Unanswered
	if all == 0 {
		return "no calls made"
	}
	return fmt.Sprintf("%d of %d calls answered (%d%%)", c.Answered, all, 100*c.Answered/all)
}
