// Package mongo records and replays MongoDB's wire protocol. A call is one
// command, written much as Extended JSON writes it.
//
// A driver's handshakes and heartbeats are plumbing. No login is stored: a replay
// plays the server's side of SCRAM with the password that the app itself holds.
package mongo

import (
	"cmp"
	"encoding/binary"
	"regexp"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// Protocol is MongoDB.
var Protocol = &wire.Protocol{
	Protocol: call.Protocol{
		Name: "Mongo", Key: name, Label: label, CheckReply: checkReply, Kind: kind, Align: align, Accesses: accesses, Stores: true,
		WalkRequest: walkRequest, WalkReply: walkReply, Statements: asStatements,
	},
	Opens:   opens,
	Record:  record,
	Replay:  replay,
	Blank:   blank,
	Inspect: inspect,
}

func opens(first []byte) bool {
	if len(first) < headerSize {
		return false
	}
	h := readHeader(first)
	return h.responseTo == 0 && h.length > headerSize && h.length <= maxMessage &&
		(h.opcode == opQuery || h.opcode == opMsg || h.opcode == opCompressed)
}

var le = binary.LittleEndian

// name returns a command's name, which is the key of its first field.
func name(command tree.Node) string {
	if len(command.Kids) == 0 {
		return ""
	}
	return command.Kids[0].Key
}

// plainName matches what cannot be a value, such as an id in a collection's name.
var plainName = regexp.MustCompile(`^[A-Za-z]{1,23}([._-][A-Za-z]{1,23}){0,3}$`)

func label(request tree.Node) string {
	verb := name(request)
	if !plainName.MatchString(verb) {
		return "command"
	}
	if collection := request.Get(verb).Text; onCollection[verb] && plainName.MatchString(collection) {
		return verb + " " + collection
	}
	return verb
}

// collectionOf is the collection whose documents a command sends or asks for.
func collectionOf(request tree.Node) string {
	return cmp.Or(request.Get("insert").Text, request.Get("find").Text)
}

func walkRequest(w call.Walker, request tree.Node) tree.Node {
	return w.About(collectionOf(request)).Value("", request)
}

// walkReply takes only a cursor to be about the collection: outside documents, a code is that of an error.
func walkReply(w call.Walker, request, reply tree.Node) tree.Node {
	if reply.Get("cursor").Exists() {
		w = w.About(collectionOf(request))
	}
	return w.Value("", reply)
}

// blank has what a write and a query each need, as drivers pass over the rest.
func blank(request tree.Node, _ int) tree.Node {
	reply, _ := tree.FromJSON(`{"n":0,"nModified":0,"value":null,"cursor":{"id":{"$numberLong":0},"ns":"keploy.ignored","firstBatch":[]}}`)
	return reply.With(succeeded)
}

// asStatements is a command's name, and its collection if it has one.
func asStatements(request tree.Node) []string {
	return []string{name(request) + " " + request.Get(name(request)).Text}
}
