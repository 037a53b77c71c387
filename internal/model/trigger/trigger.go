// Package trigger is what sets a test off, such as a request, together with the app's response.
//
// A trigger is a call like any other, but one in which the app is the callee. Its trees are laid
// out by its Driver, and nothing else reads their fields by name. Storing, masking, following
// generated values and comparing therefore work alike for every kind of trigger.
package trigger

import (
	"slices"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// Trigger is one call to the app. Its Destination is where the app takes it,
// its Request what was sent, and its Reply the response, both whole.
type Trigger struct {
	call.Call
	Driver Driver
	Lost   string // why it could not be captured whole, without values
}

// End is when the response was over.
func (t Trigger) End() time.Time { return t.At.Add(t.Took) }

// With returns the trigger with another reply, such as a live one.
func (t Trigger) With(reply tree.Node) Trigger {
	t.Reply = reply
	return t
}

// Response is the part of the reply that a test compares. It is Absent for start-up, which has no trigger.
func (t Trigger) Response() tree.Node {
	if t.Driver == nil {
		return tree.Node{}
	}
	return t.Driver.Response(t)
}

// Summary describes the trigger, and is zero for start-up.
func (t Trigger) Summary() Summary {
	if t.Driver == nil {
		return Summary{}
	}
	return t.Driver.Summarize(t)
}

// Shape is a test's schema_ref, which two tests share if they differ only in values.
func (t Trigger) Shape() string { return t.Driver.Shape(t) }

// Rewrite passes the values of a request or a reply through change, and leaves their names alone.
func Rewrite(message tree.Node, change func(text string) string) tree.Node {
	return RewriteNamed(message, func(_, text string) string { return change(text) })
}

// RewriteNamed is Rewrite, and also tells change the name that the sender gave each value, such as
// a header's. The parts of the message itself, such as its address and its body, have none.
func RewriteNamed(message tree.Node, change func(name, text string) string) tree.Node {
	message, _ = rewrite(message, "", 0, change)
	return message
}

func rewrite(n tree.Node, name string, depth int, change func(name, text string) string) (_ tree.Node, changed bool) {
	if depth > 1 && n.Key != "" {
		name = n.Key
	}
	if was := n.Text; n.Kind == tree.String {
		n.Text = change(name, was)
		return n, n.Text != was
	}
	for i, kid := range n.Kids {
		if kid, ok := rewrite(kid, name, depth+1, change); ok {
			if !changed { // trees are shared
				n.Kids, changed = slices.Clone(n.Kids), true
			}
			n.Kids[i] = kid
		}
	}
	return n, changed
}

// Values lists the texts that Rewrite would change.
func Values(message tree.Node) (texts []string) {
	Rewrite(message, func(text string) string {
		texts = append(texts, text)
		return text
	})
	return texts
}

// NamedValues lists those of them that have a name.
func NamedValues(message tree.Node) (texts []string) {
	RewriteNamed(message, func(name, text string) string {
		if name != "" {
			texts = append(texts, text)
		}
		return text
	})
	return texts
}
