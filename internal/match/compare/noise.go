package compare

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/tree"
)

// Noise is the fields that a user has told us not to compare.
type Noise []noisyField

type noisyField struct {
	steps  []string
	values []*regexp.Regexp
}

// ParseNoise reads noise as Keploy writes it: a path, and the patterns of which a
// live value must match one, or none for any value. A path covers all below
// it; "*" is any one key; a list index may be given or left out.
func ParseNoise(fields map[string][]string) (Noise, error) {
	var noise Noise
	for path, patterns := range fields {
		field := noisyField{steps: steps(path)}
		if len(field.steps) == 0 {
			return nil, fmt.Errorf("noise %q names no field: write a path such as body.id", path)
		}
		for _, pattern := range patterns {
			value, err := regexp.Compile(pattern)
			if err != nil {
				return nil, fmt.Errorf("noise %q: %w", path, err)
			}
			field.values = append(field.values, value)
		}
		noise = append(noise, field)
	}
	return noise, nil
}

// Under returns the noise whose path starts with key, without that step.
func (n Noise) Under(key string) Noise {
	var under Noise
	for _, field := range n {
		if len(field.steps) > 1 && field.steps[0] == key {
			under = append(under, noisyField{field.steps[1:], field.values})
		}
	}
	return under
}

// Covers reports whether the field at path is free to be got.
func (n Noise) Covers(path string, got tree.Node) bool {
	if len(n) == 0 {
		return false
	}
	actual := steps(path)
	return slices.ContainsFunc(n, func(field noisyField) bool {
		return leadsTo(field.steps, actual) && (len(field.values) == 0 ||
			slices.ContainsFunc(field.values, func(value *regexp.Regexp) bool { return value.MatchString(got.Text) }))
	})
}

// steps splits body.items[0].id into body, items, [0] and id.
func steps(path string) []string {
	if len(path) > len("header.") && strings.EqualFold(path[:len("header.")], "header.") {
		path = strings.ToLower(path)
	}
	return strings.FieldsFunc(strings.ReplaceAll(path, "[", ".["), func(r rune) bool { return r == '.' })
}

func leadsTo(pattern, actual []string) bool {
	for _, step := range actual {
		if len(pattern) == 0 {
			break
		}
		want, index := pattern[0], step[0] == '['
		switch {
		case want == step, want == "*" && !index, index && (want == "[]" || want == "[*]" || "["+want+"]" == step):
			pattern = pattern[1:]
		case !index || want[0] == '[':
			return false
		}
	}
	return len(pattern) == 0
}
