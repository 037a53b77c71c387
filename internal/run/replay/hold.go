package replay

import (
	"cmp"
	"context"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/wire/protocols"
)

// A mock answers at once, so an app that no longer waits for a reply would look like one that does. A reply
// that is held back until the app is at rest shows the difference: what comes meanwhile does not depend on it.

// holding is which of a test's replies are held back.
type holding int

const (
	holdNone    holding = iota
	holdEffects         // to check their order
	holdAll             // to discover it
)

// An app that is never at rest is waited for less and less, between these limits.
var holdLimits = map[holding]struct{ least, most time.Duration }{
	holdEffects: {2 * time.Millisecond, 20 * time.Millisecond},
	holdAll:     {5 * time.Millisecond, 250 * time.Millisecond},
}

// mostHeld bounds what holding adds to one test of the gate, and mostProbed is the size of the largest test whose order is discovered.
const mostHeld, mostProbed = 200, 1000

// holder lets the held replies go one at a time, the latest in recorded order first.
type holder struct {
	mu      sync.Mutex
	waiting []heldReply
	came    int // in all
	limits  map[holding]time.Duration
}

type heldReply struct {
	mock     *call.Call
	released chan struct{}
}

func (h *holder) holds() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.waiting) > 0
}

// hold returns when the reply may go.
func (h *holder) hold(ctx context.Context, t *timeline, mock *call.Call, how holding) {
	reply := heldReply{mock, make(chan struct{})}
	h.mu.Lock()
	at, _ := slices.BinarySearchFunc(h.waiting, reply, func(a, b heldReply) int { return call.ByTime(a.mock, b.mock) })
	if h.waiting, h.came = slices.Insert(h.waiting, at, reply), h.came+1; len(h.waiting) == 1 {
		go h.dispatch(ctx, t, how)
	}
	h.mu.Unlock()
	<-reply.released
}

func (h *holder) dispatch(ctx context.Context, t *timeline, how holding) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for bounds := holdLimits[how]; len(h.waiting) > 0; {
		limit, came := cmp.Or(h.limits[how], bounds.most), h.came
		h.mu.Unlock()
		rested := t.awaitRest(ctx, limit, t.process.Busy, how == holdAll)
		h.mu.Lock()
		if h.limits[how] = max(limit/2, bounds.least); rested {
			h.limits[how] = min(2*limit, bounds.most)
		}
		if last := len(h.waiting) - 1; came == h.came {
			close(h.waiting[last].released)
			h.waiting = h.waiting[:last]
		}
	}
}

// hold is the ledger's. It also lets the clocks follow the calls of the running test.
func (r *round) hold(ctx context.Context, mock *call.Call, awaited bool) {
	s := r.running.Load()
	if s == nil || len(s.real) > 0 {
		return
	}
	// Within a transaction the connection keeps the order.
	if s.holding == holdAll || s.holding == holdEffects && protocols.All.Kind(mock) == call.Effect &&
		(!mock.InTransaction() || protocols.All.Finishes(mock)) && s.held.Add(1) <= mostHeld {
		r.time.replies.hold(ctx, r.time, mock, s.holding)
	}
	if awaited {
		r.time.pace(s.waiting, s, mock)
	}
}

// holdingOf says how the step at an index is run.
func (r *round) holdingOf(index int) holding {
	s := r.steps[index]
	switch {
	case !r.counts(s) || r.overlaps(index) || s.pushes || len(s.real) > 0:
	case isOrdered(s.Test):
		return holdEffects
	case r.probes[s.Name]:
		return holdAll
	}
	return holdNone
}

// overlaps reports whether the step at an index was still open when the next was recorded.
func (r *round) overlaps(index int) bool {
	return index+1 < len(r.steps) && r.steps[index+1].Start().Before(r.steps[index].End())
}

// isWorking reports whether another goroutine has work, such as a call to read or a handshake to answer.
func isWorking() bool {
	counts := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}, {Name: "/sched/goroutines/running:goroutines"}}
	metrics.Read(counts)
	return counts[0].Value.Uint64()+counts[1].Value.Uint64() > 1
}
