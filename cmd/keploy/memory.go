package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// paceCollector lets a small heap grow freely between collections, and a large
// one by a fifth. Go's default of doubling collects too often while a suite is
// read, and holds too much once a large one is. It polls, since a cleanup can
// come a whole collection late.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const roomy, least = 96 << 20, 12 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := 0; ; time.Sleep(20 * time.Millisecond) {
		metrics.Read(live)
		if percent := max(20, int(100*roomy/max(live[0].Value.Uint64(), least))-100); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}
