package flow

import (
	"bytes"
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"

	"provenflow/internal/replay"
	"provenflow/internal/tap"
)

// turns yields each set's turn, in order. Up to parallel of them are played
// ahead, side by side, for as long as that cannot change what they come to.
func (s *session) turns(ctx context.Context, plans []plan, opts TestOptions) iter.Seq[*turn] {
	return func(yield func(*turn) bool) {
		done := 0
		if opts.Parallel > 1 && len(plans) > 1 && s.mayHaveCompany(ctx) {
			for t := range s.playAhead(ctx, plans, opts) {
				if t.result != nil && len(t.result.Notes.Shared) > 0 {
					s.Out.Printf("NOTE  the sets run one at a time from %s on, as the app writes to %s", t.name, s.censor.Text(t.result.Notes.Shared[0]))
					break
				}
				done++
				t.seat.Keep()
				if !yield(t) {
					return
				}
			}
		}
		for _, plan := range plans[done:] {
			if ctx.Err() != nil || !yield(s.load(plan, opts.All)) {
				return
			}
		}
	}
}

func (s *session) mayHaveCompany(ctx context.Context) bool {
	switch {
	case s.launcher.prepare(ctx) != nil: // each set will say so
	case len(s.Settings.Mock.Real) > 0:
		s.Out.Print("NOTE  the sets run one at a time, as they would share what mock.real lists")
	case s.launcher.ready.InContainer():
		s.Out.Print("NOTE  the sets run one at a time, as their containers would share names and volumes")
	default:
		return true
	}
	return false
}

// playAhead yields turns that are played already. When it ends, no app is left running.
func (s *session) playAhead(ctx context.Context, plans []plan, opts TestOptions) iter.Seq[*turn] {
	return func(yield func(*turn) bool) {
		company := tap.NewCompany()
		defer company.Disband()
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
					played <- s.playInCompany(ctx, s.load(plan, opts.All), company.Seat())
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

func (s *session) playInCompany(ctx context.Context, t *turn, seat *tap.Seat) *turn {
	t.seat = seat
	if t.hasTests() {
		opts := s.quietOptions(t.set, t.skip)
		opts.Output, opts.Seat = &t.output, seat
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
