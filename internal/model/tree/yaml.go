package tree

import (
	"encoding/base64"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// flowWidth is the longest text that a list or object may hold and still be
// written on one line, as a table's rows are.
const flowWidth = 400

// IsZero lets yaml's omitempty leave out an Absent node.
func (n Node) IsZero() bool { return n.Kind == Absent }

// MarshalYAML implements yaml.Marshaler.
func (n Node) MarshalYAML() (any, error) { return n.YAML(), nil }

// YAML returns a form of the tree that reads back as the same bytes.
func (n Node) YAML() *yaml.Node { return n.toYAML(false) }

func (n Node) toYAML(inList bool) *yaml.Node {
	switch n.Kind {
	case Absent, Null:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case Bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	case Number:
		y := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
		if tag := y.ShortTag(); tag != "!!int" && tag != "!!float" {
			y.Tag = "!!float"
		}
		return y
	case String:
		return textToYAML(n.Text)
	}
	y := &yaml.Node{Kind: yaml.SequenceNode}
	if n.Kind == Object {
		y.Kind = yaml.MappingNode
	}
	if (n.Kind == List || inList) && n.fitsOneLine() {
		y.Style = yaml.FlowStyle
	}
	for _, kid := range n.Kids {
		if n.Kind == Object {
			y.Content = append(y.Content, textToYAML(kid.Key))
		}
		y.Content = append(y.Content, kid.toYAML(n.Kind == List))
	}
	return y
}

func (n Node) fitsOneLine() bool {
	width := 0
	for _, kid := range n.Kids {
		width += len(kid.Key) + len(kid.Text)
		if len(kid.Kids) > 0 || width > flowWidth || strings.Contains(kid.Text, "\n") {
			return false
		}
	}
	return true
}

func textToYAML(s string) *yaml.Node {
	if !utf8.ValidString(s) {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!binary", Value: base64.StdEncoding.EncodeToString([]byte(s))}
	}
	y := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	// yaml.v3 corrupts block scalars that start with white space or hold unusual
	// line breaks. An editor that trims the file's end would change trailing ones.
	unusual := func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }
	if s == "<<" || s != strings.TrimLeft(s, " \t\n") || strings.HasSuffix(s, "\n\n") || strings.Contains(s, "\t\n") || strings.ContainsFunc(s, unusual) {
		y.Style = yaml.DoubleQuotedStyle
	}
	return y
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (n *Node) UnmarshalYAML(y *yaml.Node) (err error) {
	*n, err = FromYAML(y)
	return err
}

// FromYAML reads a tree. The zero yaml.Node is Absent.
func FromYAML(y *yaml.Node) (Node, error) {
	if y.IsZero() {
		return Node{}, nil
	}
	return fromYAML(y, 0)
}

func fromYAML(y *yaml.Node, depth int) (Node, error) {
	switch {
	case depth > MaxDepth:
		return Node{}, fmt.Errorf("line %d: nested deeper than %d levels", y.Line, MaxDepth)
	case y.Kind == yaml.AliasNode:
		return Node{}, fmt.Errorf("line %d: an alias (*%s) cannot be used here: write the value out", y.Line, y.Value)
	case y.Kind == yaml.ScalarNode:
		return scalarFromYAML(y)
	}
	kids := make([]Node, len(y.Content))
	for i, part := range y.Content {
		var err error
		if kids[i], err = fromYAML(part, depth+1); err != nil {
			return Node{}, err
		}
	}
	if y.Kind != yaml.MappingNode {
		return Arr(kids...), nil
	}
	fields := make([]Node, len(kids)/2)
	for i := range fields {
		fields[i] = kids[2*i+1].As(kids[2*i].Text)
	}
	return Obj(fields...), nil
}

func scalarFromYAML(y *yaml.Node) (Node, error) {
	switch y.ShortTag() {
	case "!!null":
		return Nil(), nil
	case "!!bool":
		return Boolean(strings.EqualFold(y.Value, "true")), nil
	case "!!int", "!!float":
		return Num(y.Value), nil
	case "!!binary":
		raw, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(y.Value), ""))
		if err != nil {
			return Node{}, fmt.Errorf("line %d: a !!binary value is not base64: %w", y.Line, err)
		}
		return Str(string(raw)), nil
	}
	return Str(y.Value), nil
}
