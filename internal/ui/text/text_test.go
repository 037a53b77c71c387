package text

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"provenflow/internal/ops/event"
	"provenflow/verdicts"
)

// An event with no case would be dropped in silence, and the compiler cannot see that.
func TestEveryEventIsWorded(t *testing.T) {
	source := func(pattern string) (text string) {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			data, _ := os.ReadFile(file)
			text += string(data)
		}
		return text
	}
	events, wording := source("../../ops/event/*.go"), source("*.go")
	for declared, used := range map[string]string{`(\w+)\) Severity\(\)`: "case event.%s:", `(\w+) +(?:Notice|Change) = `: "\tevent.%s: "} {
		names := regexp.MustCompile(declared).FindAllStringSubmatch(events, -1)
		if len(names) == 0 {
			t.Errorf("nothing in ops/event matches %s", declared)
		}
		for _, name := range names {
			if !strings.Contains(wording, fmt.Sprintf(used, name[1])) {
				t.Errorf("event.%s has no wording", name[1])
			}
		}
	}
}

func TestJudgingLines(t *testing.T) {
	quarantined := func(reasons ...verdicts.Reason) (tests []event.Quarantine) {
		for _, reason := range reasons {
			tests = append(tests, event.Quarantine{Entry: verdicts.Entry{Reason: reason}})
		}
		return tests
	}
	flags := verdicts.Evidence{Calls: []verdicts.Call{{Protocol: "HTTP", Call: "GET /flags", Destination: "flags:80", Phase: verdicts.NoMatch}}}
	for want, e := range map[string]event.Event{
		"RECORDING LOST  too long":                       event.TrafficLost{Cause: "too long"},
		"RECORDING LOST  s (outside any test): too long": event.TrafficLost{Set: "s", Cause: "too long"},
		"RECORDING LOST  s/a: too long":                  event.TrafficLost{Set: "s", Test: "a", Cause: "too long"},

		"JUDGED  s: 5 replayable, 3 quarantined (2 flaky/flipped, 1 flaky/unstable_order); wrote s/verdicts.yaml: commit it": event.Judged{
			Set: "s", Path: "s/verdicts.yaml", Replayable: 5, Quarantined: quarantined(verdicts.UnstableOrder, verdicts.Flipped, verdicts.Flipped), Change: verdicts.Written},
		"JUDGED  s: 5 replayable, 1 quarantined (1 flaky/unstable_order); s/verdicts.yaml unchanged": event.Judged{
			Set: "s", Path: "s/verdicts.yaml", Replayable: 5, Quarantined: quarantined(verdicts.UnstableOrder), Change: verdicts.Unchanged},
		"JUDGED  s: 5 replayable, 0 quarantined; it needs no verdicts.yaml": event.Judged{Set: "s", Replayable: 5},

		"SET FAILED  s: outside any test, HTTP GET /flags to flags:80 (no_match); CI would be red, whatever is quarantined": event.SetFailed{Set: "s", Evidence: flags, Red: true},
	} {
		if diff := cmp.Diff("["+want+"]", fmt.Sprint(Verbosity{}.Lines(e))); diff != "" {
			t.Error(diff)
		}
	}
}
