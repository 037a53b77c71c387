package redis

import (
	"iter"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

// In Redis a value is named by its key, which is another argument of the command.

// valueAt is where a command has the value for the key that it starts with.
var valueAt = map[string]int{"SET": 1, "SETNX": 1, "GETSET": 1, "SETEX": 2, "PSETEX": 2}

func walkRequest(w call.Walker, request tree.Node) tree.Node {
	command := request.Get("command").Text
	at, sets := valueAt[command]
	return request.Map(func(_ int, part tree.Node) tree.Node {
		switch {
		case part.Key == "queued":
			return part.Map(func(_ int, queued tree.Node) tree.Node { return walkRequest(w, queued) })
		case part.Key == "args" && strings.HasPrefix(command, "MSET"):
			return walkPairs(w, part)
		case part.Key == "args" && sets:
			return part.Map(func(i int, arg tree.Node) tree.Node {
				if i != at {
					return w.Value("", arg)
				}
				return w.Value(part.Kids[0].Text, arg)
			})
		}
		return w.Value("", part)
	})
}

func walkReply(w call.Walker, request, reply tree.Node) tree.Node {
	switch command, args := request.Get("command").Text, request.Get("args").Kids; {
	case (command == "GET" || command == "HGET") && len(args) > 0:
		return w.Value(args[len(args)-1].Text, reply)
	case command == "HMGET" && len(args) > 0:
		return walkNamed(w, args[1:], reply)
	case command == "MGET":
		return walkNamed(w, args, reply)
	case command == "HGETALL":
		return walkPairs(w, reply)
	}
	return w.Value("", reply)
}

// walkNamed walks a list of values that are in the order of their names.
func walkNamed(w call.Walker, names []tree.Node, values tree.Node) tree.Node {
	return values.Map(func(i int, value tree.Node) tree.Node {
		if i >= len(names) {
			return w.Value("", value)
		}
		return w.Value(names[i].Text, value)
	})
}

// walkPairs walks names and values that alternate in a list, however that is wrapped.
func walkPairs(w call.Walker, n tree.Node) tree.Node {
	return n.Map(func(i int, kid tree.Node) tree.Node {
		switch {
		case len(kid.Kids) > 0:
			return walkPairs(w, kid)
		case n.Kind == tree.List && i%2 == 1:
			return w.Value(n.Kids[i-1].Text, kid)
		}
		return w.Value(kid.Key, kid)
	})
}

// keyParts yields each part of a key such as app:session:ID, with the part before it as its name.
func keyParts(message tree.Node) iter.Seq2[string, string] {
	const longestKey = 512
	return func(yield func(name, value string) bool) {
		for text := range message.Texts() {
			if len(text) > longestKey || strings.ContainsAny(text, `" `) {
				continue
			}
			name := ""
			for part := range strings.SplitSeq(text, ":") {
				if name != "" && !sensitive.LooksRandom(name) && !yield(name, part) {
					return
				}
				name = part
			}
		}
	}
}
