package mongo

import (
	"slices"
	"sync"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// A change stream's getMore waits for data. One that got none belongs to no test. One that got
// some belongs to the moment of its reply, and a pushed signal tells a replay when that has come.

const (
	// emptyWait is how long a replayed getMore waits before it says that there is nothing new.
	emptyWait = 200 * time.Millisecond
	// signalGrace lets a signal arrive that was on its way when the wait ran out.
	signalGrace = 20 * time.Millisecond
)

// waitingCursor is the key, in Recording.Shared, of a cursor that waits. Its id is random, and any connection may use it.
type waitingCursor string

func isWatched(r *wire.Recording, getMore tree.Node) bool {
	_, ok := r.Shared.Load(waitingCursor(getMore.Get("getMore").String()))
	return ok
}

func watch(cursorID tree.Node) tree.Node { return tree.Obj(cursorID.As("getMore")) }

// recordWatch notes the cursor that a command opened, if it is one that waits.
func recordWatch(r *wire.Recording, command, reply tree.Node) {
	watches := slices.ContainsFunc(command.Get("pipeline").Kids, func(stage tree.Node) bool { return name(stage) == "$changeStream" })
	cursor := reply.Get("cursor")
	if id := cursor.Get("id"); id.Exists() && (watches || command.Get("awaitData").True()) {
		r.Shared.Store(waitingCursor(id.String()), true)
		r.Plumbing(watch(id), tree.Obj(tree.Obj(tree.Arr().As("nextBatch"), id, cursor.Get("ns")).As("cursor"), succeeded))
	}
}

func recordWait(r *wire.Recording, getMore, reply tree.Node) {
	id, cursor := getMore.Get("getMore"), reply.Get("cursor")
	if !reply.Exists() || len(cursor.Get("nextBatch").Kids) == 0 && cursor.Get("id").Equal(id) || reply.Get("codeName").Text == "CursorKilled" {
		return
	}
	r.Pushed(watch(id), tree.Str("ready"))
	r.Call(r.Server.Arrived().Add(time.Microsecond), request(getMore), reply)
}

func (r *replayer) getMore(command tree.Node) tree.Node {
	cursor := watch(command.Get("getMore"))
	if empty, waits := r.calls.Plumbing(cursor); waits && !r.due(cursor) {
		return empty
	}
	return r.answer(request(command))
}

func (r *replayer) due(cursor tree.Node) bool {
	ready := make(chan struct{})
	signal := sync.OnceFunc(func() { close(ready) })
	cancel := r.calls.Subscribe(cursor, func(tree.Node) { signal() })
	defer cancel()
	defer time.AfterFunc(emptyWait, cancel).Stop()
	select {
	case <-ready:
		return true
	case <-time.After(emptyWait + signalGrace):
		return false
	}
}
