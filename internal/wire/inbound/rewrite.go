package inbound

import (
	"net/http"

	"provenflow/internal/wire/httpmsg"
)

// Rewrite returns the request with its URL, body and header values passed through change.
func (r Request) Rewrite(change func(string) string) Request {
	r.URL, r.Body, r.Header = change(r.URL), change(r.Body), rewriteHeader(r.Header, change)
	return r
}

// Texts returns all that Rewrite would change, in no fixed order.
func (r Request) Texts() []string {
	texts := []string{r.URL, r.Body}
	for _, values := range r.Header {
		texts = append(texts, values...)
	}
	return texts
}

// Rewrite returns the response with its body and the values of its header and trailer passed through change.
func (r Response) Rewrite(change func(string) string) Response {
	r.Body, r.Header, r.Trailer = change(r.Body), rewriteHeader(r.Header, change), rewriteHeader(r.Trailer, change)
	return r
}

func rewriteHeader(header http.Header, change func(string) string) http.Header {
	changed := make(http.Header, len(header))
	for name, values := range header {
		changed[name] = httpmsg.Each(values, change)
	}
	return changed
}
