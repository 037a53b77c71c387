package main_test

import (
	"fmt"
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"provenflow/internal/testenv"
)

// Shorthands for the scenarios of the flow, which use apps/fickle.
func init() {
	define("dependency", func(ts *testscript.TestScript, _ bool, _ []string) {
		for _, name := range []string{"DEPENDENCY", "PINNED"} {
			if ts.Getenv(name) == "" {
				ts.Setenv(name, fmt.Sprint(testenv.FreePort(stateOf(ts).t)))
			}
		}
		startProcess(ts, "dependency", []string{"fickle", "dependency"}).until(ts, "listened", func() bool { return accepts(ts.Getenv("DEPENDENCY")) })
	})
	define("visit PATH [PATH...]", func(ts *testscript.TestScript, _ bool, paths []string) {
		for _, path := range paths {
			commands["http"](ts, false, []string{"200", "GET", path})
		}
	})
	define("follow CODE REGEXP [FILE]", func(ts *testscript.TestScript, _ bool, args []string) {
		commands["capture"](ts, false, append([]string{"PRINTED", args[1] + `.*?(KEPLOY_PROVEN=1 keploy .*)$`}, args[2:]...))
		line := ts.Getenv("PRINTED")
		ts.Logf("$ %s", line)
		if args[0] != "record" {
			execExpecting(ts, args[0], "sh", "-c", line)
			return
		}
		startProcess(ts, "record", []string{"sh", "-c", "exec env " + line}).until(ts, "opened $PORT", func() bool { return accepts(ts.Getenv("PORT")) })
	})
	define("appears FILE", func(ts *testscript.TestScript, _ bool, args []string) {
		if !eventually(func() bool { text, _ := os.ReadFile(ts.MkAbs(args[0])); return len(text) > 0 }) {
			ts.Fatalf("%s was never written", args[0])
		}
	})
}
