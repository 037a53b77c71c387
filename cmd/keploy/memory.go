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
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for current := uint64(0); ; time.Sleep(20 * time.Millisecond) {
		metrics.Read(samples)
		// Stacks and the like count towards the limit, which must stay within the collector's reach.
		live, besides := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		for _, heap := range samples[2:] {
			besides -= heap.Value.Uint64()
		}
		const step = 8 << 20 // setting it stops the world
		if limit := (heapGoal(live) + besides + step) / step * step; limit != current {
			current = limit
			debug.SetMemoryLimit(int64(limit))
		}
	}
}

// heapGoal lets a small heap grow freely, a larger one double, and a very large one grow by a fifth.
func heapGoal(live uint64) uint64 {
	const roomy, large = 96 << 20, 180 << 20
	return max(roomy, min(2*live, large), live+live/5)
}
