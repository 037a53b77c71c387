//go:build linux && (amd64 || arm64)

package seccomp

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel's own errors, which it turns into a restart of the call as the thread leaves its stop.
const (
	restartIfAsked       = unix.Errno(512) // ERESTARTSYS
	restartAlways        = unix.Errno(513) // ERESTARTNOINTR
	restartUnlessHandled = unix.Errno(514) // ERESTARTNOHAND
	restartFromBlock     = unix.Errno(516) // ERESTART_RESTARTBLOCK
)

func negated(errno unix.Errno) uint64 { return -uint64(errno) }

func isInterruption(result uint64) bool {
	errno := unix.Errno(-result)
	return errno == unix.EINTR || restartIfAsked <= errno && errno <= restartFromBlock
}

// Repeat has the caller make its call again with one argument pointing to data, and returns when
// that ends. The app's own memory cannot be overwritten, as it may use it again, and only a tracer
// can change a register. The second call is trapped too; Repeated tells it from the first.
func (c *Call) Repeat(arg int, data []byte) error { return c.RepeatWait(arg, data, Wait{}) }

// Wait is our part in a repeated call that has a deadline.
type Wait struct {
	Due      <-chan struct{} // if it is closed first, the call returns TimedOut
	TimedOut int
	Ended    func() // called before the thread goes on, unless a signal has interrupted it
}

// RepeatWait is Repeat for a call that we may have to end.
func (c *Call) RepeatWait(arg int, data []byte, wait Wait) error {
	const redZone = 128
	runtime.LockOSThread() // a tracer is one thread
	defer runtime.UnlockOSThread()
	thread, err := c.listener.seize(int(c.TID))
	if errors.Is(err, errSeized) { // it is about to stop for Interrupt, and will then call again
		c.Reply(Status(restartAlways))
		return nil
	} else if err != nil {
		return err
	}
	defer thread.detach()
	c.Reply(Status(restartAlways))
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
	_ = unix.PtraceSyscall(thread.tid, 0)
	isDue := wait.Due != nil && thread.interruptWhen(wait.Due)
	if !thread.await(syscallStop) || unix.PtraceGetRegs(thread.tid, &regs) != nil {
		return nil
	}
	value := *result(&regs)
	if isDue && isInterruption(value) {
		value = uint64(wait.TimedOut)
	} else if value == negated(restartFromBlock) { // the kernel would go on with the wait where we cannot see it
		value = negated(restartUnlessHandled)
	}
	*argument(&regs, arg) = c.Args[arg]
	*result(&regs) = value // last, as on arm64 it shares the first argument's register
	_ = unix.PtraceSetRegs(thread.tid, &regs)
	if wait.Ended != nil && !isInterruption(value) {
		wait.Ended()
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
	listener *Listener
	tid      int
	signal   int // one that it stopped for, which it gets when we let go
	gone     bool
}

func (t *tracee) ptrace(request, data int) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t.tid), 0, uintptr(data), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

var errSeized = errors.New("another of our threads traces it")

// seize attaches, and asks the thread to stop before it runs any more of its program.
func (l *Listener) seize(tid int) (*tracee, error) {
	l.seizing.Lock()
	defer l.seizing.Unlock()
	if l.seized[tid] {
		return nil, errSeized
	}
	t := &tracee{listener: l, tid: tid}
	if err := t.ptrace(unix.PTRACE_SEIZE, unix.PTRACE_O_TRACESYSGOOD); err != nil {
		return nil, err
	}
	l.seized[tid] = true
	_ = unix.PtraceInterrupt(tid) // fails only for a dying thread, which await then reaps
	return t, nil
}

// interruptWhen returns once await has a stop to collect. It causes one if due is closed first, and reports that.
func (t *tracee) interruptWhen(due <-chan struct{}) bool {
	stopped := make(chan struct{})
	go func() { // any of our threads may wait for it, but only this one may interrupt it
		defer close(stopped)
		for unix.Waitid(unix.P_PID, t.tid, new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT|unix.WALL, nil) == unix.EINTR {
		}
	}()
	select {
	case <-stopped:
		return false
	case <-due:
		_ = unix.PtraceInterrupt(t.tid)
		<-stopped
		return true
	}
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
	for !t.release() {
		t.await(0)
	}
}

func (t *tracee) release() bool {
	l := t.listener
	l.seizing.Lock()
	defer l.seizing.Unlock()
	if !t.gone && t.ptrace(unix.PTRACE_DETACH, t.signal) != nil {
		return false
	}
	delete(l.seized, t.tid)
	return true
}
