package httpmsg

import (
	"net/http"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// Protocol returns p with the hooks that every version of HTTP shares.
func Protocol(p call.Protocol) call.Protocol {
	p.Label, p.Credentials = Label, Credentials{}
	p.Kind = func(request, _ tree.Node) call.Kind {
		switch request.Get("method").Text {
		case http.MethodGet, http.MethodHead, http.MethodOptions:
			return call.Fetch
		}
		return call.Effect
	}
	p.WalkRequest = func(w call.Walker, request tree.Node) tree.Node {
		return w.About(request.Get("path").Text).Value("", request)
	}
	p.Refused = func(reply tree.Node) bool {
		return reply.Get("header").Exists() && reply.Get("status").Int() >= http.StatusBadRequest
	}
	return p
}
