//go:build linux && (amd64 || arm64)

package clock

import (
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
	"provenflow/internal/sandbox/tap/threads"
)

// deadlineCall is a system call that can take a deadline on the wall clock. The app computes
// that from its shifted clock, so the kernel must be given another.
type deadlineCall struct {
	arg      int                   // points to the deadline
	timedOut int                   // what the call then returns
	when     [][]seccomp.Condition // the forms of the call that have one
}

var deadlineCalls = map[int]deadlineCall{
	unix.SYS_FUTEX: {3, -int(unix.ETIMEDOUT), [][]seccomp.Condition{
		{seccomp.Has(1, futexClockRealtime)}, {seccomp.Is(1, futexLockPI)}, {seccomp.Is(1, futexLockPI|futexPrivate)},
	}},
	unix.SYS_CLOCK_NANOSLEEP: {2, 0, [][]seccomp.Condition{
		{seccomp.Is(0, unix.CLOCK_REALTIME), seccomp.Has(1, unix.TIMER_ABSTIME)},
		{seccomp.Is(0, unix.CLOCK_MONOTONIC), seccomp.Has(1, unix.TIMER_ABSTIME)}, // a short sleep should stay short
	}},
	unix.SYS_MQ_TIMEDSEND:    {4, -int(unix.ETIMEDOUT), [][]seccomp.Condition{{}}},
	unix.SYS_MQ_TIMEDRECEIVE: {4, -int(unix.ETIMEDOUT), [][]seccomp.Condition{{}}},
}

func deadlineRules() (rules seccomp.Rules) {
	for nr, wait := range deadlineCalls {
		for _, form := range wait.when {
			rules.Add(nr, seccomp.Trap, append([]seccomp.Condition{seccomp.NotNull(wait.arg)}, form...)...)
		}
	}
	return rules
}

// deadline is a thread's latest trapped wait.
type deadline struct {
	alarm
	asked unix.Timespec
	due   chan struct{} // closed to end the wait; nil once that is done, or the call is over
	ended atomic.Bool   // and not by a signal
	// passedOver is its thread, if that has run since the wait began. It may be in its next wait already.
	passedOver threads.Thread
}

// shiftDeadline makes the call last for as long as its deadline is away on the app's clock.
func (c *Clock) shiftDeadline(call *seccomp.Call, wait deadlineCall) error {
	id := unix.CLOCK_REALTIME
	if call.Nr == unix.SYS_CLOCK_NANOSLEEP {
		id = call.Int(0)
	}
	if id != unix.CLOCK_REALTIME && c.ahead() == 0 {
		return nil
	}
	var asked unix.Timespec
	if call.Repeated() || call.Read(call.Args[wait.arg], seccomp.Bytes(&asked)) != nil || !isReachable(asked) || !isPatched(int(call.TID)) {
		return nil
	}
	if call.Nr == unix.SYS_CLOCK_NANOSLEEP && asked.Nano() <= c.peek(id) { // as for Python's sleep(0)
		call.Reply(seccomp.Return(0))
		return nil
	}
	due := make(chan struct{})
	d := &deadline{asked: asked, due: due}
	left := c.beginWait(call.TID, id, d)
	defer c.endWait(d)
	real := unix.NsecToTimespec(max(realTime(id)+left, 1))
	err := call.RepeatWait(wait.arg, seccomp.Bytes(&real), seccomp.Wait{Due: due, TimedOut: wait.timedOut, Ended: func() { d.ended.Store(true) }})
	if err != nil {
		return fmt.Errorf("its timed waits end early or late, as it cannot be traced: %w", err)
	}
	return nil
}

// beginWait returns how long the wait has left. A thread that was interrupted by a signal and asks for the
// same deadline goes on with the same wait, which under a creeping clock would else begin anew.
func (c *Clock) beginWait(tid int32, id int, d *deadline) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	d.alarm = c.alarmIn(d.asked.Nano() - c.peek(id))
	if before := c.deadlines[tid]; before != nil && before.asked == d.asked && !before.ended.Load() {
		d.at = min(d.at, before.at)
	}
	c.deadlines[tid] = d
	return d.at - c.peek(unix.CLOCK_MONOTONIC)
}

func (c *Clock) endWait(d *deadline) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d.due == nil {
		c.ending.Add(-1)
	}
	if d.due = nil; d.passedOver.TID != 0 && c.tree != nil {
		c.findSleep(d.passedOver)
	}
}

// endDeadlines ends the waits that are due, and forgets those that no thread has come back to.
func (c *Clock) endDeadlines(r *round) {
	for _, d := range c.deadlines {
		if d.due != nil && r.rings(d.alarm) {
			c.ending.Add(1)
			close(d.due)
			d.due = nil
		}
	}
	maps.DeleteFunc(c.deadlines, func(_ int32, d *deadline) bool {
		return d.due == nil && (d.ended.Load() || d.at+int64(time.Second) < r.now)
	})
}

// isReachable reports whether a time is valid, and neither zero nor as good as never.
func isReachable(t unix.Timespec) bool {
	const never = 1 << 32
	return t.Sec >= 0 && t.Sec < never && t.Nsec >= 0 && t.Nsec < 1e9 && t != unix.Timespec{}
}
