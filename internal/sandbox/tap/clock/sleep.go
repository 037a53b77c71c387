//go:build linux && (amd64 || arm64)

package clock

import (
	"fmt"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
	"provenflow/internal/sandbox/tap/threads"
)

// sleepCall is a system call that can time out.
type sleepCall struct {
	arg      int // has the timeout
	form     timeoutForm
	timedOut int // what the call then returns
	// countsDown says that an interrupted call stores the time left, and begins again with that.
	countsDown bool
}

type timeoutForm int

const (
	timespec timeoutForm = iota
	timeval
	milliseconds
)

// sleepCalls has those of every architecture; see also oldSleepCalls.
var sleepCalls = map[int]sleepCall{
	unix.SYS_FUTEX:           {arg: 3, timedOut: -int(unix.ETIMEDOUT)},
	unix.SYS_NANOSLEEP:       {arg: 0},
	unix.SYS_CLOCK_NANOSLEEP: {arg: 2},
	unix.SYS_PPOLL:           {arg: 2, countsDown: true},
	unix.SYS_PSELECT6:        {arg: 4, countsDown: true},
	unix.SYS_EPOLL_PWAIT:     {arg: 3, form: milliseconds},
	unix.SYS_EPOLL_PWAIT2:    {arg: 3},
	unix.SYS_RT_SIGTIMEDWAIT: {arg: 2, timedOut: -int(unix.EAGAIN)},
	unix.SYS_SEMTIMEDOP:      {arg: 3, timedOut: -int(unix.EAGAIN)},
}

const (
	futexWait          = 0
	futexLockPI        = 6
	futexWaitBitset    = 9
	futexWaitRequeuePI = 11
	futexLockPI2       = 13
	futexPrivate       = 128
	futexClockRealtime = 256
)

// sleep is a timed wait in which we have found a thread.
type sleep struct {
	alarm
	sleepCall
	blocked  seccomp.Blocked
	switches int
	deadline int64 // as the app gave it; 0 if the timeout is relative
}

// relative stands for the clock of a timeout that is a length of time.
const relative = -1

// classify tells how a call is timed. It fails for one that is not, or that has a deadline on the wall clock.
func classify(b seccomp.Blocked) (call sleepCall, clock int, ok bool) {
	op := uint32(b.Args[1]) &^ futexPrivate
	// A call that goes on after a signal with no handler hides its number, but this one shows in its arguments.
	if b.Nr == unix.SYS_RESTART_SYSCALL && op == futexWaitBitset && uint32(b.Args[5]) == math.MaxUint32 {
		b.Nr = unix.SYS_FUTEX
	}
	if call, ok = sleepCalls[b.Nr]; !ok {
		call, ok = oldSleepCalls[b.Nr]
	}
	switch id := int(int32(b.Args[0])); {
	case b.Nr == unix.SYS_FUTEX && op != futexWait:
		return call, unix.CLOCK_MONOTONIC, op == futexWaitBitset || op == futexWaitRequeuePI || op == futexLockPI2
	case b.Nr == unix.SYS_CLOCK_NANOSLEEP && b.Args[1]&unix.TIMER_ABSTIME != 0:
		return call, id, isAmong(monotonicClocks, id)
	case b.Nr == unix.SYS_CLOCK_NANOSLEEP:
		return call, relative, isAmong(wallClocks|monotonicClocks, id)
	}
	return call, relative, ok
}

// timeout reads a call's timeout, if it has one.
func (call sleepCall) timeout(t threads.Thread, b seccomp.Blocked) (int64, bool) {
	arg := b.Args[call.arg]
	if call.form == milliseconds {
		return int64(int32(arg)) * int64(time.Millisecond), int32(arg) > 0
	}
	var timeout unix.Timespec
	if arg == 0 || seccomp.Transfer(unix.ProcessVMReadv, t.TID, arg, seccomp.Bytes(&timeout)) != nil {
		return 0, false
	}
	if call.form == timeval { // select takes any number of microseconds
		timeout = unix.Timespec{Sec: timeout.Sec + timeout.Nsec/1e6, Nsec: timeout.Nsec % 1e6 * 1e3}
	}
	return timeout.Nano(), isReachable(timeout)
}

// findSleep looks at a thread that has run. The kernel does not tell when a wait began, so a
// relative one counts from now. That is never too early, and late by the time since the last look.
func (c *Clock) findSleep(t threads.Thread) {
	delete(c.sleeps, t)
	if d := c.deadlines[int32(t.TID)]; d != nil && d.due != nil { // it is in a trapped wait, or has just left one
		d.passedOver = t
		return
	}
	blocked, inCall := seccomp.ParseBlocked(c.tree.Read(t, "syscall"))
	call, clock, timed := classify(blocked)
	if !inCall || !timed || call.form != milliseconds && blocked.Args[call.arg] == 0 {
		return
	}
	// The status must come before what we rely on: if the thread moves on meanwhile, the count is then out of date.
	status := threads.ParseStatus(c.tree.Read(t, "status"))
	if still, _ := seccomp.ParseBlocked(c.tree.Read(t, "syscall")); !status.Asleep() || still != blocked {
		return
	}
	timeout, ok := call.timeout(t, blocked)
	if !ok {
		return
	}
	s := sleep{c.alarmIn(timeout), call, blocked, status.Switches, 0}
	if clock != relative {
		c.hasDeadlines = true
		s.alarm, s.deadline = alarm{at: timeout - realTime(clock) + realTime(unix.CLOCK_MONOTONIC)}, timeout
	}
	c.sleeps[t] = s
}

// endSleep makes a wait time out, if the thread is still in it. It reports whether it has to be looked at again.
func (c *Clock) endSleep(t threads.Thread, s sleep) (again bool) {
	if !isPatched(t.TID) {
		return false
	}
	if status := t.Status(); !status.Asleep() || status.Switches != s.switches {
		return true
	}
	err := c.calls.Interrupt(t.TID, s.blocked, func() (int, bool) {
		// The registers can be read only once it is off its processor, so the stop has been counted.
		if t.Status().Switches != s.switches+1 {
			return 0, false
		}
		if s.countsDown { // with no time left, the kernel itself clears the sets of descriptors
			return 0, seccomp.Transfer(unix.ProcessVMWritev, t.TID, s.blocked.Args[s.arg], make([]byte, 16)) != nil
		}
		// A thread that was woken just now, and stopped on its way into the next wait, has the same count.
		// No deadline tells those waits apart, so this one is merely woken, which every user of a futex must allow for.
		if s.blocked.Nr == unix.SYS_FUTEX && s.deadline == 0 {
			return 0, true
		}
		deadline, _ := s.timeout(t, s.blocked)
		return s.timedOut, s.deadline == 0 || deadline == s.deadline
	})
	if program, gone := os.Readlink(t.Proc("exe")); err != nil && gone == nil {
		c.note(program, fmt.Errorf("its timed waits end late, as it cannot be traced: %w", err))
	}
	return false
}
