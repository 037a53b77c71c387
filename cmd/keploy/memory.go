package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets the heap grow by a fixed amount between collections, or by
// half once it is large. Go's default of doubling collects too often while a
// suite is read, and holds too much once a large one is.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const headroom = 64 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(50, 100*headroom/max(live[0].Value.Uint64(), headroom/8))))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
