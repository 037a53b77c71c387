package replay

import (
	"context"
	"errors"
	"net"
	"slices"
	"syscall"

	"provenflow/internal/sandbox/tap"
	"provenflow/internal/store/report"
)

// A mock.real destination gets the app's calls again in every round, writes too. So a round can
// spare it: the tests that use one are left out, and the app is not let through to any.

// ErrNeedsLive stops a sparing round that cannot do without a mock.real destination.
var ErrNeedsLive = errors.New("the app needs a mock.real destination")

// Live is what a round sends to mock.real destinations, unless it spares them.
type Live struct {
	Destinations []string
	Tests        []string // those that use one
	Startup      bool     // the app uses one as it starts
}

// Any reports whether any destination is used.
func (l Live) Any() bool { return len(l.Destinations) > 0 }

// planLive announces or spares what is live, before the app starts.
func (r *round) planLive() error {
	for _, s := range r.withStartup() {
		r.live.Destinations = append(r.live.Destinations, s.real...)
		if s != r.startup && len(s.real) > 0 {
			r.live.Tests = append(r.live.Tests, s.Name)
		}
	}
	slices.Sort(r.live.Destinations)
	r.live.Destinations, r.live.Startup = slices.Compact(r.live.Destinations), len(r.startup.real) > 0
	switch {
	case !r.live.Any():
	case r.opts.Spare:
		if r.steps = slices.DeleteFunc(r.steps, func(s *step) bool { return len(s.real) > 0 }); r.live.Startup || len(r.steps) == 0 {
			return ErrNeedsLive
		}
	case r.opts.Announce != nil:
		r.opts.Announce(r.live)
	}
	return nil
}

// Connect implements tap.Network. A replay dials nothing but mock.real destinations.
func (a *app) Connect(to tap.Addr, dial func(context.Context) (net.Conn, error)) (serve func(net.Conn), err error) {
	if a.refused != nil {
		dial = func(context.Context) (net.Conn, error) {
			a.refused()
			return nil, syscall.ECONNREFUSED
		}
	}
	return a.Proxy.Connect(to, dial)
}

// play is one round as recorded. Once the live tests have had theirs, it spares them for as long as that makes no other test worse.
func (l *learner) play(ctx context.Context) (*round, *Result) {
	r := l.round(conditions{})
	if !l.repeated {
		r.repeatFor, l.repeated = l.repeatFor(), true
	}
	if l.live.Any() && !l.needsLive && !slices.ContainsFunc(l.live.Tests, func(name string) bool { return !l.outcomes[name].Ran }) {
		sparing := new(*r)
		sparing.opts.Spare = true
		result := sparing.play(ctx)
		if l.needsLive = l.worseIn(result); !l.needsLive {
			return sparing, result
		}
	}
	return r, r.play(ctx)
}

// worseIn reports whether a sparing round went wrong in a new way, as a test does that builds on a live one.
// The tests that have passed already need nothing more.
func (l *learner) worseIn(result *Result) bool {
	return result.Stopped != nil || result.SetFailed() || slices.ContainsFunc(result.Tests, func(now TestResult) bool {
		before := l.outcomes[now.Name]
		isNew := func(d report.Diff) bool {
			return !slices.ContainsFunc(before.Diffs, func(old report.Diff) bool { return old.Path == d.Path })
		}
		return !before.Passed() && !l.opts.Skip[now.Name] && (now.Error != "" && before.Error == "" || len(now.Misses) > len(before.Misses) ||
			len(now.Unmade) > len(before.Unmade) || slices.ContainsFunc(now.Diffs, isNew))
	})
}
