//go:build linux && (amd64 || arm64)

package seccomp

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Repeat has the caller make its call again with one argument pointing to data, and returns when
// that ends. The app's own memory cannot be overwritten, as it may use it again, and only a tracer
// can change a register. The second call is trapped too; Repeated tells it from the first.
func (c *Call) Repeat(arg int, data []byte) error {
	const (
		restart = unix.Errno(513) // ERESTARTNOINTR, which the kernel acts on as the thread leaves its stop
		redZone = 128
	)
	runtime.LockOSThread() // a tracer is one thread
	defer runtime.UnlockOSThread()
	thread := tracee{tid: int(c.TID)}
	if err := thread.seize(); err != nil {
		return err
	}
	defer thread.detach()
	c.Reply(Status(restart))
	// If a signal comes first, we let go, and the call is trapped again after its handler.
	var regs unix.PtraceRegs
	if !thread.await(interruptStop) || !thread.nextSyscallStop(&regs) || !thread.entering(c) {
		return nil
	}
	scratch := (stackPointer(&regs) - redZone - uint64(len(data))) &^ 15
	if Transfer(unix.ProcessVMWritev, thread.tid, scratch, data) != nil {
		scratch = 1 // the call must fail, rather than run as it was
	}
	*argument(&regs, arg) = scratch
	_ = unix.PtraceSetRegs(thread.tid, &regs)
	if c.Nr == unix.SYS_EXECVE || c.Nr == unix.SYS_EXECVEAT { // the thread may not be there afterwards
		return nil
	}
	c.listener.repeating.Store(c.TID, true)
	defer c.listener.repeating.Delete(c.TID)
	if thread.nextSyscallStop(&regs) {
		*argument(&regs, arg) = c.Args[arg]
		_ = unix.PtraceSetRegs(thread.tid, &regs)
	}
	return nil
}

// Repeated reports whether Repeat is having the caller make this call.
func (c *Call) Repeated() bool {
	_, ours := c.listener.repeating.Load(c.TID)
	return ours
}

// Kinds of stop, as the bits of a wait status above the lowest byte.
const (
	interruptStop = unix.PTRACE_EVENT_STOP<<8 | int(unix.SIGTRAP)
	syscallStop   = 0x80 | int(unix.SIGTRAP)
)

// tracee is a thread that the current OS thread traces.
type tracee struct {
	tid    int
	signal int // one that it stopped for, which it gets when we let go
	gone   bool
}

func (t *tracee) ptrace(request, data int) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t.tid), 0, uintptr(data), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// seize attaches, and asks the thread to stop before it runs any more of its program.
func (t *tracee) seize() error {
	if err := t.ptrace(unix.PTRACE_SEIZE, unix.PTRACE_O_TRACESYSGOOD); err != nil {
		return err
	}
	_ = unix.PtraceInterrupt(t.tid) // fails only for a dying thread, which await then reaps
	return nil
}

// await waits for the thread to stop or end, and reports whether it is in the wanted stop.
func (t *tracee) await(want int) bool {
	var status unix.WaitStatus
	err := error(unix.EINTR)
	for err == unix.EINTR {
		_, err = unix.Wait4(t.tid, &status, unix.WALL, nil)
	}
	t.gone = err != nil || !status.Stopped()
	stop := int(status >> 8)
	if !t.gone && stop < 0x80 {
		t.signal = stop
	}
	return !t.gone && stop == want
}

// nextSyscallStop runs the thread into or out of a system call.
func (t *tracee) nextSyscallStop(regs *unix.PtraceRegs) bool {
	_ = unix.PtraceSyscall(t.tid, 0)
	return t.await(syscallStop) && unix.PtraceGetRegs(t.tid, regs) == nil
}

// entering reports whether the thread is stopped on its way into the same call again.
func (t *tracee) entering(call *Call) bool {
	var info struct { // struct ptrace_syscall_info
		op   uint8
		_    [23]byte
		nr   uint64
		args [6]uint64
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(t.tid), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	return errno == 0 && info.op == unix.PTRACE_SYSCALL_INFO_ENTRY && info.nr == uint64(call.Nr) && info.args == call.Args
}

// detach lets go. A thread killed meanwhile must be reaped by us before its parent learns of it.
func (t *tracee) detach() {
	for !t.gone && t.ptrace(unix.PTRACE_DETACH, t.signal) != nil {
		t.await(0)
	}
}
