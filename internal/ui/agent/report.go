package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"provenflow/internal/ops"
	"provenflow/internal/store/report"
	"provenflow/internal/ui/format"
)

type reportInput struct {
	Run        string   `json:"run,omitempty" jsonschema:"such as test-run-3, or the path of a run; default: the latest"`
	FailedOnly *bool    `json:"failed_only,omitempty" jsonschema:"default true; false adds passed and quarantined tests, and each endpoint's latency"`
	MocksOnly  bool     `json:"mock_mismatches_only,omitempty" jsonschema:"only failures whose calls were wrong, and only their calls"`
	Fields     []string `json:"fields,omitempty" jsonschema:"only these, uncut: dotted paths with [] for a list's items, as in failures[].diffs[].path"`
	Set        string   `json:"test_set,omitempty" jsonschema:"only this set's failures"`
	Test       string   `json:"test_case,omitempty" jsonschema:"only this test's failure"`
}

func (s *server) getReport(_ context.Context, in reportInput) (string, error) {
	return query(s, func(p *ops.Project) (any, error) {
		results, err := p.Reports.Results(in.Run)
		if err != nil {
			return nil, err
		}
		view := in.filter(format.NewView(results))
		if len(in.Fields) > 0 {
			return onlyFields(view, in.Fields)
		}
		if in.Set == "" && in.Test == "" {
			view = view.Grouped()
		}
		return brief(view), nil
	})
}

func (in reportInput) filter(v format.View) format.View {
	v.Failures = slices.DeleteFunc(v.Failures, func(f format.Failure) bool {
		return in.Set != "" && f.Set != in.Set || in.Test != "" && f.Test != in.Test || in.MocksOnly && !f.CallsWrong()
	})
	if in.MocksOnly {
		for i := range v.Failures {
			v.Failures[i].Diffs, v.Failures[i].Response = nil, nil
		}
	}
	// Whoever names fields has said what they want.
	failedOnly := len(in.Fields) == 0
	if in.FailedOnly != nil {
		failedOnly = *in.FailedOnly
	}
	if failedOnly {
		v.Passed, v.Quarantined, v.Endpoints = nil, nil, nil
	}
	return v
}

// brief cuts a view down until it fits: the more failures, the less of each.
func brief(full format.View) (v format.View) {
	for n := 16; n > 0; n /= 2 {
		v = full.Within(format.Limits{Failures: n, Items: max(n/2, 1), Rows: 8 * n, Body: 400})
		for i := range v.Failures {
			f := &v.Failures[i]
			if f.Response != nil {
				f.Response = &report.Response{Status: f.Response.Status, Body: f.Response.Body}
			}
			for _, m := range f.Unanswered {
				if m.Nearest != nil {
					m.Nearest.Request = ""
				}
			}
		}
		if data, _ := report.JSON(v); len(data) <= maxAnswer/2 {
			break
		}
	}
	return v
}

// onlyFields keeps the named fields, and lists under no_match those that are nowhere.
func onlyFields(v format.View, fields []string) (any, error) {
	data, err := report.JSON(v)
	if err != nil {
		return nil, err
	}
	var whole map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&whole); err != nil {
		return nil, err
	}
	picked := map[string]any{}
	var unmatched []string
	for _, field := range fields {
		steps := strings.Split(strings.ReplaceAll(field, "[]", ""), ".")
		if slices.Contains(steps, "") || strings.ContainsAny(strings.Join(steps, ""), "[]") {
			return nil, fmt.Errorf("field %q is not a path such as failures[].diffs[].path", field)
		}
		if _, found := pick(whole, steps, picked); !found {
			unmatched = append(unmatched, field)
		}
	}
	if len(unmatched) > 0 {
		picked["no_match"] = unmatched
	}
	return picked, nil
}

// pick adds what is at the end of steps to into, which is what was picked from the same value before.
func pick(from any, steps []string, into any) (picked any, found bool) {
	if len(steps) == 0 {
		return from, true
	}
	switch from := from.(type) {
	case []any:
		items, _ := into.([]any)
		if items == nil {
			items = make([]any, len(from))
		}
		found = len(from) == 0
		for i, item := range from {
			var has bool
			items[i], has = pick(item, steps, items[i])
			found = found || has
		}
		return items, found
	case map[string]any:
		object, _ := into.(map[string]any)
		if object == nil {
			object = map[string]any{}
		}
		if value, ok := from[steps[0]]; ok {
			if picked, found = pick(value, steps[1:], object[steps[0]]); found {
				object[steps[0]] = picked
			}
		}
		return object, found
	}
	return into, false
}

type runSummary struct {
	Run     string            `json:"run"`
	Started string            `json:"started,omitempty"`
	Verdict string            `json:"verdict"`
	Partial string            `json:"partial,omitempty"`
	Tests   format.TestCounts `json:"tests"`
}

// latestRuns is how many runs are listed.
const latestRuns = 10

func listReports(p *ops.Project) ([]runSummary, error) {
	runs, err := p.Reports.Runs()
	list := []runSummary{}
	for _, run := range runs[:min(len(runs), latestRuns)] {
		if results, err := p.Reports.Results(run); err != nil {
			list = append(list, runSummary{Run: run, Verdict: "unreadable: " + err.Error()})
		} else {
			v := format.NewView(results)
			list = append(list, runSummary{run, v.Started.Format(time.RFC3339), v.Verdict, v.Partial, v.Tests})
		}
	}
	return list, err
}
