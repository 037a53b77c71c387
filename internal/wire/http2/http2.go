// Package http2 records and replays the HTTP/2 and gRPC calls that an app makes.
//
// A plain request, or a gRPC one of a single message, is one call. Any other
// gRPC stream is a call for each step that the app takes (opening it, each
// message, ending it), whose reply is what the server sent before the next
// step. A replay thus never answers ahead of what it has compared.
package http2

import (
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/protobuf"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
	"provenflow/internal/wire/httpmsg"
)

// Protocol is HTTP/2, with gRPC.
var Protocol = &wire.Protocol{
	Protocol:   httpmsg.Protocol(call.Protocol{Name: "Http2", Key: key, CheckReply: checkReply}),
	Opens:      httpmsg.OpensHTTP2,
	SendsEarly: serverPreface,
	Record:     record,
	Replay:     replay,
	Blank:      blank,
}

// serverPreface reports whether a server's first bytes are HTTP/2's SETTINGS.
// They may come before the app has spoken, but are no greeting that it waits for.
func serverPreface(first []byte) bool {
	const settingsOnStreamZero = "\x04\x00\x00\x00\x00\x00"
	return len(first) >= 9 && first[0] == 0 && first[1] == 0 && first[2]%6 == 0 && string(first[3:9]) == settingsOnStreamZero
}

func key(request tree.Node) string {
	step := request.Get("step")
	if !step.Exists() && !request.Get("message").Exists() {
		return httpmsg.Key(request)
	}
	return strings.TrimSpace(request.Get("path").Text + " " + step.Text)
}

// stepKind says what the app did on a gRPC stream.
type stepKind string

const (
	opened stepKind = "open" // recorded only if the server spoke first
	sent   stepKind = "send"
	ended  stepKind = "end"
	unary  stepKind = "" // the first message and the end together
)

// maxFirst is the largest first message that later steps repeat, to tell their stream from others.
const maxFirst = 1 << 10

// steps numbers the steps of one stream, alike in a recording and a replay.
type steps struct {
	request  httpmsg.Request
	messages int
	first    tree.Node
}

// step is a request of its own.
type step struct {
	kind                  stepKind
	index, message, first tree.Node
}

func (s *steps) send(message string) step {
	next := step{kind: sent, index: tree.Int(int64(s.messages)), message: protobuf.Tree(message), first: s.first}
	s.messages++
	if s.messages == 1 && len(message) <= maxFirst {
		s.first = next.message
	}
	return next
}

func (s *steps) end() step {
	return step{kind: ended, index: tree.Int(int64(s.messages)), first: s.first}
}

func (s step) asUnary() step { return step{kind: unary, message: s.message} }

// fields are what the step adds to its stream's request.
func (s step) fields() []tree.Node {
	return []tree.Node{tree.Str(string(s.kind)).OmitEmpty().As("step"), s.index.As("index"), s.message.As("message"), s.first.As("first")}
}
