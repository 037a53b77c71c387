// Package shape describes messages by their fields, without their values.
package shape

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/model/tree"
	"provenflow/urlshape"
)

// Walk visits a tree, parents first, under the paths that a comparison gives.
// Text that holds JSON is opened. visit says whether to go below a node.
func Walk(path string, n tree.Node, visit func(path string, n tree.Node) bool) {
	walk(path, n, func(key string) string { return key }, strconv.Itoa, visit)
}

func walk(path string, n tree.Node, key func(string) string, index func(int) string, visit func(string, tree.Node) bool) {
	if opened, ok := tree.FromJSON(n.Text); ok {
		n = opened
	}
	if !n.Exists() || !visit(path, n) {
		return
	}
	for i, kid := range n.Kids {
		if n.Kind == tree.List {
			walk(path+"["+index(i)+"]", kid, key, index, visit)
		} else {
			walk(strings.TrimPrefix(path+"."+key(kid.Key), "."), kid, key, index, visit)
		}
	}
}

// Leaves returns each value of a tree by its path. An empty list or object is a value.
func Leaves(path string, n tree.Node) map[string]tree.Node {
	leaves := map[string]tree.Node{}
	Walk(path, n, func(path string, n tree.Node) bool {
		if len(n.Kids) == 0 {
			leaves[path] = n
		}
		return true
	})
	return leaves
}

// Fields holds, under paths such as body.items[].id, the first value of each type that stands there.
type Fields map[string]map[tree.Kind]tree.Node

// Of returns the fields of a tree, with each key as key spells it.
func Of(path string, n tree.Node, key func(string) string) Fields {
	fields := Fields{}
	walk(path, n, key, func(int) string { return "" }, func(path string, n tree.Node) bool {
		if fields[path] == nil {
			fields[path] = map[tree.Kind]tree.Node{}
		}
		if _, seen := fields[path][n.Kind]; !seen {
			fields[path][n.Kind] = n
		}
		return true
	})
	return fields
}

// Key is a field's name, or {} for a key that is itself a value, as in an object keyed by ids.
// A name may hold digits, as line2, sha256 and the numbers of protobuf fields do.
func Key(key string) string {
	digits := 0
	for _, c := range key {
		if '0' <= c && c <= '9' {
			digits++
		}
	}
	if urlshape.Segment(key) == urlshape.Value && (digits > 3 || strings.LastIndex(key, "@") > 0) {
		return urlshape.Value
	}
	return key
}

func (f Fields) String() string {
	var text strings.Builder
	for _, path := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintf(&text, "%q %d\n", path, slices.Sorted(maps.Keys(f[path])))
	}
	return text.String()
}
