package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets a small heap grow freely between collections, and a large
// one by a fifth. Go's default of doubling collects too often while a suite is
// read, and holds too much once a large one is.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const roomy, least = 96 << 20, 12 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(20, int(100*roomy/max(live[0].Value.Uint64(), least))-100))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
