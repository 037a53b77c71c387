package seccomp

import "golang.org/x/sys/unix"

// argument is the register of a system call's argument.
func argument(r *unix.PtraceRegs, arg int) *uint64 { return &r.Regs[arg] }

func stackPointer(r *unix.PtraceRegs) uint64 { return r.Sp }
