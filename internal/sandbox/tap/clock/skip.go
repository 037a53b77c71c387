//go:build linux && (amd64 || arm64)

package clock

import (
	"errors"
	"math"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
	"provenflow/internal/sandbox/tap/threads"
)

// Between two looks at the app's threads, watch rests for restFactor times as long as the last took, within bounds.
const (
	minRest    = time.Millisecond
	maxRest    = 50 * time.Millisecond
	longRest   = 100 * time.Millisecond // while all new waits end on time by themselves
	restFactor = 50
	// Work that happens on other threads: to wake for a look, and to end a wait.
	wakingCost = 100 * time.Microsecond
	endingCost = 150 * time.Microsecond
)

// alarm is the end of a wait.
type alarm struct {
	at int64 // on the app's monotonic clock
	// ahead is how far that clock may be from the real one for the kernel to end the wait in time.
	ahead int64
}

func (c *Clock) alarmIn(length int64) alarm {
	ahead := c.ahead()
	return alarm{realTime(unix.CLOCK_MONOTONIC) + ahead + length, ahead}
}

func (c *Clock) ahead() (ahead int64) {
	c.withPage(func(p *page) { ahead = p.ahead() })
	return ahead
}

func (c *Clock) peek(id int) (now int64) {
	c.withPage(func(p *page) { now = p.peek(id) })
	return now
}

// round is one pass over the known waits.
type round struct {
	now, ahead int64
	rung       int
	stalled    bool          // the app did nothing but wait for us to end a sleep
	next       time.Duration // until the first alarm that has not rung
}

// rings reports whether we must end a wait now.
func (r *round) rings(a alarm) bool {
	switch {
	case a.ahead == r.ahead:
		return false
	case a.at > r.now:
		r.next = min(r.next, time.Duration(a.at-r.now))
		return false
	}
	r.rung++
	return true
}

// Follow starts to watch the waits of a process's descendants, until Close.
func (c *Clock) Follow(root int, calls *seccomp.Listener) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tree, c.calls = threads.Below(root), calls
	go c.watch()
}

// Skip moves the monotonic clocks on, and has the waits that are then due time out.
func (c *Clock) Skip(d time.Duration) {
	if d <= 0 || !c.mayMoveOn() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tree == nil {
		return
	}
	c.tree.Update(c.findSleep) // first, so that d counts for the waits that have begun
	c.withPage(func(p *page) { p.skipped.Add(int64(d)) })
	c.endDue()
	c.replan()
}

// mayMoveOn reports whether the monotonic clocks may leave the real ones. If we could not then
// end waits, each deadline on them would be missed by all the time that was ever skipped.
func (c *Clock) mayMoveOn() bool {
	if !c.canTrace {
		c.note("the app", errors.New("its timers run in real time, as ptrace is denied: in a container, add --cap-add SYS_PTRACE"))
	}
	return c.canTrace
}

// Busy reports whether any thread has work to do, waits for our reply to a call, or is being woken.
func (c *Clock) Busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tree == nil {
		return false
	}
	c.tree.Update(c.findSleep)
	c.endDue()
	// In this order, as a thread that stops waiting for us is then seen to work.
	return c.ending.Load() > 0 || c.calls.Busy() || c.tree.Working()
}

func (c *Clock) replan() {
	select {
	case c.moved <- struct{}{}:
	default:
	}
}

func (c *Clock) endDue() round {
	r := round{ahead: c.ahead(), now: c.peek(unix.CLOCK_MONOTONIC), next: math.MaxInt64}
	c.moveTimers()
	c.endDeadlines(&r)
	for t, s := range c.sleeps {
		if r.rings(s.alarm) {
			if r.rung == 1 && s.deadline != 0 {
				r.stalled = !c.tree.Working()
			}
			delete(c.sleeps, t)
			c.ending.Add(1)
			go func() { // it waits for the thread to get a processor
				defer c.ending.Add(-1)
				if c.endSleep(t, s) {
					c.mu.Lock()
					defer c.mu.Unlock()
					if c.tree != nil {
						c.findSleep(t)
					}
				}
			}()
		}
	}
	return r
}

// watch finds new waits and ends those that fall due. While the monotonic clocks are the real ones,
// it only has to learn when waits began. After that, one with a deadline ends only once it is found.
func (c *Clock) watch() {
	timer := time.NewTimer(longRest)
	defer timer.Stop()
	for active := time.Now(); ; {
		select {
		case <-c.closed:
			return
		case <-c.moved:
			active = time.Now()
			timer.Reset(minRest)
		case <-timer.C:
			timer.Reset(c.look(&active))
		}
	}
}

// look returns how long to rest, which is longer the longer ago the app was active.
func (c *Clock) look(active *time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tree == nil {
		return longRest
	}
	runtime.LockOSThread() // to measure our own work, and not the machine's load
	defer runtime.UnlockOSThread()
	start := realTime(unix.CLOCK_THREAD_CPUTIME_ID)
	if c.tree.Update(c.findSleep) {
		*active = time.Now()
	}
	r := c.endDue()
	switch {
	case r.ahead == 0 || !c.hasDeadlines:
		return min(longRest, r.next)
	case r.stalled: // as in a loop of short sleeps, from which we take no processor time
		return minRest
	}
	cost := time.Duration(realTime(unix.CLOCK_THREAD_CPUTIME_ID)-start) + wakingCost + time.Duration(r.rung)*endingCost
	rest := min(max(cost*restFactor, time.Since(*active)/4), maxRest)
	if r.rung > 0 { // or threads that time out all the time would set our pace
		return rest
	}
	return min(rest, r.next)
}
