package secret

import (
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

// A call's credential is masked, so that any will do in a replay. That is right
// only for the app's own: one that it was handed must be the one that it passes on.

// pairsOf is the known secrets that make up a value, or nothing if a part of it is unknown.
func (f *Finder) pairsOf(at field, value string) (pairs []*pair) {
	if p := f.table.get(value); p != nil {
		return []*pair{p}
	}
	for _, part := range partsOf(at, value) {
		p := f.table.get(part)
		if p == nil {
			return nil
		}
		pairs = append(pairs, p)
	}
	return pairs
}

// Unmasked spells out the withheld credentials of a call that are not the app's own. Call then gives them their stand-ins.
func (f *Finder) Unmasked(c call.Call) call.Call {
	credentials := f.protocols.Of(&c).Credentials
	if credentials == nil {
		return c
	}
	c.Request = credentials.Unmask(&c, func(credential tree.Node) bool {
		isData := f.constants[credential.Text] && credentials.MayBeData(c.Request, credential.Key)
		show := isData || f.public[credential.Text] || f.wasHanded(credential)
		if !show {
			f.masked.add(credential.Key)
		}
		return show
	})
	return c
}

// wasHanded reports whether all of a credential came from a client or a dependency, and will be hidden if it is spelled out.
func (f *Finder) wasHanded(credential tree.Node) bool {
	handed, own := false, strings.Contains(credential.Text, ", ") // a list has parts that the app computes
	walker{names: f.names, visit: func(at field, value []byte) {
		pairs := f.pairsOf(at, string(value))
		own = own || len(pairs) == 0
		for _, p := range pairs {
			handed, own = true, own || !p.handed
		}
	}}.value(sensitive.As(credential.Key, sensitive.Token), []byte(credential.Text), 0)
	return handed && !own && f.Text(f.walker().named(credential.Key, credential.Text)) != credential.Text
}
