//go:build linux && (amd64 || arm64)

package clock

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// timedWait is a system call that can take a deadline on the realtime clock. The app computes
// that from its shifted clock, so the kernel must be given another.
type timedWait struct {
	arg      int                   // points to the timespecs
	deadline int                   // which of them is the deadline; it is the last
	when     [][]seccomp.Condition // the forms of the call that have one
}

const (
	futexLockPI        = 6
	futexPrivate       = 128
	futexClockRealtime = 256
)

var timedWaits = map[int]timedWait{
	unix.SYS_FUTEX: {arg: 3, when: [][]seccomp.Condition{
		{seccomp.Has(1, futexClockRealtime)}, {seccomp.Is(1, futexLockPI)}, {seccomp.Is(1, futexLockPI|futexPrivate)},
	}},
	unix.SYS_CLOCK_NANOSLEEP: {arg: 2, when: [][]seccomp.Condition{{seccomp.Is(0, unix.CLOCK_REALTIME), seccomp.Has(1, unix.TIMER_ABSTIME)}}},
	unix.SYS_TIMERFD_SETTIME: {arg: 2, deadline: 1, when: [][]seccomp.Condition{{seccomp.Has(1, unix.TFD_TIMER_ABSTIME)}}},
	unix.SYS_MQ_TIMEDSEND:    {arg: 4, when: [][]seccomp.Condition{{}}},
	unix.SYS_MQ_TIMEDRECEIVE: {arg: 4, when: [][]seccomp.Condition{{}}},
}

func waitRules() (rules seccomp.Rules) {
	for nr, wait := range timedWaits {
		for _, form := range wait.when {
			rules.Add(nr, seccomp.Trap, append([]seccomp.Condition{seccomp.NotNull(wait.arg)}, form...)...)
		}
	}
	return rules
}

// shiftDeadline makes the call wait for the real moment at which the shifted clock reaches its deadline.
func (c *Clock) shiftDeadline(call *seccomp.Call, wait timedWait) error {
	if call.Repeated() {
		return nil
	}
	if call.Nr == unix.SYS_TIMERFD_SETTIME {
		if id, err := call.Field(fmt.Sprint("fdinfo/", call.Int(0)), "clockid"); err != nil || id != unix.CLOCK_REALTIME {
			return nil
		}
	}
	offset := c.offset()
	var times [2]unix.Timespec
	memory := seccomp.Bytes(&times)[:16*(wait.deadline+1)]
	if offset == 0 || call.Read(call.Args[wait.arg], memory) != nil || !shift(&times[wait.deadline], -offset) {
		return nil
	}
	if _, _, patched, _ := inspect(call); !patched {
		return nil
	}
	if err := call.Repeat(wait.arg, memory); err != nil {
		return fmt.Errorf("its timed waits end early or late, as it cannot be traced: %w", err)
	}
	return nil
}

// shift moves a deadline, unless it is invalid, zero (which disarms a timer) or as good as never.
func shift(t *unix.Timespec, by time.Duration) bool {
	const never = 1 << 40
	if t.Sec <= 0 || t.Sec > never || t.Nsec < 0 || t.Nsec >= 1e9 {
		return false
	}
	moved := time.Unix(t.Unix()).Add(by)
	t.Sec, t.Nsec = max(moved.Unix(), 1), int64(moved.Nanosecond())
	return true
}
