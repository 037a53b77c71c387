package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"provenflow/internal/testenv"
)

var suiteSizes = []int{50, 5000}

func BenchmarkProtocol(b *testing.B) {
	for _, scheme := range []string{"http", "https", "grpc", "mysql", "redis", "mongo", "memcached"} {
		b.Run(scheme, func(b *testing.B) {
			r := newRig(b, "bench/caller")
			r.dependOn(scheme)
			var floor, direct, recorded time.Duration
			for _, tests := range suiteSizes {
				r.direct(func() {
					floor = best(func() (total time.Duration) { total, direct = r.get("item", 1, tests); return total })
				})
				r.record(func() { _, recorded = r.get("item", 1, tests) }, "--confirm-rounds", "1")
				gate := r.bestGate()
				ratio(b, fmt.Sprint("gate-", tests, "-ms"), gate, time.Millisecond)
				ratio(b, fmt.Sprint("gate-", tests, "-x-floor"), gate, floor)
			}
			ratio(b, "fresh-clone-x-floor", r.clonedGate(), floor)
			ratio(b, "direct-µs", direct, time.Microsecond)
			ratio(b, "recording-x-direct", recorded, direct)
		})
	}
}

// dependOn starts the dependency of bench/caller.
func (r *rig) dependOn(scheme string) {
	if start, ok := testenv.Starters[scheme]; ok {
		server := start(r.b)
		if server.URL == "" {
			server.URL = scheme + "://" + server.Addr()
		}
		r.env = append(r.env, "DEPENDENCY="+server.URL)
		return
	}
	port := strconv.Itoa(testenv.FreePort(r.b))
	cert, key := testenv.Certificate(r.b, r.bin)
	r.env = append(r.env, "DEPENDENCY="+scheme+"://127.0.0.1:"+port, "SSL_CERT_FILE="+cert)
	r.start("caller", "serve", cert, key)
	r.await(port)
}

func BenchmarkContainer(b *testing.B) {
	const compose = `{name: bench, services: {app: {image: caller, command: [/caller], network_mode: host, environment: [PORT, DEPENDENCY]}}}`
	r := newRig(b, "bench/caller")
	engine := testenv.Docker(b)
	r.command, r.env = engine.Command, append(append(r.env, engine.Env...), "DEPENDENCY=http://127.0.0.1:8080")
	r.start("caller", "serve")
	shell := func(line string) *running { return r.launch("sh", "-c", line) }
	r.finish(shell("tar -C "+r.bin+" -c caller | docker import - caller"), time.Now(), "sha256")
	for _, form := range []struct{ name, up, down string }{
		{"run", "docker run --rm --name app --network host -e PORT -e DEPENDENCY caller /caller", "docker kill app"},
		{"compose", "docker compose up", "docker compose down -t 0"},
	} {
		for _, tests := range suiteSizes {
			ask := func(since time.Time) time.Duration {
				return r.finish(r.start("caller", "ask", strconv.Itoa(tests)), since, "").Duration
			}
			r.dir = testenv.TempDir(b)
			r.check(os.WriteFile(filepath.Join(r.dir, "compose.yaml"), []byte(compose), 0o644))
			floor := best(func() time.Duration {
				began, app := time.Now(), shell(form.up)
				took := ask(began)
				r.finish(shell(form.down), began, "")
				<-app.exited
				return took
			})
			recording := r.start("keploy", "record", "-c", form.up, "--confirm-rounds", "1")
			ask(time.Now())
			recording.Process.Signal(os.Interrupt)
			r.finish(recording, time.Now(), fmt.Sprint(" ", tests, " replayable"))
			gate := r.bestGate()
			ratio(b, fmt.Sprint(form.name, "-", tests, "-s"), gate, time.Second)
			ratio(b, fmt.Sprint(form.name, "-", tests, "-x-floor"), gate, floor)
		}
	}
}

func BenchmarkParallel(b *testing.B) {
	for _, tests := range []int{50, 1250} {
		r := newPostgresRig(b, "bench")
		traffic := func() { r.get("item", 1, tests) }
		r.record(traffic, "--confirm-rounds", "1")
		for range 3 {
			r.recordMore(traffic, "--confirm-rounds", "1")
		}
		together := best(func() time.Duration { return r.keploy("verified_green", "test", "--parallel", "4").Duration })
		ratio(b, fmt.Sprint("four-sets-of-", tests, "-x-in-turn"), together, r.bestGate())
	}
}

func BenchmarkReading(b *testing.B) {
	for _, tests := range suiteSizes {
		b.Run(strconv.Itoa(tests), func(b *testing.B) {
			r := newPostgresRig(b, "bench")
			r.record(func() { r.get("item", 1, tests) }, "--confirm-rounds", "1")
			r.gate()
			hashing := best(r.hashSuite)
			ratio(b, "hashing-ms", hashing, time.Millisecond)
			ratio(b, "report-x", best(func() time.Duration { return r.keploy("/item/", "report").Duration }), hashing)

			server := r.prepare(filepath.Join(r.bin, "keploy"), "mcp")
			session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(b.Context(), &mcp.CommandTransport{Command: server}, nil)
			r.check(err)
			defer session.Close()
			const set = "test-set-0"
			for _, tool := range []struct {
				name, want string
				arguments  map[string]string
			}{
				{"status", "verified_green", map[string]string{}},
				{"getTestReportFull", "passed", map[string]string{}},
				{"getTestCase", "/item/", map[string]string{"test_set": set, "test_case": fmt.Sprint("get-item-by-id-", tests)}},
				{"getMock", "generate_series", map[string]string{"test_set": set, "mock_id": fmt.Sprint("mock-", tests)}},
				{"listRecordings", "get-item-by-id", map[string]string{"test_set": set}},
			} {
				ratio(b, tool.name+"-x", best(func() time.Duration {
					began := time.Now()
					result, err := session.CallTool(b.Context(), &mcp.CallToolParams{Name: tool.name, Arguments: tool.arguments})
					r.check(err)
					if text := result.Content[0].(*mcp.TextContent).Text; result.IsError || !strings.Contains(text, tool.want) {
						b.Fatalf("%s did not answer with %q:\n%.2000s", tool.name, tool.want, text)
					}
					return time.Since(began)
				}), hashing)
			}
			ratio(b, "quarantine-x", r.keploy("QUARANTINED", "quarantine", set+"/get-item-by-id-1", "--reason", "measured").Duration, hashing)
		})
	}
}
