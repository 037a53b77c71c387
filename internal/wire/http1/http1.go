// Package http1 records and replays the HTTP/1 calls that an app makes.
package http1

import (
	"net/http"

	"provenflow/internal/tree"
	"provenflow/internal/wire"
)

// Protocol is HTTP/1.0 and 1.1.
var Protocol = &wire.Protocol{Name: "Http", Opens: func([]byte) bool { return false }}

// Trees gives the request and reply that recording this exchange would.
func Trees(method, target string, header http.Header, body string, status int, replyHeader http.Header, replyBody string) (request, reply tree.Node) {
	return
}
