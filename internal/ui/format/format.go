// Package format renders the record of a gate run: as JUnit, HTML, a GitHub job summary, JSON and text.
//
// Most formats start from a View, which sorts the outcomes for reading and can be cut down to size.
// To add a format, write its render function in a file of its own, and list it in formats.
package format

import (
	"path/filepath"

	"github.com/google/renameio/v2/maybe"

	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
)

// formats are the files that every gate run leaves in its folder.
var formats = []struct {
	file   string
	render func(event.Run) ([]byte, error)
	early  bool // also written before the first test; only for a format that can say that the run is unfinished
}{
	{"junit.xml", junit, false},
	{pageFile, page, true},
}

// WriteAll writes a gate run in every format. It serves as ops.Options.WriteReports.
func WriteAll(p *ops.Project, run event.Run) error {
	for _, f := range formats {
		if !run.Ended && !f.early {
			continue
		}
		data, err := f.render(run)
		if err == nil {
			err = maybe.WriteFile(p.Env.Abs(filepath.Join(run.Dir, f.file)), data, 0o644)
		}
		if err != nil {
			return p.Env.AsGiven(run.Dir, err)
		}
	}
	if summary := p.Env.Get("GITHUB_STEP_SUMMARY"); summary != "" && len(run.Sets) > 0 {
		if err := appendSummary(p.Env.Abs(summary), NewView(run.Results)); err != nil {
			p.Warn("cannot write GITHUB_STEP_SUMMARY: " + p.Env.AsGiven(summary, err).Error())
		}
	}
	for _, failure := range run.Failures {
		if _, compared := failure.(event.TestFailed); compared {
			p.Emit(event.PageWritten{Path: filepath.Join(run.Dir, pageFile)})
			break
		}
	}
	return nil
}
