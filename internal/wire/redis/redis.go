// Package redis records and replays RESP2 and RESP3, as spoken by Redis and Valkey.
//
// A call is one command, or a whole transaction. Logins and a connection's settings
// are plumbing, and what a subscription receives is recorded as pushed messages.
package redis

import (
	"regexp"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// Protocol is Redis.
var Protocol = &wire.Protocol{
	Protocol: call.Protocol{
		Name: "Redis", Key: key, Label: label, Kind: kind, Align: align, Accesses: accesses,
		WalkRequest: walkRequest, WalkReply: walkReply, KeyParts: keyParts,
	},
	Opens:  opening.Match,
	Record: record,
	Replay: replay,
}

var (
	opening     = regexp.MustCompile(`^\*\d+\r\n\$\d+\r\n[A-Za-z]`)
	commandName = regexp.MustCompile(`^[A-Z._-]{1,32}( [A-Z_-]{1,32})?$`)
)

// key holds a script's hash, which would otherwise pass for a generated value.
func key(request tree.Node) string {
	words := []string{request.Get("command").Text}
	if script := request.Get("script"); script.Exists() {
		words = append(words, script.Text)
	}
	for _, queued := range request.Get("queued").Kids {
		words = append(words, key(queued))
	}
	return strings.Join(words, " ")
}

func label(request tree.Node) string {
	if name := request.Get("command").Text; commandName.MatchString(name) {
		return name
	}
	return "command"
}
