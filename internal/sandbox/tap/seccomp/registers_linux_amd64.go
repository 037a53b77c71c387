package seccomp

import "golang.org/x/sys/unix"

// argument is the register of a system call's argument.
func argument(r *unix.PtraceRegs, arg int) *uint64 {
	return [...]*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.R10, &r.R8, &r.R9}[arg]
}

func stackPointer(r *unix.PtraceRegs) uint64 { return r.Rsp }

func result(r *unix.PtraceRegs) *uint64 { return &r.Rax }

// cutShort reports whether a thread in an interrupt stop was taken out of the call.
func (b Blocked) cutShort(r *unix.PtraceRegs) bool {
	return r.Rip == b.pc && int64(r.Orig_rax) == int64(b.Nr) && r.Rdi == b.Args[0] && isInterruption(r.Rax)
}

func (Blocked) finish(r *unix.PtraceRegs, value int) { r.Rax = uint64(value) }

func (Blocked) restart(r *unix.PtraceRegs) { r.Rax = negated(restartUnlessHandled) }
