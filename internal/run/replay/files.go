package replay

import (
	"context"
	"slices"
	"sync"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
)

// A change to a file is a call that waits for no answer, and is seen only by looking. So it is
// offered to the ledger whenever the app is between requests, and stays pending while it matches
// nothing, as the app may not have finished it. Before the next test it has to match.

const (
	pollEvery = 2 * time.Millisecond
	// A change that matches nothing is final once it has been still for settled, or after longestSettling.
	settled, longestSettling = 20 * time.Millisecond, 200 * time.Millisecond
	// A recording leaves out an update that only moves times by a second, and in a replay that may be two.
	longestTick = 2
)

// effects brings the app's changes to files before the ledger. If nil, it does nothing.
type effects struct {
	sample func(files.Query) (files.Sample, error)
	ledger *ledger.Ledger

	mu       sync.Mutex
	query    files.Query
	idle     bool
	stopping map[string]bool // once the app is told to stop, the files that it changed then while recording
	clean    time.Time       // of the last look, if it left nothing pending
	err      error
}

// look returns what is pending, after it has offered that. The lock must be held.
func (e *effects) look() (pending []files.Effect, busy bool) {
	sample, err := e.sample(e.query)
	if err != nil {
		e.err = err
		return nil, false
	}
	e.query.Taken = nil
	for _, effect := range sample.Effects {
		counts := true
		if e.stopping != nil {
			effect.Call, counts = files.OnStopping(effect.Call)
			counts = counts && e.stopping[files.NameOf(effect.Call.Request)]
		}
		if !counts || e.ledger.Take(effect.Call) {
			e.query.Taken = append(e.query.Taken, effect.ID)
		} else {
			pending = append(pending, effect)
		}
	}
	if e.clean = (time.Time{}); len(pending) == 0 && !sample.Busy {
		e.clean = time.Now()
	}
	return pending, sample.Busy
}

// offer is called when a response has come, before it is compared.
func (e *effects) offer() {
	if e != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.look()
	}
}

// setIdle says whether the app is between requests. Only then is it polled, so that a request's changes are seen as one.
func (e *effects) setIdle(idle bool) {
	if e != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.idle = idle
	}
}

// poll sees late changes as they come.
func (e *effects) poll(ctx context.Context) {
	for tick := time.Tick(pollEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		e.mu.Lock()
		if e.idle {
			e.look()
		}
		e.mu.Unlock()
	}
}

// require holds against the run each change that still matches nothing. Its error says that the files cannot be seen.
func (e *effects) require(ctx context.Context) error {
	if e == nil {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.query.Serving && time.Since(e.clean) < pollEvery/2 {
		return e.err
	}
	pending, busy := e.look()
	for began := time.Now(); (busy || isFresh(pending)) && time.Since(began) < longestSettling && ctx.Err() == nil; pending, busy = e.look() {
		sleep(ctx, pollEvery)
	}
	for _, effect := range pending {
		if e.query.Taken = append(e.query.Taken, effect.ID); effect.Tick == 0 || effect.Tick > longestTick {
			e.ledger.Answer(effect.Call)
		}
	}
	if !e.query.Serving {
		e.query.Serving = true
		e.look()
	}
	return e.err
}

func isFresh(pending []files.Effect) bool {
	return slices.ContainsFunc(pending, func(e files.Effect) bool { return e.Tick == 0 && time.Since(e.Call.At) < settled })
}

// unchecked reports whether a mock is a change to a file that this round does not look at.
func (r *round) unchecked(mock *call.Call) bool {
	return files.IsEffect(mock.Protocol) && (r.files.Unchecked || r.filter.UserIgnores(files.NameOf(mock.Request)))
}
