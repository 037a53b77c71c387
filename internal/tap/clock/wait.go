//go:build linux && (amd64 || arm64)

package clock

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/tap/seccomp"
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

func waitRules() (rules []seccomp.Rule) {
	for nr, wait := range timedWaits {
		for _, form := range wait.when {
			rules = append(rules, seccomp.Rule{Nr: nr, If: append([]seccomp.Condition{seccomp.NotNull(wait.arg)}, form...), Then: seccomp.Trap})
		}
	}
	return rules
}

// repeating holds the threads that are repeating a call with our deadline.
var repeating sync.Map

// shiftDeadline makes the call wait for the real moment at which the shifted clock reaches its deadline.
func (c *Clock) shiftDeadline(call *seccomp.Call, wait timedWait) error {
	if _, ours := repeating.Load(call.TID); ours {
		return nil
	}
	if call.Nr == unix.SYS_TIMERFD_SETTIME {
		if id, err := call.Field(fmt.Sprint("fdinfo/", call.Int(0)), "clockid"); err != nil || id != unix.CLOCK_REALTIME {
			return nil
		}
	}
	var offset time.Duration
	c.withPage(func(shared *atomic.Int64) { offset = time.Duration(shared.Load()) })
	var times [2]unix.Timespec
	memory := seccomp.Bytes(&times)[:16*(wait.deadline+1)]
	if offset == 0 || call.Read(call.Args[wait.arg], memory) != nil || !shift(&times[wait.deadline], -offset) {
		return nil
	}
	if _, _, patched, _ := inspect(call); !patched {
		return nil
	}
	if err := repeatWith(call, wait.arg, memory); err != nil {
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

// repeatWith has the caller make its call again with one argument pointing to data, and returns
// when that ends. The app's own deadline cannot be overwritten, as it may read or pass it again,
// and only a tracer can change a register.
func repeatWith(call *seccomp.Call, arg int, data []byte) error {
	const (
		restart    = unix.Errno(513) // ERESTARTNOINTR, which the kernel acts on as the thread leaves its stop
		belowStack = 256             // clear of the red zone
	)
	runtime.LockOSThread() // a tracer is one thread
	defer runtime.UnlockOSThread()
	thread := tracee{tid: int(call.TID)}
	if err := thread.seize(); err != nil {
		return err
	}
	defer thread.detach()
	call.Reply(seccomp.Status(restart))
	// If a signal comes first, we let go, and the call is trapped again after its handler.
	var regs unix.PtraceRegs
	if !thread.await(interruptStop) || !thread.nextSyscallStop(&regs) || !thread.entering(call) {
		return nil
	}
	scratch := (stackPointer(&regs) - belowStack) &^ 15
	if seccomp.Transfer(unix.ProcessVMWritev, thread.tid, scratch, data) == nil {
		*argument(&regs, arg) = scratch
		_ = unix.PtraceSetRegs(thread.tid, &regs)
	}
	repeating.Store(call.TID, true)
	defer repeating.Delete(call.TID)
	if thread.nextSyscallStop(&regs) {
		*argument(&regs, arg) = call.Args[arg]
		_ = unix.PtraceSetRegs(thread.tid, &regs)
	}
	return nil
}
