package clock

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

const archSetFS = 0x1002

// startRules trap a call that every runtime makes before it reads the time: here, setting its thread pointer.
var startRules = []seccomp.Rule{{Nr: unix.SYS_ARCH_PRCTL, If: []seccomp.Condition{seccomp.Is(0, archSetFS)}, Then: seccomp.Trap}}

// timeCalls are the system calls that read a clock, by the function that each stands for.
var timeCalls = map[int]int{unix.SYS_CLOCK_GETTIME: clockGettime, unix.SYS_GETTIMEOFDAY: gettimeofday, unix.SYS_TIME: timeSeconds}

var functions = map[string]int{"__vdso_clock_gettime": clockGettime, "__vdso_gettimeofday": gettimeofday, "__vdso_time": timeSeconds}

func withOperand(code []byte, operand int) []byte {
	return binary.LittleEndian.AppendUint32(code, uint32(operand))
}

// jump is code that goes the distance from its own start.
func jump(distance, _ int) []byte { return withOperand([]byte{0xe9}, distance-5) }

// thunk is code that enters the stub. The distances count from its own start.
func thunk(function, toSlot, toStub int) []byte {
	code := withOperand([]byte{0x4c, 0x8d, 0x1d}, toSlot-7) // LEAQ slot, R11
	code = withOperand(append(code, 0xb8), function)        // MOVL $function, AX
	return append(code, jump(toStub-len(code), 0)...)
}

// oldSleepCalls are those that newer architectures lack.
var oldSleepCalls = map[int]sleepCall{
	unix.SYS_POLL:       {arg: 2, form: milliseconds},
	unix.SYS_SELECT:     {arg: 4, form: timeval, countsDown: true},
	unix.SYS_EPOLL_WAIT: {arg: 3, form: milliseconds},
}
