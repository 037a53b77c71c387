package replay

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/sandbox/tap"
)

// Some apps save their state only when they are told to stop. Those writes belong to the last
// test that was recorded, and are checked in an account of their own once all tests are over.

// longestStopping is how long the app may take over them.
const longestStopping = 5 * time.Second

// mutedBook is a book that can stop keeping account, as no call of a stopping app is recorded.
type mutedBook struct {
	call.Book
	muted atomic.Bool
}

func (b *mutedBook) Answer(c call.Call) (tree.Node, bool) {
	if b.muted.Load() {
		return tree.Node{}, false
	}
	return b.Book.Answer(c)
}

func (r *round) checkStopping(ctx context.Context, a *app) error {
	i := slices.IndexFunc(r.steps, func(s *step) bool { return s.stopping != nil && !r.opts.Skip[s.Name] })
	if i < 0 || r.effects == nil {
		return nil
	}
	s := r.steps[i]
	arrivals := r.ledger.Arrivals(s.stopping)
	stopped := arrivals[0].Mock.At.Add(arrivals[0].Mock.Took)
	r.time.close()
	a.process.SetClock(tap.Clock{Offset: time.Until(stopped.Add(r.shift))})
	r.ledger.Open(s.stopping, r.shift)
	r.effects.stopping = map[string]bool{}
	for _, arrival := range arrivals {
		r.effects.stopping[files.NameOf(arrival.Mock.Request)] = true
	}
	a.book.muted.Store(true)
	a.process.Terminate()
	for began, ended := time.Now(), false; !ended && ctx.Err() == nil; {
		select {
		case <-a.process.Done():
			ended = true
		case <-time.After(pollEvery):
			waited := time.Since(began)
			ended = waited > longestStopping || waited > stopGrace && s.stopping.Answered() == len(arrivals)
		}
		r.effects.offer()
	}
	return r.effects.require(ctx)
}
