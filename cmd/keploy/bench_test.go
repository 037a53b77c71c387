package main_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"provenflow/internal/testenv"
)

// These run through `make bench`, once each. docs/performance.md explains the figures.

func ratio(b *testing.B, unit string, measured, floor time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(measured)/float64(floor), unit)
}

func BenchmarkShop(b *testing.B) {
	r := newPostgresRig(b, "orders", "orders/payments", "orders/traffic")
	payments := strconv.Itoa(testenv.FreePort(b))
	r.start("payments", payments)
	r.env = append(r.env, "PAYMENTS_URL=http://localhost:"+payments)
	judged := r.record(func() { r.finish(r.start("traffic", r.port), time.Now(), "35 requests") })
	ratio(b, "judged-s", judged.Duration, time.Second)
	ratio(b, "gate-s", r.bestGate(), time.Second)
}

func BenchmarkRecordingLatency(b *testing.B) {
	r := newPostgresRig(b, "bench")
	for endpoint, count := range map[string]int{"item": 3000, "slow": 200} {
		var direct, recorded time.Duration
		r.direct(func() { _, direct = r.get(endpoint, 1, count) })
		r.record(func() { _, recorded = r.get(endpoint, 1, count) }, "--disableAutoReplay")
		ratio(b, endpoint+"-direct-µs", direct, time.Microsecond)
		ratio(b, endpoint+"-x-direct", recorded, direct)
	}
}

// suiteCosts is what each command takes on one suite.
type suiteCosts struct{ traffic, judged, gate cost }

func (r *rig) suiteOf(tests int) (c suiteCosts) {
	c.judged = r.record(func() { c.traffic.Duration, _ = r.get("item", 1, tests) })
	c.gate = r.gate()
	return c
}

func BenchmarkSuite(b *testing.B) {
	const tests = 5000
	r := newPostgresRig(b, "bench")
	var floor time.Duration
	r.direct(func() { floor = best(func() time.Duration { total, _ := r.get("item", 1, tests); return total }) })
	r.suiteOf(tests)
	ratio(b, "floor-s", floor, time.Second)
	ratio(b, "gate-x-floor", r.bestGate(), floor)
	ratio(b, "fresh-clone-x-floor", r.clonedGate(), floor)
	hashing := best(r.hashSuite)
	ratio(b, "status-x-hashing", best(func() time.Duration { return r.keploy("phase", "status").Duration }), hashing)
}

// hashSuite hashes the files that give the phase, one by one.
func (r *rig) hashSuite() time.Duration {
	began := time.Now()
	r.check(filepath.WalkDir(filepath.Join(r.dir, "keploy"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "reports" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		_ = sha256.Sum256(data)
		return err
	}))
	return time.Since(began)
}

func BenchmarkTenTimesTheTests(b *testing.B) {
	r := newPostgresRig(b, "bench")
	small, large := r.suiteOf(5000), r.suiteOf(50000)
	ratio(b, "record-x", large.traffic.Duration, small.traffic.Duration)
	ratio(b, "judge-x", large.judged.Duration, small.judged.Duration)
	ratio(b, "gate-x", large.gate.Duration, small.gate.Duration)
	b.ReportMetric(large.judged.megabytes, "record-MB")
	b.ReportMetric(large.gate.megabytes, "gate-MB")
}

func BenchmarkTenTimesTheSize(b *testing.B) {
	for _, c := range []struct {
		endpoint string
		size     int
	}{{"rows", 10_000}, {"body", 50_000_000}, {"random", 50_000_000}, {"calls", 1000}, {"idle", 500}} {
		b.Run(fmt.Sprint(c.endpoint, "=", c.size), func(b *testing.B) {
			r := newPostgresRig(b, "bench")
			measure := func(size int) (judged, gate cost) {
				return r.record(func() { r.get(c.endpoint, size, 1) }, "--confirm-rounds", "5"), r.gate()
			}
			smallJudged, smallGate := measure(c.size / 10)
			judged, gate := measure(c.size)
			ratio(b, "judge-x", judged.Duration, smallJudged.Duration)
			ratio(b, "gate-x", gate.Duration, smallGate.Duration)
			ratio(b, "judged-s", judged.Duration, time.Second)
			ratio(b, "gate-s", gate.Duration, time.Second)
			b.ReportMetric(gate.megabytes/smallGate.megabytes, "memory-x")
		})
	}
}
