//go:build linux && (amd64 || arm64)

package clock

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
	"provenflow/internal/sandbox/tap/threads"
)

// keepSlow lets one more reading leap in each period, for as long as the setting lasts.
// An app that reads its clock all the time has used up the first ones before it measures anything.
func (c *Clock) keepSlow(s Setting, generation int64) {
	tick := time.NewTicker(s.SlowEvery)
	defer tick.Stop()
	for left := s.SlowReadings; left > 0; {
		<-tick.C
		current := false
		c.withPage(func(p *page) {
			setting := p.current()
			if current = p.generation.Load() == generation; current && setting.slowReadings.CompareAndSwap(0, 1) {
				left--
			}
		})
		if !current {
			return
		}
	}
}

// usageStep is the processor time that a slow machine seems to use between two looks at it.
const usageStep = 100 * time.Millisecond

// tellUsage answers getrusage, once readings have been slowed.
func (c *Clock) tellUsage(call *seccomp.Call) seccomp.Result {
	var slowed int64
	if c.withPage(func(p *page) { slowed = p.slowed.Load() }); slowed == 0 {
		return seccomp.Continue
	}
	tid := int(call.TID)
	usage := unix.Rusage{Utime: unix.NsecToTimeval(slowed + c.used.Add(int64(usageStep)))}
	_, peak, _ := strings.Cut(string(threads.Thread{PID: tid, TID: tid}.Read("status")), "\nVmHWM:")
	_, _ = fmt.Sscan(peak, &usage.Maxrss)
	return seccomp.Status(call.Write(call.Args[1], seccomp.Bytes(&usage)))
}
