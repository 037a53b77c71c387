// Package http2 records and replays the HTTP/2 and gRPC calls that an app makes.
package http2

import "provenflow/internal/wire"

// Protocol is HTTP/2, with gRPC.
var Protocol = &wire.Protocol{Name: "Http2", Opens: func([]byte) bool { return false }}
