package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// paceCollector sets how far the heap may grow between collections. Go's default
// of doubling collects too often while a suite is read, and holds too much once
// a large one is. It polls, since a cleanup can come a whole collection late.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const least = 12 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := 0; ; time.Sleep(20 * time.Millisecond) {
		metrics.Read(sample)
		live := max(sample[0].Value.Uint64(), least)
		if percent := int(100*heapGoal(live)/live) - 100; percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}

// heapGoal lets a small heap grow freely, a larger one double, and a very large one grow by a fifth.
func heapGoal(live uint64) uint64 {
	const roomy, large = 96 << 20, 180 << 20
	return max(roomy, min(2*live, large), live+live/5)
}
