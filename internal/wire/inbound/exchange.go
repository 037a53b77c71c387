// Package inbound carries requests to the app: from its real clients while
// recording, and from a test in a replay.
package inbound

import (
	"net/http"
	"time"
)

// Exchange is one request to the app with its response: the stuff of a test.
type Exchange struct {
	Port       int // the port that the app asked for
	Request    Request
	Response   Response
	Start, End time.Time // when the request was let in, and when the response was over
	Lost       string    // why it could not be captured whole, without values
}

// Request is what a client sent.
type Request struct {
	Method                 string
	URL                    string // "http://HOST/path?query", the target as it was written
	ProtoMajor, ProtoMinor int
	Header                 http.Header // with Host
	Body                   string      // with its Content-Encoding undone; gRPC messages as grpcmsg.Join writes them
}

// Response is what the app answered.
type Response struct {
	Status  int // 0 if the app closed the connection without answering
	Header  http.Header
	Trailer http.Header
	Body    string // as in Request
	// Open says that the client left while the app was still streaming. A replay
	// reads as far as the client did.
	Open bool
}
