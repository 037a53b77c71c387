package inbound

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"provenflow/internal/wire/grpcmsg"
	"provenflow/internal/wire/httpmsg"
)

// opaqueMethod is the method of a connection that was not HTTP.
const opaqueMethod = "TCP"

// urlOf writes a request's URL. A target that is no path (the * of OPTIONS, or
// a whole URL) stands after a "#".
func urlOf(port int, header http.Header, target string) string {
	host := header.Get("Host")
	if host == "" || strings.ContainsAny(host, "/?#@ ") {
		host = fmt.Sprint("localhost:", port)
	}
	if !strings.HasPrefix(target, "/") {
		target = "#" + target
	}
	return "http://" + host + target
}

// split returns the Host and the target to send.
func (r Request) split() (host, target string) {
	rest := r.URL
	if _, after, ok := strings.Cut(rest, "://"); ok && !strings.HasPrefix(rest, "/") {
		rest = after
	}
	end := strings.IndexAny(rest+"/", "/?#")
	host = cmp.Or(r.Header.Get("Host"), rest[:end], "localhost")
	if target, ok := strings.CutPrefix(rest[end:], "#"); ok {
		return host, target
	}
	return host, "/" + strings.TrimPrefix(rest[end:], "/")
}

// encodeBody is the inverse of decode.
func (r Request) encodeBody() (string, error) {
	if grpcmsg.Is(r.Header) {
		return grpcmsg.FromText(r.Header, r.Body)
	}
	return httpmsg.ContentCodings(r.Header).Encode(r.Body), nil
}

func (r Request) closes() bool {
	return httpmsg.Head{Minor: r.ProtoMinor, Header: r.Header}.Closes()
}
