package main_test

import (
	"fmt"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

// Shorthands for the steps that nearly every scenario takes.
func init() {
	define("record [ARG...]", func(ts *testscript.TestScript, _ bool, args []string) { startRecording(ts, args...) })
	define("judged REPLAYABLE [QUARANTINED]", func(ts *testscript.TestScript, _ bool, args []string) {
		args = append(args, "0")
		p := processNamed(ts, "record")
		ts.Check(p.cmd.Process.Signal(syscall.SIGINT))
		p.finish(ts, "0")
		mustMatch(ts, ts.ReadFile(p.stdout), fmt.Sprintf(`^JUDGED +\S+: %s replayable, %s quarantined`, args[0], args[1]))
	})
	define("green PASSED [ARG...]", func(ts *testscript.TestScript, _ bool, args []string) {
		execExpecting(ts, "0", "keploy", append([]string{"test"}, args[1:]...)...)
		mustMatch(ts, ts.ReadFile("stdout"), fmt.Sprintf(`^SET +\S+: %s ran, %[1]s passed, 0 failed`, args[0]))
	})
	define("red [REGEXP...]", func(ts *testscript.TestScript, _ bool, args []string) {
		execExpecting(ts, "1", "keploy", "test")
		for _, pattern := range append(args, `^VERDICT +failed`, `^phase: +verified_red`) {
			mustMatch(ts, ts.ReadFile("stdout"), pattern)
		}
	})
}

func startRecording(ts *testscript.TestScript, args ...string) *process {
	p := startProcess(ts, "record", append([]string{"keploy", "record"}, args...))
	p.until(ts, "opened $PORT", func() bool { return accepts(ts.Getenv("PORT")) })
	return p
}

func mustMatch(ts *testscript.TestScript, stdout, pattern string) {
	if !compile(ts, pattern).MatchString(stdout) {
		ts.Fatalf("no match for %#q in stdout", pattern)
	}
}
