// Package gate says what a run of the suite means: its result, the suite's
// phase, and what to do next. It is a pure function of plain values.
//
// A Run records what the last command did, with a Snapshot of the files that it read. A State
// holds that against the suite as it is now, and its Next gives the NEXT block.
package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Run is the record of the latest recording or gate run. It is written before
// the work starts, so that one which is killed stays unfinished.
type Run struct {
	Recording bool     `json:"recording,omitempty"` // a recording and its judging, which is never the verdict
	Finished  bool     `json:"finished"`
	Args      []string `json:"args,omitempty"`     // what CI's command needs besides keploy.yml
	Again     []string `json:"again,omitempty"`    // the words of a record --from that changed nothing
	Partial   string   `json:"partial,omitempty"`  // why it was not CI's command over every set
	Shard     bool     `json:"shard,omitempty"`    // which may have no test to run
	Unmerged  []string `json:"unmerged,omitempty"` // why shards did not add up to one run
	Config    string   `json:"config,omitempty"`   // the test config, unless it was the standard one
	Checks    string   `json:"checks,omitempty"`   // what that config checks, as a caveat
	MinKept   float64  `json:"minKept,omitempty"`  // test.minKept
	Sets      []SetRun `json:"sets,omitempty"`
	Failures  []string `json:"failures,omitempty"` // a line for each, without values
	Read      Snapshot `json:"read,omitempty"`
	// Acceptable and Refreshable say which commands take the changes behind its failures. Live are the services that a refresh must call.
	Acceptable  bool     `json:"acceptable,omitempty"`
	Refreshable bool     `json:"refreshable,omitempty"`
	Live        []string `json:"live,omitempty"`
}

// SetRun counts what the gate did with one set.
type SetRun struct {
	Name        string   `json:"name"`
	Passed      int      `json:"passed"`
	Failed      int      `json:"failed"`
	Quarantined int      `json:"quarantined"`
	Acceptable  []string `json:"acceptable,omitempty"` // SET/TEST of the failures whose calls were right
	Missing     []string `json:"missing,omitempty"`    // SET/TEST of the tests that have no file
	NotRun      int      `json:"notRun"`               // because the run stopped first
	// Endpoints has those of its tests, and for each whether any test of it is not quarantined.
	Endpoints map[string]bool `json:"endpoints,omitempty"`
	FormOnly  int             `json:"formOnly,omitempty"`  // derived values and credentials whose keys or inputs were not at hand
	Unproven  int             `json:"unproven,omitempty"`  // accepted calls that no database has seen
	Unwatched bool            `json:"unwatched,omitempty"` // no time was skipped after its last test
	Stopped   string          `json:"stopped,omitempty"`   // why it did not reach its end
	Fault     string          `json:"fault,omitempty"`     // what failed that is no test's doing
}

func (r *Run) total() (sum SetRun) {
	for _, s := range r.Sets {
		sum.Passed, sum.Failed, sum.Quarantined = sum.Passed+s.Passed, sum.Failed+s.Failed, sum.Quarantined+s.Quarantined
		sum.NotRun, sum.FormOnly, sum.Unproven = sum.NotRun+s.NotRun, sum.FormOnly+s.FormOnly, sum.Unproven+s.Unproven
	}
	return sum
}

func (r *Run) stoppedShort() bool {
	return !r.Finished || slices.ContainsFunc(r.Sets, func(s SetRun) bool { return s.Stopped != "" || s.NotRun > 0 && s.Fault == "" })
}

// faults lists why the run is red.
func (r *Run) faults() (why []string) {
	why = slices.Clone(r.Unmerged)
	if sum := r.total(); sum.Failed > 0 {
		why = append(why, fmt.Sprintf("%d of %s failed", sum.Failed, Count(sum.Passed+sum.Failed, "test")))
	}
	for _, s := range r.Sets {
		if len(s.Missing) > 0 {
			why = append(why, Lacks(s.Name, len(s.Missing)))
		}
		for _, fault := range []string{s.Fault, s.Stopped} {
			if fault != "" {
				why = append(why, s.Name+": "+fault)
			}
		}
	}
	if len(why) == 0 && r.stoppedShort() {
		why = append(why, "the run did not reach its end")
	}
	if thin := r.Thin(); thin != "" {
		why = append(why, thin)
	}
	return why
}

// whole reports whether the run says something of the whole suite.
func (r *Run) whole() bool {
	return !r.Recording && r.Partial == "" && !r.Shard && r.Finished && len(r.Unmerged) == 0 &&
		!slices.ContainsFunc(r.Sets, func(s SetRun) bool { return s.Fault != "" && s.Passed+s.Failed+s.NotRun == 0 }) // one was not read
}

// Thin says that too much of the suite is quarantined for test.minKept, if it is.
func (r *Run) Thin() string {
	if !r.whole() {
		return ""
	}
	sum := r.total()
	kept := sum.Passed + sum.Failed + sum.NotRun
	return thin(kept, kept+sum.Quarantined, r.MinKept)
}

func thin(kept, all int, minKept float64) string {
	if all == 0 || float64(100*kept)/float64(all) >= minKept {
		return ""
	}
	return fmt.Sprintf("the suite keeps %d of %s (%v%%), and test.minKept wants %v%%", kept, Count(all, "test"), float64(1000*kept/all)/10, minKept)
}

// untested lists the endpoints whose tests are all quarantined.
func (r *Run) untested() (endpoints []string) {
	runs := map[string]bool{}
	for _, s := range r.Sets {
		for endpoint, here := range s.Endpoints {
			runs[endpoint] = runs[endpoint] || here
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(runs)), func(endpoint string) bool { return runs[endpoint] })
}

// Lacks says that some of a set's tests have no file.
func Lacks(set string, tests int) string {
	return fmt.Sprintf("%s lacks %s that its mappings name", set, Count(tests, "test"))
}

// Failure says why a gate run must exit 1, or is empty if it passed.
func (r *Run) Failure() string {
	if why := r.faults(); len(why) > 0 {
		return strings.Join(why, "; ")
	}
	if r.total().Passed == 0 && !r.Shard {
		return "no test ran"
	}
	return ""
}

// Snapshot is the content hash of each file that a run depends on, by path.
type Snapshot map[string]string

// Changed lists the files that differ, came or went.
func (s Snapshot) Changed(now Snapshot) []string {
	changed := map[string]bool{}
	for _, side := range []Snapshot{s, now} {
		for path := range side {
			if s[path] != now[path] {
				changed[path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

// Count writes a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Few joins the first items of a list that may be long.
func Few(items []string, shown int) string {
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

func few(items []string) string { return Few(items, 5) }
