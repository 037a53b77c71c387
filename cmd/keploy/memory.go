package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// paceCollector sets how far memory may grow between collections. Go's default
// of doubling collects too often while a suite is read, and holds too much once
// a large one is. It polls, since a cleanup can come a whole collection late.
func paceCollector() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := int64(0); ; time.Sleep(20 * time.Millisecond) {
		metrics.Read(live)
		if limit := memoryLimit(int64(live[0].Value.Uint64())); limit != current {
			current = limit
			debug.SetMemoryLimit(limit)
		}
	}
}

// memoryLimit lets a small heap grow freely, a larger one double, and a very large one grow by a quarter.
func memoryLimit(live int64) int64 {
	const roomy, large, runtimesOwn = 96 << 20, 200 << 20, 32 << 20
	return max(roomy, min(2*live, large), live+live/4) + runtimesOwn
}
