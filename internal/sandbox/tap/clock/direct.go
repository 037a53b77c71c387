//go:build linux && (amd64 || arm64)

package clock

import (
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// Some programs ask the kernel for the time directly, as modernc's C library does. Those calls are trapped.

// fromStub is what the stub passes as a third argument, which clock_gettime lacks, so that its own call is not.
const fromStub = 0x7a03

func timeRules() (rules seccomp.Rules) {
	rules.Add(unix.SYS_CLOCK_GETTIME, seccomp.Allow, seccomp.Is(2, fromStub))
	for nr, function := range timeCalls {
		if function != clockGettime {
			rules.Add(nr, seccomp.Trap)
			continue
		}
		for id := range lastClock + 1 {
			if isAmong(wallClocks|monotonicClocks, id) {
				rules.Add(nr, seccomp.Trap, seccomp.Is(0, uint32(id)))
			}
		}
	}
	return rules
}

func (c *Clock) tellTime(call *seccomp.Call, function int) seccomp.Result {
	if isBuildTool(call.Program()) {
		return seccomp.Continue
	}
	id := unix.CLOCK_REALTIME
	if function == clockGettime {
		id = call.Int(0)
	}
	var now time.Time
	c.withPage(func(p *page) { now = time.Unix(0, p.read(id)) })
	store := func(arg int, data []byte) error {
		if call.Args[arg] == 0 && function != clockGettime {
			return nil
		}
		return call.Write(call.Args[arg], data)
	}
	switch function {
	case clockGettime:
		return seccomp.Status(store(1, seccomp.Bytes(new(unix.NsecToTimespec(now.UnixNano())))))
	case gettimeofday:
		if err := store(1, make([]byte, 8)); err != nil { // the time zone, which nobody sets
			return seccomp.Status(err)
		}
		return seccomp.Status(store(0, seccomp.Bytes(&unix.Timeval{Sec: now.Unix(), Usec: int64(now.Nanosecond() / 1000)})))
	}
	if err := store(0, seccomp.Bytes(new(now.Unix()))); err != nil {
		return seccomp.Status(err)
	}
	return seccomp.Return(int(now.Unix()))
}
