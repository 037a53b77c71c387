package seccomp

import "golang.org/x/sys/unix"

// argument is the register of a system call's argument.
func argument(r *unix.PtraceRegs, arg int) *uint64 {
	return [...]*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.R10, &r.R8, &r.R9}[arg]
}

func stackPointer(r *unix.PtraceRegs) uint64 { return r.Rsp }
