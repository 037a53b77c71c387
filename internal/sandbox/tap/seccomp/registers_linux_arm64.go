package seccomp

import "golang.org/x/sys/unix"

// argument is the register of a system call's argument.
func argument(r *unix.PtraceRegs, arg int) *uint64 { return &r.Regs[arg] }

func stackPointer(r *unix.PtraceRegs) uint64 { return r.Sp }

func result(r *unix.PtraceRegs) *uint64 { return &r.Regs[0] }

const instructionSize = 4

// cutShort reports whether a thread in an interrupt stop was taken out of the call. Here the kernel
// prepares a restart before the stop, and gives it up if a tracer moves the program counter.
func (b Blocked) cutShort(r *unix.PtraceRegs) bool {
	rewound := r.Pc == b.pc-instructionSize && r.Regs[0] == b.Args[0]
	failed := r.Pc == b.pc && r.Regs[0] == negated(unix.EINTR)
	return r.Regs[8] == uint64(b.Nr) && (rewound || failed)
}

func (b Blocked) finish(r *unix.PtraceRegs, value int) { r.Pc, r.Regs[0] = b.pc, uint64(value) }

func (b Blocked) restart(r *unix.PtraceRegs) { r.Pc, r.Regs[0] = b.pc-instructionSize, b.Args[0] }
