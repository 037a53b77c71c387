package format

import (
	"encoding/json"

	"provenflow/gate"
	"provenflow/internal/store/report"
)

// JSON is a run as keploy report --json prints it.
func JSON(results *report.Results) ([]byte, error) { return report.JSON(NewView(results)) }

// StatusJSON is the NEXT block as keploy status --json prints it: one object, in which no list is null.
func StatusJSON(b gate.Block) ([]byte, error) {
	b.Causes, b.Caveats, b.Failures = orEmpty(b.Causes), orEmpty(b.Caveats), orEmpty(b.Failures)
	b.Commit, b.Options = orEmpty(b.Commit), orEmpty(b.Options)
	return json.MarshalIndent(b, "", "  ")
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
