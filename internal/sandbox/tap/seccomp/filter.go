//go:build linux && (amd64 || arm64)

// Package seccomp traps chosen system calls of a process tree and lets another process answer them.
package seccomp

import (
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Action is what the kernel does with a call.
type Action uint32

const (
	Allow Action = unix.SECCOMP_RET_ALLOW
	Trap  Action = unix.SECCOMP_RET_USER_NOTIF
)

// Skip returns errno from the call without running it; 0 is success.
func Skip(errno unix.Errno) Action { return Action(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// Rule applies an action to the calls of one number that meet all its conditions.
type Rule struct {
	Nr   int
	If   []Condition
	Then Action
}

// Rules are tried in order.
type Rules []Rule

// Add appends a rule.
func (r *Rules) Add(nr int, action Action, conditions ...Condition) {
	*r = append(*r, Rule{nr, conditions, action})
}

// Condition tests an argument. The program falls through when it holds, and ends in the jump taken when it does not.
type Condition []bpf.Instruction

// Offsets into the kernel's struct seccomp_data.
const (
	nrOffset   = 0
	archOffset = 4
	argsOffset = 16
)

// x32 calls share amd64's audit architecture and have this bit in their number.
const x32Bit = 0x40000000

var nativeArch = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]

func load(offset int) bpf.Instruction { return bpf.LoadAbsolute{Off: uint32(offset), Size: 4} }

// Is holds when a 32-bit argument has the value.
func Is(arg int, value uint32) Condition {
	return Condition{load(argsOffset + 8*arg), bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: value}}
}

// Has holds when a 32-bit argument has any of the bits.
func Has(arg int, bits uint32) Condition {
	return Condition{load(argsOffset + 8*arg), bpf.JumpIf{Cond: bpf.JumpBitsNotSet, Val: bits}}
}

// NotNull holds when a pointer argument is set.
func NotNull(arg int) Condition {
	return Condition{
		load(argsOffset + 8*arg), bpf.JumpIf{Cond: bpf.JumpNotEqual, SkipTrue: 2},
		load(argsOffset + 8*arg + 4), bpf.JumpIf{Cond: bpf.JumpEqual},
	}
}

func (r Rule) compile() []bpf.Instruction {
	program := []bpf.Instruction{load(nrOffset), bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: uint32(r.Nr)}}
	exits := []int{1}
	for _, condition := range r.If {
		program = append(program, condition...)
		exits = append(exits, len(program)-1)
	}
	program = append(program, bpf.RetConstant{Val: uint32(r.Then)})
	for _, at := range exits {
		jump := program[at].(bpf.JumpIf)
		jump.SkipTrue = uint8(len(program) - at - 1)
		program[at] = jump
	}
	return program
}

// Install filters the calling thread, which must be locked, and all that it starts. The first rule
// that applies decides; other calls are allowed, but every call of another ABI is trapped, as its
// number means something else. It returns the descriptor to give to Listen.
func Install(rules []Rule) (int, error) {
	program := []bpf.Instruction{
		load(archOffset), bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: nativeArch, SkipTrue: 2},
		load(nrOffset), bpf.JumpIf{Cond: bpf.JumpBitsNotSet, Val: x32Bit, SkipTrue: 1},
		bpf.RetConstant{Val: uint32(Trap)},
	}
	for _, rule := range rules {
		program = append(program, rule.compile()...)
	}
	raw, err := bpf.Assemble(append(program, bpf.RetConstant{Val: uint32(Allow)}))
	if err != nil {
		return -1, err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, err
	}
	filter := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
	install := func(flags uintptr) (uintptr, unix.Errno) {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&filter)))
		return fd, errno
	}
	fd, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL { // before Linux 5.19 a signal can restart a call that is being answered
		fd, errno = install(0)
	}
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}
