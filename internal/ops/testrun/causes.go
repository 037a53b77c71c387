package testrun

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/ops/event"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
)

// explain files a failed test under the causes of the run.
func (r *setRun) explain(t replay.TestResult, failed *event.TestFailed) {
	e, causes := failed.Evidence, &r.record.Causes
	failed.Grouped, e.Repeats = true, len(t.Changes) > 0
	for _, change := range t.Changes {
		key := [2]string{change.ID, change.Variant}
		at, known := r.causeAt[key]
		if !known {
			at, r.causeAt[key] = len(*causes), len(*causes)
			*causes = append(*causes, report.Cause{Number: at + 1, Change: change})
		}
		cause := &(*causes)[at]
		if change.Remedy != report.Accept {
			cause.Remedy = change.Remedy
		}
		if t.Name != report.OutsideTests {
			cause.Count++
		}
		cause.Tests, e.Causes, e.Repeats = append(cause.Tests, r.set.Name+"/"+t.Name), append(e.Causes, cause.Number), e.Repeats && known && change.Complete
	}
}

// endCauses gives each cause its command, and lists a cause in the NEXT block in place of the many tests that it fails.
func (g *gateRun) endCauses() {
	var shared []string
	for i := range g.record.Causes {
		cause := &g.record.Causes[i]
		switch cause.Remedy {
		case report.Accept:
			cause.Next, g.run.Acceptable = g.Shell.Keploy("accept", strconv.Itoa(cause.Number)), true
		case report.Refresh:
			words := []string{"refresh"}
			if g.run.Refreshable = true; cause.Live != "" {
				words = append(words, "--live", cause.Live)
				if !slices.Contains(g.run.Live, cause.Live) {
					g.run.Live = append(g.run.Live, cause.Live)
				}
			}
			cause.Next = g.Command(words...)
		}
		if g.repeated[cause.Number] {
			shared = append(shared, fmt.Sprintf("cause %d: %s, %s", cause.Number, cause.What, cause.Reach()))
		}
	}
	if g.run.Failures = append(shared[:min(len(shared), maxFailures)], g.run.Failures...); len(g.record.Causes) > 0 {
		g.Emit(event.Causes{Causes: g.record.Causes})
	}
}

// emitMoreCalls names each endpoint that makes more calls than it did, as one does that has gained a query in a loop.
func (r *setRun) emitMoreCalls(tests []replay.TestResult) {
	most, recorded := map[string]event.MoreCalls{}, r.set.TestsByName()
	for _, t := range tests {
		if t.Made > t.Recorded {
			e := event.MoreCalls{Set: r.set.Name, Test: t.Name, Endpoint: recorded[t.Name].Trigger.Summary().Endpoint, Calls: t.Made, Recorded: t.Recorded}
			if known := most[e.Endpoint]; e.Calls-e.Recorded > known.Calls-known.Recorded {
				most[e.Endpoint] = e
			}
		}
	}
	const mostNamed = 10
	list := slices.SortedFunc(maps.Values(most), func(a, b event.MoreCalls) int {
		return cmp.Or(b.Calls-b.Recorded-(a.Calls-a.Recorded), strings.Compare(a.Endpoint, b.Endpoint))
	})
	for _, e := range list[:min(len(list), mostNamed)] {
		r.Emit(e)
	}
}
