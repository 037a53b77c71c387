package inbound

import (
	"net/http"
	"testing"
)

func TestShape(t *testing.T) {
	type parts struct {
		method, target, request, mediaType, response string
		status                                       int
	}
	ref := func(edit func(*parts)) string {
		p := parts{"POST", "/orders/7?page=1&sort=up", `{"n":1}`, "application/json", `{"items":[{"id":1}],"by":{"10442":true}}`, 200}
		edit(&p)
		return (Exchange{
			Request:  Request{Method: p.method, URL: "http://localhost" + p.target, Body: p.request},
			Response: Response{Status: p.status, Header: http.Header{"Content-Type": {p.mediaType}}, Body: p.response},
		}).Trigger().Shape()
	}
	for name, c := range map[string]struct {
		edit func(*parts)
		same bool
	}{
		"other values":           {func(p *parts) { p.target, p.request = "/orders/8?sort=down&page=2", `{"n":2}` }, true},
		"more items, other keys": {func(p *parts) { p.response = `{"by":{"70001":false},"items":[{"id":1},{"id":2}]}` }, true},
		"a charset":              {func(p *parts) { p.mediaType += "; charset=utf-8" }, true},
		"a field's number":       {func(p *parts) { p.response = `{"items":[{"id":1}],"by":{"7":true}}` }, false},
		"method":                 {func(p *parts) { p.method = "PUT" }, false},
		"path":                   {func(p *parts) { p.target = "/users/7?page=1&sort=up" }, false},
		"query name":             {func(p *parts) { p.target = "/orders/7?page=1" }, false},
		"status":                 {func(p *parts) { p.status = 201 }, false},
		"media type":             {func(p *parts) { p.mediaType = "text/plain" }, false},
		"a request's type":       {func(p *parts) { p.request = `{"n":"1"}` }, false},
		"no request body":        {func(p *parts) { p.request = "" }, false},
		"an empty list":          {func(p *parts) { p.response = `{"items":[],"by":{"10442":true}}` }, false},
	} {
		if same := ref(c.edit) == ref(func(*parts) {}); same != c.same {
			t.Errorf("%s: same ref is %t", name, same)
		}
	}
}
