package ops

import (
	"bytes"
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"

	"provenflow/internal/run/replay"
)

// turns yields each set's turn, in order. Up to parallel of them are played
// ahead, side by side, unless that could change what they come to.
func (s *session) turns(ctx context.Context, plans []plan, opts TestOptions) iter.Seq[*turn] {
	return func(yield func(*turn) bool) {
		if opts.Parallel > 1 && len(plans) > 1 && s.mayRunSideBySide(ctx) {
			s.playAhead(ctx, plans, opts)(yield)
			return
		}
		for _, plan := range plans {
			if ctx.Err() != nil || !yield(s.load(plan, opts.All)) {
				return
			}
		}
	}
}

func (s *session) mayRunSideBySide(ctx context.Context) bool {
	switch {
	case s.launcher.prepare(ctx) != nil: // each set will say so
	case len(s.Settings.Mock.Real) > 0:
		s.Out.Print("NOTE  the sets run one at a time, as they would share what mock.real lists")
	case s.launcher.ready.InContainer():
		s.Out.Print("NOTE  the sets run one at a time, as their containers would share names")
	default:
		return true
	}
	return false
}

// playAhead yields turns that are played already. When it ends, no app is left running.
func (s *session) playAhead(ctx context.Context, plans []plan, opts TestOptions) iter.Seq[*turn] {
	return func(yield func(*turn) bool) {
		var players sync.WaitGroup
		defer players.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		// Finished sets wait in memory for a slow one before them, so only a few may.
		queue := make(chan chan *turn, 2*min(opts.Parallel, len(plans)))
		players.Go(func() {
			defer close(queue)
			places := semaphore.NewWeighted(int64(opts.Parallel))
			for _, plan := range plans {
				if places.Acquire(ctx, 1) != nil {
					return
				}
				played := make(chan *turn, 1)
				select {
				case queue <- played:
				case <-ctx.Done():
					return
				}
				players.Go(func() {
					defer places.Release(1)
					played <- s.playQuietly(ctx, s.load(plan, opts.All))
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

func (s *session) playQuietly(ctx context.Context, t *turn) *turn {
	if t.hasTests() {
		opts := s.quietOptions(t.set, t.skip)
		opts.Output = &t.output
		t.result = replay.Run(ctx, t.set, opts)
	}
	return t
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
