package secret

import (
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// request walks what an app sent to a dependency, under the names that its protocol gives.
func (w walker) request(p *call.Protocol, request tree.Node) tree.Node {
	switch {
	case p.SQL != nil:
		return w.sqlRequest(*p.SQL, request)
	case p.WalkRequest != nil:
		return p.WalkRequest(w, request)
	}
	return w.node(field{}, request)
}

// reply walks the dependency's answer.
func (w walker) reply(p *call.Protocol, request, reply tree.Node) tree.Node {
	switch {
	case p.SQL != nil:
		return w.sqlReply(*p.SQL, request, reply)
	case p.WalkReply != nil:
		return p.WalkReply(w, request, reply)
	}
	return w.node(field{}, reply)
}

// Value implements call.Walker.
func (w walker) Value(name string, n tree.Node) tree.Node { return w.node(w.field(name), n) }

// File implements call.Walker.
func (w walker) File(path string, content tree.Node) tree.Node {
	content.Text = edited(content.Text, func(text []byte) { w.in(path).fileContent(path, text) })
	return content
}

// About implements call.Walker.
func (w walker) About(subject string) call.Walker { return w.in(subject) }
