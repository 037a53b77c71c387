package testrun

import (
	"bytes"
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"

	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/run/replay"
)

// loadAll yields the sets in order. With --parallel they come with their results, as they are played
// ahead, side by side. Their events still come one set after another, so the output is the same.
func (g *gateRun) loadAll(ctx context.Context, sets []ops.SetState) iter.Seq[*setRun] {
	if g.opts.Parallel > 1 && len(sets) > 1 && g.mayRunSideBySide(ctx) {
		return g.playAhead(ctx, sets)
	}
	return func(yield func(*setRun) bool) {
		for _, set := range sets {
			if ctx.Err() != nil || !yield(g.load(set)) {
				return
			}
		}
	}
}

func (g *gateRun) mayRunSideBySide(ctx context.Context) bool {
	switch app, err := g.Prepare(ctx); {
	case err != nil: // each set will say so
	case len(g.Settings.Mock.Real) > 0:
		g.Emit(event.SerialForReal)
	case app.InContainer():
		g.Emit(event.SerialForContainers)
	default:
		return true
	}
	return false
}

// playAhead leaves no app running when it ends.
func (g *gateRun) playAhead(ctx context.Context, sets []ops.SetState) iter.Seq[*setRun] {
	return func(yield func(*setRun) bool) {
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		// Finished sets wait in memory for a slow one before them, so only a few may.
		queue := make(chan chan *setRun, 2*min(g.opts.Parallel, len(sets)))
		workers.Go(func() {
			defer close(queue)
			slots := semaphore.NewWeighted(int64(g.opts.Parallel))
			for _, set := range sets {
				if slots.Acquire(ctx, 1) != nil {
					return
				}
				played := make(chan *setRun, 1)
				select {
				case queue <- played:
				case <-ctx.Done():
					return
				}
				workers.Go(func() {
					defer slots.Release(1)
					played <- g.load(set).playQuietly(ctx)
				})
			}
		})
		for played := range queue {
			if !yield(<-played) {
				return
			}
		}
	}
}

func (r *setRun) playQuietly(ctx context.Context) *setRun {
	if r.hasTests() {
		opts := r.QuietOptions(r.set, r.skip)
		opts.Output = &r.output
		r.result = replay.Run(ctx, r.set, opts)
	}
	return r
}

// heldOutput is what an app printed while its set was played ahead.
type heldOutput struct{ held bytes.Buffer }

// Write keeps the end of a long output, which is what explains a failure.
func (o *heldOutput) Write(p []byte) (int, error) {
	const most = 16 << 20
	if o.held.Len() > most {
		o.held.Next(most / 2)
		o.held.ReadBytes('\n') // half a line may hold half a secret
	}
	return o.held.Write(p)
}
