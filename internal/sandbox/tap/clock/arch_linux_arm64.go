package clock

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// startRules trap a call that every runtime makes before it reads the time:
// glibc and musl register their first thread, and Go counts its processors.
var startRules = []seccomp.Rule{
	{Nr: unix.SYS_SET_TID_ADDRESS, Then: seccomp.Trap},
	{Nr: unix.SYS_SCHED_GETAFFINITY, Then: seccomp.Trap},
}

// timeCalls are the system calls that read a clock, by the function that each stands for.
var timeCalls = map[int]int{unix.SYS_CLOCK_GETTIME: clockGettime, unix.SYS_GETTIMEOFDAY: gettimeofday}

var functions = map[string]int{"__kernel_clock_gettime": clockGettime, "__kernel_gettimeofday": gettimeofday}

func encode(instructions ...uint32) (code []byte) {
	for _, instruction := range instructions {
		code = binary.LittleEndian.AppendUint32(code, instruction)
	}
	return code
}

func branch(distance int) uint32 { return 0x14000000 | uint32(distance>>2)&0x3ffffff }

// jump is code that goes the distance from its own start. A function with room
// for one may need a landing pad, as it is called through a pointer.
func jump(distance, room int) []byte {
	const btiC = 0xd503245f
	if room < 8 {
		return encode(branch(distance))
	}
	return encode(btiC, branch(distance-4))
}

// thunk is code that enters the stub. The distances count from its own start.
func thunk(function, toSlot, toStub int) []byte {
	return encode(
		0x10000000|uint32(toSlot>>2)&0x7ffff<<5|10, // ADR slot, R10
		0xd2800000|uint32(function)<<5|9,           // MOVD $function, R9
		branch(toStub-8),
	)
}

// oldSleepCalls are those that newer architectures, such as this, lack.
var oldSleepCalls map[int]sleepCall
