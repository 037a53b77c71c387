package replay

import (
	"context"
	"errors"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/wire/inbound"
)

const (
	// pushLead lets the app take in a message that a dependency pushed.
	pushLead = 20 * time.Millisecond
	// exitLead lets an app that has dropped a connection finish dying.
	exitLead = 100 * time.Millisecond
	// keepAlive is how much skipped time a connection to the app is trusted to outlast.
	keepAlive = 500 * time.Millisecond
)

// errHung ends a round in which a test that does not count got no response, as the app may still be stuck in it.
var errHung = errors.New("a quarantined test held the app up")

// drive sends the tests.
func (r *round) drive(ctx context.Context, a *app) error {
	if err := r.awaitStartup(ctx, a); err != nil {
		return err
	}
	var open []openRequest
	defer func() { awaitEnded(open, endOfTime) }()
	previous := r.startup
	for i, s := range r.steps {
		open = awaitEnded(open, s.Start())
		r.between(ctx, previous, s.Start(), len(open) > 0)
		if r.time.hasSkipped() > keepAlive || !r.exact() {
			a.senders.Close()
		}
		sender, err := a.senders.Ready(ctx, s.Trigger)
		if err = errors.Join(err, r.effects.require(ctx), ctx.Err()); err != nil {
			return err
		}
		s.holding = r.holdingOf(i)
		r.open(ctx, s, i)
		r.sent++
		if r.opts.Progress != nil {
			r.opts.Progress(r.sent, len(r.steps))
		}
		if r.overlaps(i) {
			open = append(open, sendOverlapping(s, func() { r.send(ctx, s, sender) }, r.steps[i+1].Start().Sub(s.Start())))
			continue
		}
		r.effects.setIdle(false)
		r.send(ctx, s, sender)
		r.effects.setIdle(true)
		r.time.ended(s.End())
		r.notePings(a, s)
		if previous = s; s.hung && !r.counts(s) {
			return errHung
		} else if s.failure != "" || s.response != nil && s.response.Summary().Outcome == trigger.Unanswered {
			sleep(ctx, exitLead)
		}
	}
	open = awaitEnded(open, endOfTime)
	r.between(ctx, previous, endOfTime, false)
	err := r.effects.require(ctx)
	if err = errors.Join(err, r.watch(ctx, a)); err == nil && ctx.Err() == nil {
		r.sightings = r.ledger.Sightings()
		r.resend(ctx, a)
	}
	return err
}

// open sets the clocks for the step at an index, and makes it the running test.
func (r *round) open(ctx context.Context, s *step, index int) {
	s.shift = r.time.begin(s, r.shiftOf(index), r.leap)
	s.waiting, s.responded = context.WithCancel(ctx)
	r.running.Store(s)
	r.ledger.Open(s.account, s.shift)
}

// awaitStartup waits until the app listens and has made its start-up calls.
func (r *round) awaitStartup(ctx context.Context, a *app) error {
	first := endOfTime
	var err error
	if len(r.steps) > 0 {
		first = r.set.Tests[0].Start()
		_, err = a.senders.Ready(ctx, r.steps[0].Trigger)
	} else {
		_, err = a.senders.App.Listening(ctx, 0)
	}
	if err != nil {
		return err
	}
	r.effects.offer()
	r.effects.setIdle(true)
	r.ledger.End(r.startup.account, tree.Node{}, tree.Node{})
	r.time.listening(r.startup.End())
	r.awaitCalls(ctx, first)
	sleep(ctx, r.opts.Delay)
	if r.conditions == slow {
		r.letPass(ctx, slowStart)
	}
	if r.opts.HealthURL == "" {
		return nil
	}
	return inbound.AwaitHealthy(ctx, r.opts.HealthURL, a.senders.App)
}

// between waits for what had happened after a step, before the given moment was recorded.
func (r *round) between(ctx context.Context, previous *step, next time.Time, overlapping bool) {
	if r.apart && !overlapping {
		r.letPass(ctx, 2*lateBound)
	}
	r.awaitCalls(ctx, next)
	if !overlapping && r.time.replies.holds() {
		r.settle(ctx)
	}
	// Late work gets as far as it can first, so that its calls are not taken for equal ones of the next test.
	if _, pending := r.ledger.Pending(endOfTime); pending && !overlapping {
		r.settle(ctx)
	}
	if previous.pushes && !overlapping {
		sleep(ctx, pushLead)
	}
	skipped := next != endOfTime && r.time.reach(ctx, next, usualStep)
	if skipped || !r.counts(previous) {
		r.settle(ctx)
	}
}
