package format

import (
	"encoding/xml"
	"slices"
	"strings"

	"provenflow/internal/ops/event"
	"provenflow/internal/store/report"
	"provenflow/internal/ui/text"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds float64       `xml:"time,attr"`
	Skipped *junitMessage `xml:"skipped"`
	Failure *junitMessage `xml:"failure"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (c *junitCounts) add(t junitCase) {
	c.Tests++
	if t.Failure != nil {
		c.Failures++
	} else if t.Skipped != nil {
		c.Skipped++
	}
}

// junit has quarantined tests as skipped, and each failure with the lines that the terminal shows.
func junit(run event.Run) ([]byte, error) {
	var all struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}
	sets := run.Sets
	if run.Thin != "" { // or a red run would have no failure here
		sets = append(slices.Clip(sets), report.Set{Name: "(suite)", Tests: []report.Outcome{{Name: "test.minKept", Failure: run.Thin}}})
	}
	for _, set := range sets {
		suite := junitSuite{Name: set.Name}
		for _, t := range set.Tests {
			c := junitCase{Name: t.Name, Class: set.Name, Seconds: float64(t.Elapsed.Milliseconds()) / 1000}
			if t.Failure != "" {
				var details []string
				if why := run.Failures[[2]string{set.Name, t.Name}]; why != nil {
					if failed, ok := why.(event.TestFailed); ok { // each case stands alone
						failed.Grouped = false
						why = failed
					}
					for _, line := range (text.Verbosity{}).Lines(why) {
						details = append(details, line.String())
					}
				}
				c.Failure = &junitMessage{t.Failure, strings.Join(details, "\n")}
			} else if t.Skipped != "" {
				c.Skipped = &junitMessage{Message: t.Skipped}
			}
			suite.Cases = append(suite.Cases, c)
			suite.add(c)
			all.add(c)
		}
		all.Suites = append(all.Suites, suite)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	return append([]byte(xml.Header), data...), err
}
