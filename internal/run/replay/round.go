package replay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/match/baseline"
	"provenflow/internal/match/compare"
	"provenflow/internal/match/derive"
	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/call"
	"provenflow/internal/model/dest"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

var endOfTime = time.Unix(1<<40, 0)

// round is one start of the app, with the tests sent to it.
type round struct {
	set  *suite.Set
	opts Options
	real dest.Real
	site *launch.Site

	conditions
	mode      ledger.Mode
	repeatFor time.Duration // how long tests are sent again after the last
	window    window
	probes    map[string]bool // the tests whose order it discovers
	searched  map[string]bool // those that need no more proposals of checks; nil if none does

	files     files.Spec
	filter    files.Filter
	omitted   map[string]bool // of the skipped tests, those that are not even sent
	effects   *effects
	session   *learn.Session
	ledger    *ledger.Ledger
	startup   *step
	steps     []*step
	stepOf    map[*ledger.Account]*step
	time      *timeline
	patience  time.Duration // see fullPatience
	settling  time.Duration // how long the app is given to come to rest
	running   *atomic.Pointer[step]
	sent      int
	sightings []ledger.Sighting // set once the last test and the watch after it are over
	watching  bool              // the window is being skipped
	over      bool
	settings  *derive.Settings
	computed  func() map[string]bool // see computedValues
	unset     []string               // the keys that its requests could not be signed with
	leaks     []string
	live      Live

	outside []ledger.Miss       // the calls in the window that the baseline does not allow
	polls   map[string]bool     // the keys of the misses that came while no request was open
	backed  map[*call.Call]bool // see Revision
}

// play starts over if the app turns out to write files, or is brought down or held up by a test that does not count.
func (r *round) play(ctx context.Context) *Result {
	r.omitted = map[string]bool{}
	for fresh := *r; ; *r = fresh {
		result := r.playOnce(ctx)
		switch exit, crashed := errors.AsType[*Exit](result.Stopped); {
		case ctx.Err() == nil && len(result.Notes.Wrote) > 0:
			r.set.WritesFiles = true
		case crashed && r.mode != ledger.Checking && r.window.skipped > 0 && !r.window.over: // a job that was never recorded has got no answer
			fresh.window = r.window.shortened()
		case crashed && r.opts.Skip[exit.Test]:
			r.omitted[exit.Test] = true
		case errors.Is(result.Stopped, errHung):
			r.omitted[r.steps[r.sent-1].Name] = true
		default:
			result.UncheckedFiles = r.files.Unchecked && r.set.WritesFiles
			return result
		}
	}
}

func (r *round) playOnce(ctx context.Context) *Result {
	if r.opts.Starting != nil {
		r.opts.Starting(r.conditions.String())
	}
	start := r.opts.Launch
	if r.elsewhere {
		start = r.opts.Elsewhere
	}
	site, err := start(ctx, r.set.Config.TimeZone)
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
	var offset time.Duration
	if len(r.startup.real) == 0 {
		offset = time.Until(r.startup.Start().Add(r.shift))
	}
	r.ledger.Open(r.startup.account, time.Since(r.startup.Start())+offset)
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	r.running = new(atomic.Pointer[step])
	r.time = &timeline{listened: r.set.Listened(), shift: r.shift, hurried: len(r.steps) > manyTests, wall: tap.Clock{Offset: offset}, replies: holder{limits: map[holding]time.Duration{}}}
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	r.ledger.Hold = func(mock *call.Call, awaited bool) { r.hold(running, mock, awaited) }
	r.ledger.Progress = r.time.progress
	if b := r.set.Baseline; r.watches() {
		r.ledger.Clock, r.ledger.Usual = r.time.clock, func(o ledger.Outsider) bool { return baseline.Allows(b, habitOf(o)) }
	}
	a, err := startApp(site, r.ledger, r.opts, r.set.Config, r.files, offset, func() { refuse(ErrNeedsLive) })
	if err != nil {
		return r.result(err)
	}
	r.time.process = a.process
	if len(r.startup.real) > 0 && !r.opts.Spare { // it may keep calling at any time
		r.time.listened = nil
	}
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
	case running.Err() != nil && !r.over:
		err = r.exit(a.process.ExitCode())
	}
	cancel()
	polling.Wait()
	if err == nil {
		err = cmp.Or(r.checkStopping(ctx, a), ctx.Err())
	}
	a.Settle()
	r.ledger.Close()
	r.time.close()
	notes := a.stop()
	r.verifyValues()
	result := r.result(err)
	result.Notes = notes
	r.describeWindow(result)
	r.describeChanges(result)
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
	r.session.Machine, r.session.AnyOrder = machine(r.set, cmp.Or(r.site, new(launch.Site))), r.opts.AnyOrder
	r.session.Machine.NewFiles = r.elsewhere
	if r.slow() {
		r.session.Slack = slowSlack
	}
	if r.patience, r.settling = fullPatience, longestSettle; !r.exact() {
		r.patience = leastPatience
	}
	if r.mode != ledger.Checking {
		r.session.Reveal, r.session.RevealOwn = secret.Revealing(protocols.All, r.set.Secrets, nil).Text, secret.Revealing(protocols.All, sensitive.Own(r.set.Secrets), nil).Text
	}
	shared := ledger.Shared{Plumbing: r.set.Plumbing, Background: r.set.Background, Protocols: map[string][]string{}}
	if r.site != nil {
		shared.Background = slices.DeleteFunc(slices.Clone(shared.Background), r.site.Ignore.Covers)
	}
	// Skipped tests count too: their variables and destinations may turn up in others.
	for _, t := range slices.Concat([]*suite.Test{startup, {Mocks: r.set.Background}, {Mocks: r.set.Plumbing}}, r.set.Tests) {
		r.session.Declare(t.Learned)
		shared.All = append(shared.All, t.Mocks...)
		for _, mock := range t.Mocks {
			if known := shared.Protocols[mock.Destination]; mock.Role != call.Lost && mock.Role != call.Real && !slices.Contains(known, mock.Protocol) {
				shared.Protocols[mock.Destination] = append(known, mock.Protocol)
			}
		}
	}
	r.settings, r.computed = r.settingsOf(cmp.Or(r.site, new(launch.Site))), sync.OnceValue(func() map[string]bool { return computedValues(r.set) })
	r.resign()
	r.ledger = ledger.New(protocols.All, r.session, shared, r.mode)
	r.stepOf = map[*ledger.Account]*step{}
	noise, err := compare.ParseNoise(r.opts.Noise)
	r.startup = r.prepare(startup, nil)
	r.startup.account.IsStartup = true
	last := len(r.set.Tests) - 1
	for last >= 0 && r.opts.Skip[r.set.Tests[last].Name] {
		last--
	}
	for i, t := range r.set.Tests { // the reads of all are known, sent or not
		if s := r.prepare(t, noise); r.counts(s) || i < last && t.Trigger.Lost == "" && !r.omitted[t.Name] && len(s.real) == 0 {
			r.steps = append(r.steps, s)
		}
	}
	return err
}

func (r *round) counts(s *step) bool { return !r.opts.Skip[s.Name] }

func (r *round) proposes(test string) bool { return r.searched != nil && !r.searched[test] }

func (r *round) withStartup() []*step { return append([]*step{r.startup}, r.steps...) }
