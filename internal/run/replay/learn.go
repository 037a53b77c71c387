package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"provenflow/internal/match/baseline"
	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/store/suite"
)

const (
	// maxCrashes is how many tests may bring the app down before the round is given up.
	maxCrashes = 5
	// maxExactRounds bounds the rounds that gather evidence on the tests which still fail.
	maxExactRounds = 12
	// maxRechecks does so elsewhere. What still fails in the last counts as failed.
	maxRechecks = 3
	// Tests are sent again for a third of the time that the first round took, but at least for this long.
	leastRepeating = 500 * time.Millisecond
)

// Learn is the full round. It settles who owns each call and learns what varies, in memory: the caller saves what
// it returns, unless the round stopped. It starts the app three times, and again for as long as a failure may yet be explained.
func Learn(ctx context.Context, set *suite.Set, opts Options) (*Result, suite.Learning) {
	l, result := newLearner(set, opts).learnWithBestSecrets(ctx)
	*set = *l.set
	result.Tests = nil
	for _, t := range set.Tests {
		outcome := l.outcomes[t.Name]
		outcome.Name = t.Name // also if it never ran
		outcome.Flipped = l.hasPassed[t.Name] && !outcome.Passed()
		result.Tests = append(result.Tests, outcome)
	}
	result.Baked, result.Mended, result.NotElsewhere = l.baked, l.mended, l.notElsewhere
	return result.counted(set, opts), l.learning()
}

// Confirm is the gate, but it takes in what the unchanged app is only now seen to vary. If the result says
// that it has learned, the caller saves what it returns. Otherwise the round was the gate in all but name.
func Confirm(ctx context.Context, set *suite.Set, opts Options) (*Result, suite.Learning) {
	l := newLearner(set, opts)
	l.patient = false
	r := l.round(conditions{})
	result := r.play(ctx)
	if result.Stopped == nil {
		first := l.takeEvidence(r, result)
		for i := range result.Tests {
			if t := &result.Tests[i]; i+1 >= first && !t.Passed() {
				t.Ran = false
			}
		}
		if first <= len(r.steps) {
			result.Unattributed, result.Unmade = nil, nil
		}
	}
	result.Learned, result.Baked = l.changes > 0, l.baked
	return result.counted(set, opts), l.learning()
}

func newLearner(set *suite.Set, opts Options) *learner {
	l := &learner{
		set: set, opts: opts, skipped: opts.Skip, patient: true,
		outcomes: map[string]TestResult{}, failed: map[string]bool{}, failedElsewhere: map[string]bool{}, passedElsewhere: map[string]bool{}, hasPassed: map[string]bool{}, changed: map[*suite.Test]bool{},
		samples: map[string][]learn.Sample{}, secondsTried: map[string]int{}, codes: map[string]bool{}, came: map[*call.Call]bool{}, counted: map[[3]string]bool{}, frames: map[learn.Frame]bool{},
		searched: map[string]bool{}, unprobed: map[string]bool{},
	}
	l.opts.Skip = map[string]bool{}
	maps.Copy(l.opts.Skip, opts.Skip)
	return l
}

type learner struct {
	set     *suite.Set
	opts    Options
	skipped map[string]bool // from the start, where opts.Skip adds the tests that crash the app
	patient bool            // it plays more rounds to see whether a value is different in each

	outcomes        map[string]TestResult // the latest, or the one that failed for good
	failed          map[string]bool       // in an exact round, with nothing to explain it
	failedElsewhere map[string]bool       // the same elsewhere, with no change to the test since
	passedElsewhere map[string]bool       // at least once, so the place is not why it fails
	hasPassed       map[string]bool       // in any start of the app
	samples         map[string][]learn.Sample
	secondsTried    map[string]int  // of secondRules
	codes           map[string]bool // the recorded values that it has made variables of
	came            map[*call.Call]bool
	counted         map[[3]string]bool   // the fields of calls that were examined for a counter
	frames          map[learn.Frame]bool // that were looked for in all pages
	changed         map[*suite.Test]bool
	searched        map[string]bool // for checks of their values, in a round with all their calls
	unprobed        map[string]bool // they fail when all their replies are held back
	changes         int
	crashes         int
	took            time.Duration // the first round
	repeated        bool          // its tests were sent again

	baked        []Baked
	mended       []string
	refused      []*suite.Test // see refusedStandIns
	notElsewhere string

	live      Live
	needsLive bool // a failing test is worse off without the live ones
}

// round returns one that learns.
func (l *learner) round(c conditions) *round {
	r := &round{set: l.set, opts: l.opts, conditions: c, mode: ledger.Learning, window: windowOf(l.set)}
	if l.patient {
		r.probes, r.searched = l.probes(), l.searched
		if l.set.Baseline == nil {
			r.window = window{length: baseline.Window, beyond: longestWatch - baseline.Window}
		}
	}
	return r
}

// begin plays the first round.
func (l *learner) begin(ctx context.Context, spare bool) *Result {
	l.proposeResigning()
	r, began := l.round(apart), time.Now()
	r.mode, r.probes, r.opts.Spare = ledger.Observing, nil, spare
	result := r.play(ctx)
	l.took, l.live = time.Since(began), result.Live
	l.takeEvidence(r, result)
	for _, t := range result.Tests {
		l.outcomes[t.Name] = t
	}
	return result
}

// finish plays the other rounds, and returns the last result that counts.
func (l *learner) finish(ctx context.Context, first *Result) *Result {
	if first.Stopped != nil && !isExit(first.Stopped) { // it was interrupted, or never listened
		return first
	}
	if first.Stopped == nil {
		if l.trial(ctx, slow); slices.ContainsFunc(l.set.Tests, l.lacksSlowSample) {
			l.trial(ctx, gentle)
		}
	}
	if l.live.Any() && first.Stopped == nil && !first.SetFailed() && !slices.ContainsFunc(first.Tests, l.worthMore) {
		return first // a live test runs on the real clock in any round
	}
	var failedElsewhere map[string]TestResult
	if l.opts.Elsewhere != nil && first.Stopped == nil && !l.live.Any() {
		result, failures := l.playElsewhere(ctx, true)
		if failedElsewhere = failures; l.notElsewhere == "" && result.Passed() && len(failures) == 0 {
			return result
		}
	}
	result := l.untilExplained(ctx)
	maps.DeleteFunc(failedElsewhere, func(name string, _ TestResult) bool {
		here := l.outcomes[name]
		return !here.Passed()
	})
	if len(failedElsewhere) > 0 && result.Stopped == nil {
		l.recheckElsewhere(ctx, failedElsewhere)
	}
	return result
}

// lacksSlowSample reports whether a test went its usual way in the first round, but not in the slow one.
func (l *learner) lacksSlowSample(t *suite.Test) bool {
	return len(l.samples[t.Name]) == 1 && !l.samples[t.Name][0].Slow && !l.outcomes[t.Name].Live
}

func (l *learner) repeatFor() time.Duration { return max(l.took/3, leastRepeating) }

func (l *learner) worthMore(t TestResult) bool {
	return !t.Passed() && !t.Live && !l.opts.Skip[t.Name] && len(t.Missing)+len(t.Lost) == 0
}

func isExit(err error) bool {
	_, ok := errors.AsType[*Exit](err)
	return ok
}

// trial plays a round that gives evidence alone, and sends nothing to a live service.
func (l *learner) trial(ctx context.Context, c conditions) {
	r := l.round(c)
	r.opts.Spare = true
	if result := r.play(ctx); !errors.Is(result.Stopped, ErrNeedsLive) {
		l.takeEvidence(r, result)
	}
}

// untilExplained plays the set as recorded, until each test has passed or has failed with nothing to explain it.
func (l *learner) untilExplained(ctx context.Context) *Result {
	for played := 1; ; played++ {
		r, result := l.play(ctx)
		if exit, crashed := errors.AsType[*Exit](result.Stopped); crashed && exit.Test != "" && l.crashes < maxCrashes {
			outcome := result.Tests[r.sent-1]
			outcome.Error = fmt.Sprintf("the app exited with code %d", exit.Code)
			l.outcomes[exit.Test], l.failed[exit.Test], l.opts.Skip[exit.Test] = outcome, true, true
			l.crashes++
			continue
		}
		mended := l.takeEvidence(r, result)
		for i, t := range result.Tests[:max(0, min(len(result.Tests), mended-1))] {
			if s := r.steps[i]; t.Ran && r.counts(s) && !t.Passed() && !l.failed[t.Name] && l.tryNextSecondRule(s) {
				mended = min(mended, i+1)
			}
		}
		again := result.SetFailed() && mended <= len(r.steps)
		for i, t := range result.Tests {
			before, s := l.outcomes[t.Name], r.steps[i]
			switch {
			case l.failed[t.Name] && (i+1 < mended || !r.counts(s)), r.opts.Spare && before.Passed():
			case t.Passed() && s.flake != nil:
				l.outcomes[t.Name], l.failed[t.Name] = *s.flake, true
			case t.Passed() && l.failed[t.Name]:
			default:
				l.outcomes[t.Name], l.failed[t.Name] = t, !t.Passed() && i+1 < mended
				again = again || !t.Passed() && i+1 >= mended && r.counts(s)
			}
		}
		if !again || result.Stopped != nil || played >= maxExactRounds {
			return result
		}
	}
}

// playElsewhere returns the tests that failed there.
func (l *learner) playElsewhere(ctx context.Context, repeat bool) (*Result, map[string]TestResult) {
	r := l.round(elsewhere)
	if repeat {
		r.repeatFor = l.repeatFor()
	}
	result := r.play(ctx)
	if result.Stopped != nil {
		l.notElsewhere = result.Stopped.Error()
		return result, nil
	}
	mended, failures := l.takeEvidence(r, result), map[string]TestResult{}
	for i, t := range result.Tests {
		s := r.steps[i]
		l.passedElsewhere[t.Name] = l.passedElsewhere[t.Name] || t.Passed() || s.passedAgain
		switch {
		case !r.counts(s) || l.failed[t.Name]:
		case t.Passed() && s.flake != nil:
			l.outcomes[t.Name], l.failed[t.Name] = *s.flake, true
		case !t.Passed():
			failures[t.Name], l.failedElsewhere[t.Name] = t, i+1 < mended
		case repeat:
			l.outcomes[t.Name] = t
		}
	}
	l.repeated = l.repeated || repeat && !slices.ContainsFunc(result.Tests, func(t TestResult) bool { return len(t.Diffs) > 0 })
	if result.SetFailed() && (!repeat || mended > len(r.steps)) {
		l.notElsewhere = "a call outside any test went wrong: " + describeUnowned(result)
	}
	return result, failures
}

func describeUnowned(result *Result) string {
	calls := result.Unmade
	for _, m := range result.Unattributed {
		calls = append(calls, m.Call)
	}
	if len(calls) == 0 {
		return "its mock is missing"
	}
	return Title(calls[0].Protocol, calls[0].Label, calls[0].Destination)
}

// recheckElsewhere settles the tests that failed there, and then passed here.
func (l *learner) recheckElsewhere(ctx context.Context, before map[string]TestResult) {
	if l.notElsewhere != "" {
		return
	}
	unexplained := maps.Clone(l.failedElsewhere)
	var now map[string]TestResult
	for played, mayMend := 0, true; mayMend && played < maxRechecks && l.notElsewhere == ""; played++ {
		_, now = l.playElsewhere(ctx, false)
		mayMend = slices.ContainsFunc(slices.Collect(maps.Keys(now)), func(name string) bool { return !l.failedElsewhere[name] })
	}
	if 2*len(now) > len(l.set.Tests) && len(now) > 1 {
		first := now[slices.Min(slices.Collect(maps.Keys(now)))]
		l.notElsewhere = fmt.Sprintf("%d of %d tests failed, such as %s", len(now), len(l.set.Tests), first.Name)
	}
	if l.notElsewhere != "" {
		return
	}
	for name, t := range before {
		if unexplained[name] {
			l.outcomes[name] = t
		}
	}
	for name, t := range now {
		t.Elsewhere = !l.passedElsewhere[name] && !learn.StrayedInBoth(l.samples[name])
		l.outcomes[name] = t
	}
}
