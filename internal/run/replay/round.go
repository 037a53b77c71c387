package replay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/match/compare"
	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/call"
	"provenflow/internal/model/dest"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/inbound"
	"provenflow/internal/wire/protocols"
)

// How long past its recorded delay a call is waited for. Start-up gets longest, as a cold machine slows it most.
const (
	startupGrace = 10 * time.Second
	fullGrace    = 2 * time.Second
	shortGrace   = 200 * time.Millisecond // once the round has failed anyway
	minimalGrace = 10 * time.Millisecond  // after a wrong response
)

const (
	// overlapLead is the most head start for a request that was still open when the next was recorded.
	overlapLead = 200 * time.Millisecond
	// pushLead lets the app take in a message that a dependency pushed.
	pushLead = 20 * time.Millisecond
	// exitLead lets an app that has dropped a connection finish dying.
	exitLead = 100 * time.Millisecond
)

var endOfTime = time.Unix(1<<40, 0)

// round is one start of the app, with the tests sent to it.
type round struct {
	set  *suite.Set
	opts Options
	real dest.Real
	site *launch.Site

	shift    time.Duration // of the app's clock past each recorded moment
	grace    time.Duration
	learning bool
	watching bool // answers every mock at any time and waits for none, to see when each comes
	// pause and afterLast, if set, run before each test and after the last.
	pause     func(ctx context.Context, previous, next *step)
	afterLast func(context.Context)

	files           files.Spec
	filter          files.Filter
	omitted         map[string]bool // of the skipped tests, those that are not even sent
	effects         *effects
	savesOnStopping bool // so what any test leaves in memory may end in a file
	session         *learn.Session
	ledger          *ledger.Ledger
	startup         *step
	steps           []*step
	sent            int
	live            Live
}

// play starts over if the app turns out to write files, or is brought down by a test that does not count.
func (r *round) play(ctx context.Context) *Result {
	r.omitted = map[string]bool{}
	for fresh := *r; ; *r = fresh {
		result := r.playOnce(ctx)
		switch exit, crashed := errors.AsType[*Exit](result.Stopped); {
		case ctx.Err() == nil && len(result.Notes.Wrote) > 0:
			r.set.WritesFiles = true
		case crashed && r.opts.Skip[exit.Test]:
			r.omitted[exit.Test] = true
		default:
			result.UncheckedFiles = r.files.Unchecked && r.set.WritesFiles
			return result
		}
	}
}

func (r *round) playOnce(ctx context.Context) *Result {
	site, err := r.opts.Launch(ctx, r.set.Config.TimeZone)
	if err == nil {
		r.real, r.site = site.Real, site
		r.files, err = r.set.FileSpec(site.Folder, site.Home)
		// Starting over would repeat what the app has sent to a live service.
		r.files.ReadOnly, r.filter = r.files.ReadOnly && len(r.real) == 0, r.files.Rules.Filter("")
	}
	if err = errors.Join(err, r.prepareAll()); err == nil {
		err = r.planLive()
	}
	if err != nil {
		if site != nil {
			site.Close()
		}
		return r.result(err)
	}
	offset := r.offset(r.startup)
	r.open(r.startup, offset)
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	a, err := startApp(site, r.ledger, r.opts, r.set.Config, r.files, offset, func() { refuse(ErrNeedsLive) })
	if err != nil {
		return r.result(err)
	}
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-a.process.Done():
			cancel()
		case <-running.Done():
		}
	}()
	var polling sync.WaitGroup
	if !r.files.ReadOnly && !r.files.Unchecked {
		r.effects = &effects{sample: a.process.Sample, ledger: r.ledger}
		polling.Go(func() { r.effects.poll(running) })
	}
	err = r.drive(running, a)
	switch {
	case ctx.Err() != nil:
		if err = ctx.Err(); context.Cause(ctx) == ErrNeedsLive {
			err = ErrNeedsLive
		}
	case running.Err() != nil:
		err = r.exit(a.process.ExitCode())
	}
	cancel()
	polling.Wait()
	if err == nil && !r.watching {
		err = cmp.Or(r.checkStopping(ctx, a), ctx.Err())
	}
	r.ledger.Close()
	notes := a.stop()
	result := r.result(err)
	result.Notes = notes
	return result
}

func (r *round) exit(code int) *Exit {
	if r.sent == 0 {
		return &Exit{Code: code}
	}
	return &Exit{Code: code, Test: r.steps[r.sent-1].Name}
}

func (r *round) prepareAll() error {
	startup := startupOf(r.set)
	r.session = learn.NewSession()
	r.session.Machine = machine(r.set, cmp.Or(r.site, new(launch.Site)))
	if r.learning {
		r.session.Reveal, r.session.RevealOwn = secret.Revealing(protocols.All, r.set.Secrets, nil).Text, secret.Revealing(protocols.All, sensitive.Own(r.set.Secrets), nil).Text
	}
	shared := ledger.Shared{Plumbing: r.set.Plumbing, Background: r.set.Background, Watching: r.watching, Protocols: map[string][]string{}}
	// Skipped tests count too: their variables and destinations may turn up in others.
	for _, t := range slices.Concat([]*suite.Test{startup, {Mocks: r.set.Background}, {Mocks: r.set.Plumbing}}, r.set.Tests) {
		r.session.Declare(t.Learned)
		shared.All = append(shared.All, t.Mocks...)
		for _, mock := range t.Mocks {
			r.savesOnStopping = r.savesOnStopping || files.IsOnStopping(mock) && !r.unchecked(mock)
			if known := shared.Protocols[mock.Destination]; mock.Role != call.Lost && mock.Role != call.Real && !slices.Contains(known, mock.Protocol) {
				shared.Protocols[mock.Destination] = append(known, mock.Protocol)
			}
		}
	}
	if r.watching {
		shared.Background, shared.ExactOnly = everyMock(r.set)
	}
	r.ledger = ledger.New(protocols.All, r.session, shared, r.learning)
	noise, err := compare.ParseNoise(r.opts.Noise)
	r.startup = r.prepare(startup, nil)
	last := len(r.set.Tests) - 1
	for last >= 0 && r.opts.Skip[r.set.Tests[last].Name] {
		last--
	}
	for _, t := range r.set.Tests[:last+1] {
		if !r.opts.Skip[t.Name] || r.sendsAnyway(t) {
			r.steps = append(r.steps, r.prepare(t, noise))
		}
	}
	return err
}

// sendsAnyway reports whether a skipped test is sent so that later ones find the files as it left them.
func (r *round) sendsAnyway(t *suite.Test) bool {
	live := func(mock *call.Call) bool { return r.real.Has(mock.Destination) }
	return (r.savesOnStopping || r.changesFiles(t.Mocks)) && t.Trigger.Lost == "" && !r.omitted[t.Name] && !slices.ContainsFunc(t.Mocks, live)
}

func (r *round) drive(ctx context.Context, a *app) error {
	if err := r.awaitStartup(ctx, a); err != nil {
		return err
	}
	var open []openRequest
	defer func() { awaitEnded(open, endOfTime) }()
	previous := r.startup
	for i, s := range r.steps {
		open = awaitEnded(open, s.Start())
		r.awaitEarlier(ctx, previous, s, len(open) > 0)
		sender, err := a.senders.Ready(ctx, s.Trigger)
		if err = errors.Join(err, r.effects.require(ctx), ctx.Err()); err != nil {
			return err
		}
		a.setClock(r.offset(s), i == 0 || len(s.real) > 0)
		r.open(s, a.offset)
		r.sent++
		if r.opts.Progress != nil {
			r.opts.Progress(r.sent, len(r.steps))
		}
		if i+1 < len(r.steps) && r.steps[i+1].Start().Before(s.End()) {
			open = append(open, sendOverlapping(s, func() { r.send(ctx, s, sender) }, min(r.steps[i+1].Start().Sub(s.Start()), overlapLead)))
			continue
		}
		r.effects.setIdle(false)
		r.send(ctx, s, sender)
		r.effects.setIdle(true)
		previous = s
		if s.failure != "" || s.response != nil && s.response.Summary().Outcome == trigger.Unanswered {
			sleep(ctx, exitLead)
		}
	}
	open = awaitEnded(open, endOfTime)
	r.awaitCalls(ctx, previous, endOfTime)
	sleep(ctx, time.Until(r.ledger.AnsweredUntil()))
	err := r.effects.require(ctx)
	if r.afterLast != nil {
		r.afterLast(ctx)
	}
	return errors.Join(err, r.effects.require(ctx))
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
	switch {
	case r.watching:
		warmUp, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		r.ledger.Await(warmUp, first, time.Second, false)
	case r.grace == fullGrace:
		r.ledger.Await(ctx, first, startupGrace, true)
	}
	sleep(ctx, r.opts.Delay)
	if r.opts.HealthURL == "" {
		return nil
	}
	return inbound.AwaitHealthy(ctx, r.opts.HealthURL, a.senders.App)
}

// awaitEarlier waits for what had happened before s was recorded.
func (r *round) awaitEarlier(ctx context.Context, previous, s *step, overlapping bool) {
	r.awaitCalls(ctx, previous, s.Start())
	if r.pause != nil {
		r.pause(ctx, previous, s)
	}
	wait := s.Wait
	if previous.pushes && !overlapping {
		wait += pushLead
	}
	sleep(ctx, wait)
}

func (r *round) awaitCalls(ctx context.Context, previous *step, before time.Time) {
	grace := r.grace
	if !previous.responseRight() {
		grace = minimalGrace
	}
	counts := !r.opts.Skip[previous.Name]
	if !counts {
		grace = min(grace, shortGrace)
	}
	if r.watching {
		before = time.Time{}
	}
	if !r.ledger.Await(ctx, before, grace, true) && previous.responseRight() && counts {
		r.grace = min(r.grace, shortGrace)
	}
}
