package inbound

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire/grpcmsg"
	"provenflow/internal/wire/httpmsg"
)

// compared is what a test compares: status, header, trailer and body, without what
// describes the connection or the versions on this machine.
func (r Response) compared(method string) tree.Node {
	header := httpmsg.EndToEnd(r.Header)
	if method != http.MethodHead {
		delete(header, "Content-Length")
	}
	for name, values := range header {
		header[name] = comparedValues(name, values)
	}
	trailer := httpmsg.EndToEnd(r.Trailer)
	if trailer.Get("Grpc-Message") == "" {
		delete(trailer, "Grpc-Message")
	}
	body := httpmsg.BodyTree(header, r.Body)
	if grpcmsg.Is(header) {
		body = grpcmsg.TextTree(r.Body)
	}
	return tree.Obj(
		tree.Int(int64(r.Status)).As("status"),
		httpmsg.HeaderTree(header).As("header"),
		httpmsg.HeaderTree(trailer).OmitEmpty().As("trailer"),
		body.As("body"),
	)
}

func comparedValues(name string, values []string) []string {
	switch {
	case name == "Server" || name == "X-Powered-By":
		return httpmsg.Each(values, httpmsg.WithoutVersions)
	case name == "Set-Cookie":
		return slices.SortedStableFunc(slices.Values(values), byCookieName)
	case slices.Contains(unorderedHeaders, name):
		return sortedItems(values)
	}
	return values
}

func byCookieName(a, b string) int {
	a, _, _ = strings.Cut(a, "=")
	b, _, _ = strings.Cut(b, "=")
	return cmp.Compare(a, b)
}

// unorderedHeaders list names whose order means nothing, and which servers take from sets.
var unorderedHeaders = []string{"Allow", "Vary", "Access-Control-Allow-Methods", "Access-Control-Allow-Headers", "Access-Control-Expose-Headers"}

func sortedItems(values []string) []string {
	if len(values) == 0 {
		return nil
	}
	items := httpmsg.Each(strings.Split(strings.Join(values, ","), ","), strings.TrimSpace)
	slices.Sort(items)
	return []string{strings.Join(items, ", ")}
}

// decode gives a body as tests hold it: decompressed, and gRPC messages as text.
// With an error, it returns as much as made sense.
func decode(header http.Header, raw string) (string, error) {
	if grpcmsg.Is(header) {
		return grpcmsg.ToText(header, raw)
	}
	return httpmsg.ContentCodings(header).Decode(raw)
}

// read reads the body in a replay: all of it, or as much as the recorded client did.
func (r *Response) read(body io.Reader, recorded Response) (err error) {
	if recorded.Open {
		return describe(r.readStart(body, recorded))
	}
	raw, err := httpmsg.ReadAll(body)
	if err == nil {
		r.Body, err = decode(r.Header, raw)
	}
	return describe(err)
}

// describe words an error from reading a response.
func describe(err error) error {
	if httpmsg.Interrupted(err) {
		return errors.New("the app closed the connection in the middle of its response")
	}
	return err
}
