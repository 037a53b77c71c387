package testconfig

import (
	"maps"
	"slices"
	"strings"

	"provenflow/internal/match/compare"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
)

// Check returns how a live response breaks the assertions. byValue compares one
// part of the two responses as the standard config does, outside more noise.
func (c *Config) Check(want, got tree.Node, noise compare.Noise, byValue func(part string, more compare.Noise) []compare.Diff) (diffs []compare.Diff) {
	for _, a := range c.Assertions {
		switch a.Type {
		case status:
			diffs = append(diffs, byValue("status", nil)...)
			diffs = append(diffs, sameField(want, got, "trailer", "Grpc-Status", noise)...)
		case contentType:
			diffs = append(diffs, sameField(want, got, "header", "Content-Type", noise)...)
		case headers:
			diffs = slices.Concat(diffs, byValue("header", a.ignored), byValue("trailer", nil))
		case body:
			diffs = append(diffs, byValue("body", a.ignored)...)
		case schema:
			diffs = append(diffs, a.schemaDiffs(want.Get("body"), got.Get("body"), slices.Concat(noise, a.ignored))...)
		}
	}
	return diffs
}

func sameField(want, got tree.Node, part, name string, noise compare.Noise) []compare.Diff {
	d := compare.Diff{Path: part + "." + name, Want: want.Get(part).Get(name), Got: got.Get(part).Get(name)}
	// A multipart boundary is new each time.
	a, _, _ := strings.Cut(d.Want.String(), "boundary=")
	b, _, _ := strings.Cut(d.Got.String(), "boundary=")
	if a == b || noise.Covers(d.Path, d.Got) {
		return nil
	}
	return []compare.Diff{d}
}

// schemaDiffs names each recorded path that is gone, but none below one that it named.
func (a Assertion) schemaDiffs(want, got tree.Node, noise compare.Noise) (diffs []compare.Diff) {
	recorded, live := shape.Of("body", want, shape.Key), shape.Of("body", got, shape.Key)
	named := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(recorded)) {
		if named[path[:max(0, strings.LastIndexAny(path, ".["))]] {
			named[path] = true
			continue
		}
		if odd, ok := a.fits(recorded[path], live[path]); !ok && !noise.Covers(path, odd) {
			first := slices.Max(slices.Collect(maps.Keys(recorded[path])))
			named[path], diffs = true, append(diffs, compare.Diff{Path: path, Want: recorded[path][first], Got: odd})
		}
	}
	return diffs
}

// fits reports whether the live values at a path may stand for the recorded ones, or returns one that may not.
func (a Assertion) fits(recorded, live map[tree.Kind]tree.Node) (odd tree.Node, ok bool) {
	for _, kind := range slices.Sorted(maps.Keys(live)) {
		switch _, known := recorded[kind]; {
		case known:
			ok = true
		case bool(a.Config.MatchType):
			return live[kind], false
		default:
			odd = live[kind]
		}
	}
	return odd, ok || len(live) > 0 && !recorded[tree.Object].Exists() && !recorded[tree.List].Exists()
}
