package text

import (
	"fmt"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/ops/event"
)

// Block returns the NEXT block, below the CI recipe if it has one.
func Block(b gate.Block) (lines []Line) {
	if b.Recipe != "" {
		lines = Plain(strings.Split("The CI recipe, for "+gate.Workflow+":\n\n"+b.Recipe, "\n")...)
	}
	phase := field("phase:", string(b.Phase))
	if severity := (event.Next{Block: b}).Severity(); severity != event.Info {
		phase = []Line{{Label: phase[0].Rest, Severity: severity}}
	}
	return slices.Concat(lines, []Line{{Label: "=== KEPLOY NEXT ===", Severity: event.Summary}},
		phase, list("causes:", b.Causes), field("summary:", b.Summary), list("caveats:", b.Caveats), list("failures:", b.Failures),
		field("ask:", b.Ask), field("do:", b.Do), field("run:", b.Run), field("commit:", gate.Words(b.Commit...)), list("options:", b.Options),
		Plain("==================="))
}

func field(key, value string) []Line {
	line := fmt.Sprintf("%-10s%s", key, value)
	switch {
	case value == "":
		return nil
	case key == "run:" || key == "commit:": // the lines that people copy
		return []Line{{key, line[len(key):], event.Summary}}
	}
	return Plain(line)
}

func list[T any](key string, items []T) []Line {
	if len(items) == 0 {
		return nil
	}
	lines := Plain(key)
	for _, item := range items {
		lines = append(lines, say("  - %v", item)...)
	}
	return lines
}
