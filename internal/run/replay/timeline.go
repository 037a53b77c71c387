package replay

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/store/suite"
)

// Both of the app's clocks follow the recording. The wall clock is set at each test, and only creeps past
// the recorded response. The monotonic clock cannot go back, so it is skipped ahead whenever it has fallen
// behind and the app is at rest. Caches then expire and timers fire where they did, with no waiting.

const (
	// leastLag is how far the monotonic clock may fall behind before it is worth a skip.
	leastLag = 50 * time.Millisecond
	// A gap is skipped in steps, as a server takes one long jump for a hung worker.
	usualStep, mostSteps, longestGap = time.Second, 400, time.Hour
	// longestCreep ends the creeping, for an app that waits for the wall clock to move.
	longestCreep = 2 * time.Second
	// creepRate is how many times slower the wall clock runs while it creeps.
	creepRate = 1024
	// mayRunAhead is how far the wall clock may be past a recorded moment before it
	// is set back, which id generators and sorted timestamps do not expect.
	mayRunAhead = 20 * time.Millisecond
	// manyTests is the size from which a set is not worth a pause between two looks at the app.
	manyTests = 500
)

// timeline keeps the clocks of one start of the app.
type timeline struct {
	process  launch.Process
	listened []suite.Span // nothing outside them is skipped, as timers would fire that were never recorded
	hurried  bool
	replies  holder

	mu       sync.Mutex
	live     time.Time // until this recorded moment a live service may be at work, so nothing is skipped
	moment   time.Time // of the recording, which the monotonic clock had reached at momentAt
	momentAt time.Time
	extra    time.Duration // that it has run besides, as the replay was slower
	shift    time.Duration
	wall     tap.Clock
	leaping  bool // as in the slow round
	creeping *time.Timer
	skipped  time.Duration
	held     []time.Time // when each reply that is held back is due
}

func (t *timeline) now() time.Time { return t.moment.Add(time.Since(t.momentAt)) }

// reading is what the wall clock shows.
func (t *timeline) reading() time.Time {
	at := time.Now().Add(t.wall.Offset)
	if !t.wall.Limit.IsZero() && at.After(t.wall.Limit) {
		return t.wall.Limit.Add(at.Sub(t.wall.Limit) / creepRate)
	}
	return at
}

// setWall makes the wall clock show a moment, and creep past limit unless that is zero.
func (t *timeline) setWall(at, limit time.Time) {
	if ahead := t.reading().Sub(at); ahead > 0 && ahead < mayRunAhead {
		at = at.Add(ahead)
	}
	if !limit.IsZero() && limit.Before(at) {
		limit = at
	}
	t.wall.Offset, t.wall.Limit = time.Until(at), limit
	t.process.SetClock(t.wall)
	t.wall.SlowReadings = 0
	if t.creeping == nil {
		t.creeping = time.AfterFunc(time.Hour, t.release)
	}
	if t.creeping.Stop(); !limit.IsZero() {
		t.creeping.Reset(limit.Sub(at) + longestCreep)
	}
}

// release lets the wall clock run on from where it is.
func (t *timeline) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.wall.Limit.IsZero() {
		t.setWall(t.reading(), time.Time{})
	}
}

func (t *timeline) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wall.Limit = time.Time{}
	if t.creeping != nil {
		t.creeping.Stop()
	}
}

// A slow machine is simulated by clocks that leap at each of a test's first readings, and at as many more over the rest of it.
const slowReadings, slowStep = 300, 10 * time.Millisecond

// begin sets the wall clock for a test, shift ahead of the recording, and returns how far it is ahead.
// A test that uses a live service runs on the real clock.
func (t *timeline) begin(s *step, shift, leap time.Duration) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rejoin(s.Start())
	switch t.shift, t.leaping = shift, leap > 0; {
	case len(s.real) > 0:
		t.shift, t.live = time.Since(s.Start()), s.End().Add(lateBound)
		t.setWall(time.Now(), time.Time{})
	case t.leaping:
		t.wall.SlowReadings, t.wall.SlowStep, t.wall.SlowEvery = slowReadings, leap, max(time.Millisecond, s.Trigger.Took/slowReadings)
		t.setWall(s.Start().Add(shift), time.Time{})
	default:
		t.follow(s, s.Start())
	}
	return t.shift
}

// rejoin takes a monotonic clock that is ahead of a moment to be at it, so that the gap after it is kept.
func (t *timeline) rejoin(moment time.Time) {
	if t.momentAt.IsZero() || t.now().After(moment) {
		if !t.momentAt.IsZero() {
			t.extra += t.now().Sub(moment)
		}
		t.moment, t.momentAt = moment, time.Now()
	}
}

// ended notes that what was recorded until a moment is over.
func (t *timeline) ended(moment time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rejoin(moment)
}

// pace brings the clocks to where they were when the running test got a mock's reply.
func (t *timeline) pace(ctx context.Context, s *step, mock *call.Call) {
	if mock.Took >= leastLag {
		const steps = 4                        // so that the app's timers fire in their order
		due := mock.At.Add(mock.Took * 9 / 10) // a time-out that was not reached must not be now
		t.mu.Lock()
		t.held = append(t.held, due)
		t.mu.Unlock()
		t.reach(ctx, due, min(mock.Took/steps, usualStep))
		t.mu.Lock()
		at := slices.Index(t.held, due)
		t.held = slices.Delete(t.held, at, at+1)
		t.mu.Unlock()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	replied := mock.At.Add(mock.Took)
	entersSecond := replied.Unix() > t.reading().Add(-t.shift).Unix() || s.second == learned.Early
	if ctx.Err() == nil && !t.leaping && !late(s.Test, mock) && passesASecond(s.Test) && entersSecond {
		t.follow(s, replied)
	}
}

// follow sets the wall clock for a moment of a test, unless it is past that already.
func (t *timeline) follow(s *step, moment time.Time) {
	at, limit := clockFrom(s.Test, moment, s.second)
	if moment.Equal(s.Start()) || at.Unix() > t.reading().Add(-t.shift).Unix() {
		t.setWall(at.Add(t.shift), limit.Add(t.shift))
	}
}

// follows reports whether time may be skipped at a moment of the recording.
func (t *timeline) follows(moment time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.now().Before(t.live) && slices.ContainsFunc(t.listened, func(s suite.Span) bool { return s.Covers(moment) })
}

// until is how far the monotonic clock is from a moment of the recording.
func (t *timeline) until(moment time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return moment.Sub(t.now())
}

// lag is how much is to be skipped to reach a moment, and whether another reply is due first.
func (t *timeline) lag(moment time.Time) (lag time.Duration, blocked bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	from := t.now()
	at := slices.IndexFunc(t.listened, func(s suite.Span) bool { return s.Covers(moment) })
	if at < 0 || from.Before(t.live) {
		return 0, false
	}
	if earliest := latest(t.listened[at].From, moment.Add(-longestGap)); from.Before(earliest) {
		from, t.moment, t.momentAt = earliest, earliest, time.Now()
	}
	return moment.Sub(from), slices.ContainsFunc(t.held, moment.After)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// reach skips to a moment of the recording, unless that is near or past. It reports whether it skipped.
func (t *timeline) reach(ctx context.Context, moment time.Time, step time.Duration) bool {
	lag, _ := t.lag(moment)
	if lag < leastLag {
		return false
	}
	step = max(step, lag/mostSteps)
	for ctx.Err() == nil {
		// An app that is never at rest is waited for, but not much longer than the recording did.
		t.settle(ctx, min(lag, step)+leastBusyWait)
		var blocked bool
		if lag, blocked = t.lag(moment); lag <= 0 || ctx.Err() != nil {
			break
		} else if !blocked {
			t.skip(min(lag, step))
		}
	}
	return true
}

// skip moves both clocks on.
func (t *timeline) skip(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.moment, t.skipped = t.moment.Add(d), t.skipped+d
	limit := t.wall.Limit
	if at := latest(t.reading(), t.now().Add(t.shift)); limit.IsZero() || limit.After(at) {
		t.setWall(at, limit)
	} else {
		t.setWall(at, at)
	}
	t.process.Skip(d)
}

// age moves the monotonic clock alone on, by time that the recording does not have.
func (t *timeline) age(d time.Duration) { t.process.Skip(d) }

// hasSkipped returns how much was skipped since it was last asked.
func (t *timeline) hasSkipped() (d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	d, t.skipped = t.skipped, 0
	return d
}

// settle waits until the app is at rest, with no reply held back, and reports whether that was in time.
func (t *timeline) settle(ctx context.Context, limit time.Duration) bool {
	return t.awaitRest(ctx, limit, t.busy, false)
}

func (t *timeline) busy() bool { return t.replies.holds() || t.process.Busy() }

// awaitRest looks twice, since an app that has just made a call rests until we have read it. If careful, it also waits a little for us to.
func (t *timeline) awaitRest(ctx context.Context, limit time.Duration, isBusy func() bool, careful bool) bool {
	const longestOwnWork = 20 * time.Millisecond
	for began, rested := time.Now(), false; ctx.Err() == nil; {
		busy := isBusy() || careful && time.Since(began) < min(limit, longestOwnWork) && isWorking()
		switch {
		case !busy && rested:
			return true
		case busy && time.Since(began) > limit:
			return false
		case !busy && t.hurried && !careful:
			runtime.Gosched()
		default:
			time.Sleep(time.Millisecond / 2)
		}
		rested = !busy
	}
	return false
}

func (t *timeline) progress() (moment time.Time, extra time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.momentAt.IsZero() { // the app is still starting
		return t.reading().Add(-t.shift), 0
	}
	return t.now(), t.extra
}

// listening notes that the start-up is over. A slow one sets no later timer off sooner.
func (t *timeline) listening(moment time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rejoin(moment)
	t.extra = 0
}

// clock is reading, for other goroutines.
func (t *timeline) clock() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reading()
}
