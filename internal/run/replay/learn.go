package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
)

// shifts are tried in turn for as long as a test fails. The first moves every
// time far enough to be seen, and by half a second so that rounding shows. The
// second still shows times, to a test that the first breaks.
var shifts = []time.Duration{61500 * time.Millisecond, time.Second, 0}

// maxCrashes is how many tests may bring the app down before the round is given up.
const maxCrashes = 5

// Learn is the full round. It settles who owns each call and learns what the app generates, in
// memory: the caller saves what it returns, unless the round stopped. It may start the app
// several times, and a test passes if it did in any of them.
func Learn(ctx context.Context, set *suite.Set, opts Options) (*Result, suite.Learning) {
	first := newLearner(set, opts)
	result := first.firstAttempt(ctx)
	l, result := first.retry(ctx, result, first.tryRealValues(ctx, result))
	*set = *l.set
	result.Tests = nil
	for _, t := range set.Tests {
		if !opts.Skip[t.Name] {
			result.Tests = append(result.Tests, l.outcomes[t.Name])
		}
	}
	result.Baked, result.Mended = l.baked, l.mended
	return result.censor(set, opts.Censor), suite.Learning{Changed: slices.Collect(maps.Keys(l.changed)), Passed: l.passed()}
}

// LearningRounds is how often Learn starts the app for a set whose tests all pass.
func LearningRounds(set *suite.Set) int {
	if hasLateCalls(set) {
		return 2
	}
	return 1
}

func newLearner(set *suite.Set, opts Options) *learner {
	l := &learner{set: set, opts: opts, skipped: opts.Skip, outcomes: map[string]TestResult{}, changed: map[*suite.Test]bool{}}
	l.opts.Skip = map[string]bool{}
	maps.Copy(l.opts.Skip, opts.Skip)
	return l
}

type learner struct {
	set      *suite.Set
	opts     Options
	skipped  map[string]bool // from the start, where opts.Skip adds the tests that crash the app
	outcomes map[string]TestResult
	changed  map[*suite.Test]bool
	steady   map[string]bool // failed the same way in the last two attempts
	crashes  int
	baked    []Baked
	mended   []string

	live      Live
	needsLive bool // a failing test is worse off without the live ones
}

// retry tries the other shifts, then each kind of delay. It returns the learner that did best, with its last result.
func (l *learner) retry(ctx context.Context, result *Result, r *realLearner) (*learner, *Result) {
	if pinned := r.pins(l); len(pinned) > 0 {
		r.mended = pinned
		return r.retry(ctx, r.result, nil)
	}
	for _, shift := range shifts[1:] {
		if l.worthRetrying(ctx, result) {
			result = l.attempt(ctx, shift)
			if r != nil && shift == 0 && l.worthRetrying(ctx, result) {
				r.result = r.attempt(ctx, shift)
			}
		}
		if mended := r.mends(l, result); len(mended) > 0 {
			r.mended = mended
			return r.retry(ctx, r.result, nil)
		}
	}
	for _, slow := range []delay{l.pace, l.wait(l.lastGap), l.wait(l.recentGaps)} {
		if result.Stopped == nil {
			result = l.attemptWith(ctx, slow, result)
		}
	}
	return l, result
}

// firstAttempt needs only one start of an app that makes each call while its request is open.
func (l *learner) firstAttempt(ctx context.Context) *Result {
	if !hasLateCalls(l.set) {
		probe := &round{set: l.set, opts: l.opts, shift: shifts[0], learning: true, grace: minimalGrace, pause: l.pauseForLateCalls}
		result := probe.play(ctx)
		if ctx.Err() != nil || result.Stopped == nil && !probe.sawMisplacedCalls() {
			l.keep(probe, result)
			return result
		}
		if probe.startup.account.Ended.IsZero() && !isExit(result.Stopped) {
			return result // it never listened, and will not next time
		}
	}
	l.findOwners(ctx)
	return l.attempt(ctx, shifts[0])
}

func isExit(err error) bool {
	_, ok := errors.AsType[*Exit](err)
	return ok
}

// attempt plays the set, leaving out a test that brings the app down at its recorded moment.
func (l *learner) attempt(ctx context.Context, shift time.Duration) *Result {
	r, result := l.play(ctx, shift)
	l.movePolls(r, result)
	l.keep(r, result)
	exit, crashed := errors.AsType[*Exit](result.Stopped)
	if !crashed || exit.Test == "" || shift != 0 || l.crashes == maxCrashes {
		return result
	}
	l.crashes++
	outcome := result.Tests[r.sent-1]
	outcome.Error = fmt.Sprintf("the app exited with code %d", exit.Code)
	l.outcomes[exit.Test], l.opts.Skip[exit.Test] = outcome, true
	return l.attempt(ctx, shift)
}

// keep takes what an attempt learned, and its outcome for each test that has not passed yet.
func (l *learner) keep(r *round, result *Result) {
	if len(r.startup.account.Misses) == 0 {
		l.set.StartupLearned = append(l.set.StartupLearned, r.startup.account.Scope.Learned()...)
	}
	l.steady, l.live = map[string]bool{}, result.Live
	for i, s := range r.steps {
		if l.opts.Skip[s.Name] {
			continue
		}
		now, before := result.Tests[i], l.outcomes[s.Name]
		sameStatus := s.response == nil || s.response.Summary().Status == s.Trigger.Summary().Status
		// What differs for want of a live test is not generated.
		trusted := !r.opts.Spare || now.Passed() && !before.Passed()
		if learned := s.account.Scope.Learned(); len(learned) > 0 && len(now.Misses) == 0 && sameStatus && trusted {
			s.Learned, l.changed[s.Test] = append(s.Learned, learned...), true
		}
		if !before.Passed() {
			l.outcomes[s.Name], l.steady[s.Name] = now, !now.Passed() && symptoms(now) == symptoms(before)
		}
	}
}

func symptoms(t TestResult) string {
	text := fmt.Sprint(t.Error, len(t.Unmade), len(t.Misses))
	for _, d := range t.Diffs {
		text += d.Path + d.Got.String()
	}
	return text
}

// mayPassLater reports whether another clock or pace could mend a failure.
func mayPassLater(t TestResult) bool {
	reordered := slices.ContainsFunc(t.Diffs, func(d report.Diff) bool { return d.Reordered })
	return !t.Passed() && !reordered && len(t.Missing)+len(t.Unreached)+len(t.Lost) == 0
}

func (l *learner) worthRetrying(ctx context.Context, result *Result) bool {
	if result.Stopped != nil {
		return ctx.Err() == nil && isExit(result.Stopped)
	}
	return len(result.Unattributed)+len(result.Unmade) > 0 || slices.ContainsFunc(result.Tests, func(t TestResult) bool {
		return !t.Live && !l.opts.Skip[t.Name] && mayPassLater(l.outcomes[t.Name]) // a live test runs on the real clock, whatever the shift
	})
}
