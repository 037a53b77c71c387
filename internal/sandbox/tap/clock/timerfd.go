//go:build linux && (amd64 || arm64)

package clock

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"provenflow/internal/host/proc"
	"provenflow/internal/sandbox/tap/seccomp"
)

// timer is a timerfd, by a descriptor through which the app has set it. A copy of ours would keep it alive.
type timer struct{ pid, fd int }

type timers struct {
	known map[timer]int // with the flags that each was set with
	ahead int64         // how far the timers have been moved
}

// setTimer does timerfd_settime in the app's place, so that it cannot cross with moveTimers.
func (c *Clock) setTimer(call *seccomp.Call) seccomp.Result {
	var spec, old unix.ItimerSpec
	pid, err := call.Process()
	if err != nil || call.Read(call.Args[2], seccomp.Bytes(&spec)) != nil || !isPatched(int(call.TID)) {
		return seccomp.Continue
	}
	fd, err := call.Borrow(call.Int(0))
	if err != nil {
		return seccomp.Continue
	}
	defer unix.Close(fd)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.moveTimers()
	flags := call.Int(1)
	if flags&unix.TFD_TIMER_ABSTIME != 0 && isReachable(spec.Value) {
		if id, _, err := timerInfo(fd); err == nil && isAmong(wallClocks|monotonicClocks, id) {
			left := spec.Value.Nano() - c.peek(id)
			spec.Value = unix.NsecToTimespec(max(realTime(id)+left, 1))
		}
	}
	if err := unix.TimerfdSettime(fd, flags, &spec, &old); err != nil {
		return seccomp.Status(err)
	}
	c.timers.known[timer{pid, call.Int(0)}] = flags
	if call.Args[3] == 0 {
		return seccomp.Return(0)
	}
	return seccomp.Status(call.Write(call.Args[3], seccomp.Bytes(&old)))
}

// timerInfo is a timer's clock, and how often it has expired since it was last read.
func timerInfo(fd int) (id, ticks int, err error) {
	info, err := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", fd))
	if err != nil {
		return 0, 0, err
	}
	ticks, _ = proc.Field(info, "ticks")
	id, err = proc.Field(info, "clockid")
	return id, ticks, err
}

// moveTimers brings each timer forward by the time that was skipped since the last call.
// All are read before any is set, as several descriptors may stand for one.
func (c *Clock) moveTimers() {
	by := c.ahead() - c.timers.ahead
	if by == 0 {
		return
	}
	c.timers.ahead += by
	var moves []func()
	for t, flags := range c.timers.known {
		var spec unix.ItimerSpec
		fd, err := seccomp.Borrow(t.pid, t.fd)
		if err == nil {
			defer unix.Close(fd)
			err = unix.TimerfdGettime(fd, &spec)
		}
		if err != nil || !isReachable(spec.Value) {
			delete(c.timers.known, t)
			continue
		}
		if id, ticks, err := timerInfo(fd); err == nil {
			// Setting it forgets the unread ticks, so it is set to before those, and the kernel counts them again.
			spec.Value = unix.NsecToTimespec(max(realTime(id)+spec.Value.Nano()-by-int64(ticks)*spec.Interval.Nano(), 1))
			moves = append(moves, func() { _ = unix.TimerfdSettime(fd, flags|unix.TFD_TIMER_ABSTIME, &spec, nil) })
		}
	}
	for _, move := range moves {
		move()
	}
}
