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
		Name: "Redis", Key: key, Label: label, Accesses: accesses,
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

var (
	writing = regexp.MustCompile(`^(?:[MP]?SET|GET(?:SET|DEL|EX)|DEL|UNLINK|H?P?EXPIRE|H?PERSIST|INCR|DECR|APPEND|RESTORE|LINSERT|(?:PF|GEO)ADD|[HLRSZX](?:M?SET|ADD|PUSH|POP|REM|DEL|TRIM|INCR))`)
	// moving commands write their first two arguments.
	moving = set("RENAME, RENAMENX, SMOVE, LMOVE, BLMOVE, RPOPLPUSH, BRPOPLPUSH")
)

func accesses(request tree.Node) (list []call.Access) {
	command, args := request.Get("command").Text, request.Get("args").Kids
	add := func(key string) {
		list = append(list, call.Access{Subject: key, Verb: command, Writes: moving[command] || writing.MatchString(command)})
	}
	if len(args) == 0 { // the keys of an MSET or a DEL of several are its fields
		for _, field := range request.Get("fields").Kids {
			add(field.Key)
		}
		return list
	}
	if add(args[0].Text); moving[command] && len(args) > 1 {
		add(args[1].Text)
	}
	return list
}

func label(request tree.Node) string {
	if name := request.Get("command").Text; commandName.MatchString(name) {
		return name
	}
	return "command"
}
