package curate

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"provenflow/internal/host/env"
	"provenflow/internal/ops"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/inbound"
)

// failedProject has a set of n tests, all of which got another response in the last run.
func failedProject(t *testing.T, n int) (p *ops.Project, targets []string) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	p, err := ops.Open(ops.Options{Env: env.Env{Dir: t.TempDir()}})
	check(err)
	w, err := p.Suite.Create("", suite.Config{})
	check(err)
	for i := range n {
		at := time.Unix(int64(1e9+i), 0)
		request := inbound.Request{Method: "GET", URL: fmt.Sprint("http://localhost:80/items/", i), ProtoMajor: 1, ProtoMinor: 1}
		_, err := w.AddTest(inbound.Exchange{Request: request, Response: inbound.Response{Status: 200, Body: "old"}, Start: at, End: at, Port: 80}.Trigger())
		check(err)
	}
	check(w.Close())
	set, err := p.Suite.Finish(w.Set)
	check(err)
	outcomes := report.Set{Name: set.Name}
	for _, test := range set.Tests {
		evidence := &report.Evidence{Hash: test.Hash, Response: &report.Response{Status: 200, Body: "new"}}
		outcomes.Tests = append(outcomes.Tests, report.Outcome{Name: test.Name, Failure: "differs", Evidence: evidence})
		targets = append(targets, set.Name+"/"+test.Name)
	}
	run, err := p.Reports.Start("test")
	check(err)
	results := run.NewResults()
	results.Sets = []report.Set{outcomes}
	check(errors.Join(run.SaveResults(results), run.Close()))
	return p, targets
}

func TestAcceptingEveryTestIsLinear(t *testing.T) {
	work := func(n int) float64 {
		p, targets := failedProject(t, n)
		return testing.AllocsPerRun(1, func() {
			work, err := lastResponses(p, targets)
			if err != nil || len(work[0].tests) != n || work[0].tests[n-1].Trigger.Reply.Get("body").Text != "new" {
				t.Fatalf("not all of %d tests got the new response: %v", n, err)
			}
		})
	}
	if small, large := work(50), work(200); large > 6*small {
		t.Errorf("four times the tests took %.1f times the allocations", large/small)
	}
}
