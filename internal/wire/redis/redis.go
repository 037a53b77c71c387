// Package redis records and replays RESP2 and RESP3, as spoken by Redis and Valkey.
//
// A call is one command, or a whole transaction. Logins and a connection's settings
// are plumbing, and what a subscription receives is recorded as pushed messages.
package redis

import (
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// Protocol is Redis.
var Protocol = &wire.Protocol{
	Protocol: call.Protocol{
		Name: "Redis", Key: key, Label: label, Kind: kind, Align: align, Accesses: accesses, Keyed: true, Stores: true,
		WalkRequest: walkRequest, WalkReply: walkReply, KeyParts: keyParts, Statements: statements,
	},
	Opens:  opening.Match,
	Record: record,
	Replay: replay,
	Blank:  blank,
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

// blank is nil, or a nil for each command of a transaction.
func blank(request tree.Node, _ int) tree.Node {
	if queued := request.Get("queued"); queued.Exists() {
		return tree.Arr(slices.Repeat([]tree.Node{tree.Nil()}, len(queued.Kids))...)
	}
	return tree.Nil()
}

// statements is a command with its arguments, or those of a transaction.
func statements(request tree.Node) (all []string) {
	if queued := request.Get("queued"); queued.Exists() {
		for _, command := range queued.Kids {
			all = append(all, statements(command)...)
		}
		return all
	}
	words := []string{request.Get("command").Text}
	for _, arg := range request.Get("args").Kids {
		words = append(words, arg.Text)
	}
	for _, field := range request.Get("fields").Kids {
		words = append(words, field.Key, field.Text)
	}
	return []string{strings.Join(words, " ")}
}
