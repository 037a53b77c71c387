package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"provenflow/internal/testenv"
)

func BenchmarkFiles(b *testing.B) {
	for _, c := range []struct {
		endpoint, journal string
		rows, tests       int
	}{{"row", "WAL", 10, 500}, {"row", "WAL", 10, 5000}, {"row", "WAL", 200000, 500}, {"row", "DELETE", 10, 500}, {"row", "DELETE", 200000, 500}, {"file", "WAL", 10, 500}, {"file", "WAL", 10, 5000}} {
		b.Run(fmt.Sprintf("%d-%ss-%s-%d", c.tests, c.endpoint, c.journal, c.rows), func(b *testing.B) {
			r := newRig(b, "freeport")
			script, err := os.ReadFile(filepath.Join(repoRoot, "testdata/apps/bench/diary.py"))
			r.check(err)
			r.check(os.WriteFile(filepath.Join(r.bin, "diary"), script, 0o755))
			r.app, r.dir, r.env = "diary", testenv.TempDir(b), append(r.env, "JOURNAL="+c.journal, fmt.Sprint("ROWS=", c.rows))
			r.direct(func() {}) // makes the database
			traffic := func() { r.get(c.endpoint, 1, c.tests) }
			floor := best(func() time.Duration {
				began := time.Now()
				r.direct(traffic)
				return time.Since(began)
			})
			r.recordMore(traffic, "--confirm-rounds", "1")
			gate := r.bestGate()
			ratio(b, "gate-s", gate, time.Second)
			ratio(b, "gate-x-floor", gate, floor)
		})
	}
}
