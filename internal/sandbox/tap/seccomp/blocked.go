//go:build linux && (amd64 || arm64)

package seccomp

import (
	"errors"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Blocked is a system call, not a trapped one, in which a thread sleeps.
type Blocked struct {
	Nr     int
	Args   [6]uint64
	sp, pc uint64
}

// ParseBlocked reads a thread's syscall entry in /proc. It fails if the thread is in no call.
func ParseBlocked(entry []byte) (Blocked, bool) {
	var n [9]uint64
	fields := strings.Fields(string(entry))
	if len(fields) != len(n) {
		return Blocked{}, false
	}
	for i, field := range fields {
		n[i], _ = strconv.ParseUint(field, 0, 64)
	}
	return Blocked{int(n[0]), [6]uint64(n[1:7]), n[7], n[8]}, true
}

// CanTrace reports whether ptrace is open to us at all. A container's own filter may refuse it.
func CanTrace() bool { return unix.PtraceInterrupt(1) == unix.ESRCH }

// Interrupt stops a thread that was seen in a call. If it is still in one like it, decide
// says whether that returns a value or begins again. A thread that has gone is no error.
func (l *Listener) Interrupt(tid int, b Blocked, decide func() (value int, ends bool)) error {
	runtime.LockOSThread() // a tracer is one thread
	defer runtime.UnlockOSThread()
	thread, err := l.seize(tid)
	if errors.Is(err, errSeized) || errors.Is(err, unix.ESRCH) {
		return nil
	} else if err != nil {
		return err
	}
	defer thread.detach()
	var regs unix.PtraceRegs
	if thread.await(interruptStop); thread.gone || unix.PtraceGetRegs(tid, &regs) != nil || stackPointer(&regs) != b.sp || !b.cutShort(&regs) {
		return nil
	}
	for arg := 1; arg < len(b.Args); arg++ {
		if *argument(&regs, arg) != b.Args[arg] {
			return nil
		}
	}
	if value, ends := decide(); ends {
		b.finish(&regs, value)
	} else {
		b.restart(&regs)
	}
	_ = unix.PtraceSetRegs(tid, &regs)
	return nil
}
