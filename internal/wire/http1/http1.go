// Package http1 records and replays the HTTP/1 calls that an app makes.
//
// A call is one request with its reply. This package pairs them on a connection,
// and httpmsg, which HTTP/2 shares, turns them into trees and back.
package http1

import (
	"net/http"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
	"provenflow/internal/wire/httpmsg"
)

// Protocol is HTTP/1.0 and 1.1.
var Protocol = &wire.Protocol{
	Protocol: httpmsg.Protocol(call.Protocol{Name: "Http", Title: "HTTP", Key: key, CheckReply: httpmsg.CheckReply}),
	Opens:    httpmsg.OpensRequest,
	Record:   record,
	Replay:   replay,
	Blank:    httpmsg.Blank,
}

// unsent marks a request that was answered while it waited for "100 Continue".
var unsent = tree.Boolean(true).As("unsent")

func key(request tree.Node) string {
	if request.Get(unsent.Key).True() {
		return httpmsg.Key(request) + " " + unsent.Key
	}
	return httpmsg.Key(request)
}

func requestOf(head httpmsg.Head, destination string) httpmsg.Request {
	return httpmsg.Request{Method: head.Method, Target: head.Target, Header: head.Header, Destination: destination}
}

// Trees gives the request and reply that recording this exchange would, where
// the Host is the destination. The bodies may be compressed or decompressed.
func Trees(method, target string, header http.Header, body string, status int, replyHeader http.Header, replyBody string) (request, reply tree.Node) {
	asked := httpmsg.Request{Method: method, Target: target, Header: header, Body: asSent(header, body)}
	// Only a body over the size limit fails. The mock then matches nothing, and says why.
	request, err := asked.Tree()
	reply, replyErr := httpmsg.Reply{Status: status, Header: replyHeader, Body: asSent(replyHeader, replyBody)}.Tree(asked)
	if err != nil || replyErr != nil {
		return tree.Obj(tree.Str(method).As("method"), tree.Str(httpmsg.ErrTooLarge.Error()).As("error")), tree.Node{}
	}
	return request, reply
}

func asSent(header http.Header, body string) string {
	codings := httpmsg.ContentCodings(header)
	if _, err := codings.Decode(body); err == httpmsg.ErrCoding {
		return codings.Encode(body)
	}
	return body
}
