package redis

import (
	"slices"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// setOf describes the commands whose arguments are a set, from one of them on.
var setOf = map[string]struct {
	from     int
	answered bool // the reply has an item for each
}{
	"MGET": {0, true}, "HMGET": {1, true}, "SMISMEMBER": {1, true}, "ZMSCORE": {1, true},
	"EXISTS": {}, "SINTER": {}, "SUNION": {}, "PFCOUNT": {}, "WATCH": {}, "SUBSCRIBE": {}, "PSUBSCRIBE": {},
	"SDIFF": {from: 1}, "SINTERSTORE": {from: 1}, "SUNIONSTORE": {from: 1}, "SDIFFSTORE": {from: 2}, "PFADD": {from: 1},
}

func align(mock *call.Call, live tree.Node, now func(string) string) (tree.Node, func(tree.Node) tree.Node) {
	if live.Get("command").Text == "EXEC" {
		return alignQueued(mock.Request.Get("queued").Kids, live, now)
	}
	set, ok := setOf[live.Get("command").Text]
	was, is := mock.Request.Get("args").Kids, live.Get("args").Kids
	if !ok || len(was) != len(is) || len(is) < set.from+2 {
		return live, nil
	}
	order := tree.PairNodes(was[set.from:], is[set.from:], now)
	request := live.Set("args", tree.Arr(slices.Concat(is[:set.from], tree.Arr(is[set.from:]...).Permute(order).Kids)...))
	if asked := tree.Inverse(order); set.answered && asked != nil {
		return request, func(reply tree.Node) tree.Node { return reply.Permute(asked) }
	}
	return request, nil
}

func alignQueued(recorded []tree.Node, live tree.Node, now func(string) string) (tree.Node, func(tree.Node) tree.Node) {
	if len(recorded) != len(live.Get("queued").Kids) {
		return live, nil
	}
	arrange := map[int]func(tree.Node) tree.Node{}
	request := live.Update("queued", func(queued tree.Node) tree.Node {
		return queued.Map(func(i int, command tree.Node) tree.Node {
			command, reply := align(&call.Call{Request: recorded[i]}, command, now)
			if reply != nil {
				arrange[i] = reply
			}
			return command
		})
	})
	if len(arrange) == 0 {
		return request, nil
	}
	return request, func(replies tree.Node) tree.Node {
		return replies.Map(func(i int, reply tree.Node) tree.Node {
			if arrange[i] != nil {
				return arrange[i](reply)
			}
			return reply
		})
	}
}
