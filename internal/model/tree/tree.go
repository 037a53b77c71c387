// Package tree is the one shape that every request, reply and response is
// reduced to, so that comparing, learning and masking are written once.
package tree

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// MaxDepth bounds the nesting of a tree that is read from JSON or YAML.
const MaxDepth = 1000

// TimeLayout spells the times of binary formats. Its width is fixed, so that every time has the same form.
const TimeLayout = "2006-01-02T15:04:05.000000000Z07:00"

// Kind is the type of a node.
type Kind uint8

// The zero Kind, Absent, stands for a field that is not there.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Object
	List
)

func (k Kind) String() string {
	return [...]string{"absent", "null", "boolean", "number", "string", "object", "list"}[k]
}

// Node is a value with named, ordered parts. Nodes are shared, and never
// changed once built.
type Node struct {
	Key  string // its name in the parent object
	Kind Kind
	Text string // a string's bytes, or a number or boolean as written
	Kids []Node
}

// Str returns a string node, which may hold any bytes.
func Str(s string) Node { return Node{Kind: String, Text: s} }

// Num returns a number node. The digits are kept as written, so no precision is lost.
func Num(digits string) Node { return Node{Kind: Number, Text: digits} }

// Int returns a number node.
func Int(n int64) Node { return Num(strconv.FormatInt(n, 10)) }

// Boolean returns a boolean node.
func Boolean(b bool) Node { return Node{Kind: Bool, Text: strconv.FormatBool(b)} }

// Nil returns a null node.
func Nil() Node { return Node{Kind: Null} }

// Obj returns an object of the fields that are not Absent. It keeps the slice.
func Obj(fields ...Node) Node {
	return Node{Kind: Object, Kids: slices.DeleteFunc(fields, func(n Node) bool { return n.Kind == Absent })}
}

// Arr returns a list. It keeps the slice.
func Arr(items ...Node) Node { return Node{Kind: List, Kids: items} }

// Strings returns a list of strings.
func Strings(items []string) Node {
	kids := make([]Node, len(items))
	for i, s := range items {
		kids[i] = Str(s)
	}
	return Arr(kids...)
}

// StringMap returns an object of strings, in the order of their names.
func StringMap(values map[string]string) Node {
	var fields []Node
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fields = append(fields, Str(values[name]).As(name))
	}
	return Obj(fields...)
}

// As names the node, making it a field for Obj.
func (n Node) As(key string) Node {
	n.Key = key
	return n
}

// With returns an object of n's fields, and then those that are not Absent.
func (n Node) With(fields ...Node) Node { return Obj(slices.Concat(n.Kids, fields)...) }

// Map returns n with what change makes of each field or item. Fields keep their keys.
func (n Node) Map(change func(i int, kid Node) Node) Node {
	kids := make([]Node, len(n.Kids))
	for i, kid := range n.Kids {
		kids[i] = change(i, kid).As(kid.Key)
	}
	n.Kids = kids
	return n
}

// OmitEmpty returns Absent for an empty string, list or object, and for false.
func (n Node) OmitEmpty() Node {
	if n.Kind != Null && n.Text == "" && len(n.Kids) == 0 || n.Kind == Bool && !n.True() {
		return Node{}
	}
	return n
}

// Get returns the first field of that name, or Absent.
func (n Node) Get(key string) Node {
	for i := range n.Kids {
		if n.Kids[i].Key == key {
			return n.Kids[i]
		}
	}
	return Node{}
}

// Exists reports whether the node is not Absent.
func (n Node) Exists() bool { return n.Kind != Absent }

// True reports whether the node is the boolean true.
func (n Node) True() bool { return n.Kind == Bool && n.Text == "true" }

// Int returns the node's integer value, or 0 if it has none.
func (n Node) Int() int64 {
	v, _ := strconv.ParseInt(n.Text, 10, 64)
	return v
}

// Equal reports whether two nodes hold the same values in the same order.
func (n Node) Equal(o Node) bool {
	return n.Kind == o.Kind && n.Text == o.Text &&
		slices.EqualFunc(n.Kids, o.Kids, func(a, b Node) bool { return a.Key == b.Key && a.Equal(b) })
}

// Sharing returns n, which nothing else may hold yet, with the memory of like
// wherever the two are equal.
func (n Node) Sharing(like Node) Node {
	n.share(like)
	return n
}

func (n *Node) share(like Node) (equal bool) {
	equalKids := len(n.Kids) == len(like.Kids)
	for i := range min(len(n.Kids), len(like.Kids)) {
		equalKids = n.Kids[i].share(like.Kids[i]) && equalKids
	}
	if equalKids {
		n.Kids = like.Kids
	}
	if n.Key == like.Key {
		n.Key = like.Key
	}
	if n.Text == like.Text {
		n.Text = like.Text
	}
	return equalKids && n.Kind == like.Kind && n.Key == like.Key && n.Text == like.Text
}

// Texts yields every key, string and number in the tree.
func (n Node) Texts() iter.Seq[string] {
	return func(yield func(string) bool) { n.texts(yield) }
}

func (n Node) texts(yield func(string) bool) bool {
	if n.Key != "" && !yield(n.Key) || (n.Kind == String || n.Kind == Number) && !yield(n.Text) {
		return false
	}
	for i := range n.Kids {
		if !n.Kids[i].texts(yield) {
			return false
		}
	}
	return true
}

// Rewrite returns the tree with every key, string and number passed through
// change. Parts that did not change are shared with n.
func (n Node) Rewrite(change func(string) string) Node {
	n.rewrite(change)
	return n
}

func (n *Node) rewrite(change func(string) string) (changed bool) {
	key, text := n.Key, n.Text
	if key != "" {
		n.Key = change(key)
	}
	if n.Kind == String || n.Kind == Number {
		n.Text = change(text)
	}
	copied := false
	for i, kid := range n.Kids {
		if kid.rewrite(change) {
			if !copied {
				n.Kids, copied = slices.Clone(n.Kids), true
			}
			n.Kids[i] = kid
		}
	}
	return copied || n.Key != key || n.Text != text
}

// Holds reports whether value is in any text of the trees.
func Holds(value string, trees ...Node) bool {
	for text := range Arr(trees...).Texts() {
		if strings.Contains(text, value) {
			return true
		}
	}
	return false
}
