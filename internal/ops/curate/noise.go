package curate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/internal/match/compare"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
)

// Noise stops a test from comparing the fields at paths.
func Noise(p *ops.Project, target string, paths []string) error {
	set, t, err := loadTest(p, target)
	if err != nil {
		return err
	}
	t.Noise = maps.Clone(t.Noise)
	if t.Noise == nil {
		t.Noise = map[string][]string{}
	}
	for _, path := range paths {
		if err := checkNoisePath(t, path); err != nil {
			return err
		}
		t.Noise[path] = []string{}
	}
	if err := rewrite(p, set, t); err != nil {
		return err
	}
	p.Emit(event.NoiseAdded{Set: set.Name, Test: t.Name, Paths: paths})
	if last, err := p.Reports.Results(""); err == nil {
		warnOfUnknownFields(p, t, paths, last.Outcomes(set.Name)[t.Name])
	}
	return nil
}

func checkNoisePath(t *suite.Test, path string) error {
	roots := []string{"body", "header", "trailer"}
	for _, mock := range t.Mocks {
		roots = append(roots, mock.Name)
	}
	at := strings.IndexAny(path, ".[")
	if at < 0 || !slices.Contains(roots, path[:at]) || strings.Trim(path[at:], ".*[]") == "" {
		return ops.Usagef("%q is not one field of %s: write a path below one of %s, as in body.id", path, t.Name, strings.Join(roots, ", "))
	}
	_, err := compare.ParseNoise(map[string][]string{path: nil})
	return err
}

// warnOfUnknownFields tells of a path that names no field, recorded or live, and so may be mistyped.
func warnOfUnknownFields(p *ops.Project, t *suite.Test, paths []string, last *report.Outcome) {
	trees := map[string]tree.Node{"": t.Trigger.Response()}
	for _, mock := range t.Mocks {
		trees[mock.Name] = mock.Request
	}
	var known []string
	for root, n := range trees {
		for path := range shape.Leaves(root, n) {
			known = append(known, path)
		}
		known = append(known, root+"."+learned.Order, root+"."+learned.Connection)
	}
	if last != nil && last.Evidence != nil {
		for _, d := range last.Evidence.Diffs {
			known = append(known, d.Path)
		}
	}
	for _, path := range paths {
		noise, _ := compare.ParseNoise(map[string][]string{path: nil})
		if !slices.ContainsFunc(known, func(field string) bool { return noise.Covers(field, tree.Node{}) }) {
			p.Warn(fmt.Sprintf("%s has no field %s, so that changes nothing yet: check its spelling", t.Name, path))
		}
	}
}
