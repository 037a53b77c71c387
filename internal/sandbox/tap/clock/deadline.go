//go:build linux && (amd64 || arm64)

package clock

import (
	"fmt"
	"maps"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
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
	unix.SYS_CLOCK_NANOSLEEP: {2, 0, [][]seccomp.Condition{{seccomp.Is(0, unix.CLOCK_REALTIME), seccomp.Has(1, unix.TIMER_ABSTIME)}}},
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

// deadline is a thread's latest wait on the wall clock.
type deadline struct {
	alarm
	asked unix.Timespec
	due   chan struct{} // closed to end the wait; nil once that is done, or the wait is over
}

// shiftDeadline makes the call last for as long as its deadline is away on the app's clock.
func (c *Clock) shiftDeadline(call *seccomp.Call, wait deadlineCall) error {
	var asked unix.Timespec
	if call.Repeated() || call.Read(call.Args[wait.arg], seccomp.Bytes(&asked)) != nil || !isReachable(asked) || !isPatched(int(call.TID)) {
		return nil
	}
	due := make(chan struct{})
	d := &deadline{asked: asked, due: due}
	left := c.beginWait(call.TID, d)
	real := unix.NsecToTimespec(max(realTime(unix.CLOCK_REALTIME)+left, 1))
	ended, err := call.RepeatUntil(wait.arg, seccomp.Bytes(&real), due, wait.timedOut)
	c.endWait(call.TID, d, ended)
	if err != nil {
		return fmt.Errorf("its timed waits end early or late, as it cannot be traced: %w", err)
	}
	return nil
}

// beginWait returns how long the wait has left. A thread that was interrupted by a signal and asks for the
// same deadline goes on with the same wait, which under a creeping clock would else begin anew.
func (c *Clock) beginWait(tid int32, d *deadline) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	d.alarm = c.alarmIn(d.asked.Nano() - c.peek(unix.CLOCK_REALTIME))
	if before := c.deadlines[tid]; before != nil && before.asked == d.asked {
		d.at = min(d.at, before.at)
	}
	c.deadlines[tid] = d
	return d.at - c.peek(unix.CLOCK_MONOTONIC)
}

func (c *Clock) endWait(tid int32, d *deadline, ended bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d.due == nil {
		c.ending.Add(-1)
	}
	d.due = nil
	if ended && c.deadlines[tid] == d {
		delete(c.deadlines, tid)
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
	maps.DeleteFunc(c.deadlines, func(_ int32, d *deadline) bool { return d.due == nil && d.at+int64(time.Second) < r.now })
}

// isReachable reports whether a time is valid, and neither zero nor as good as never.
func isReachable(t unix.Timespec) bool {
	const never = 1 << 32
	return t.Sec >= 0 && t.Sec < never && t.Nsec >= 0 && t.Nsec < 1e9 && t != unix.Timespec{}
}
