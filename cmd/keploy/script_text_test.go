package main_test

import (
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	define("capture VAR REGEXP [FILE]", func(ts *testscript.TestScript, _ bool, args []string) {
		args = append(args, "stdout")
		match := compile(ts, args[1]).FindStringSubmatch(ts.ReadFile(args[2]))
		if match == nil {
			ts.Fatalf("no match for %#q in %s", args[1], args[2])
		}
		ts.Setenv(args[0], match[len(match)-1])
	})
	define("paste CODE LINE", func(ts *testscript.TestScript, _ bool, args []string) {
		execExpecting(ts, args[0], "sh", "-c", args[1])
	})
	define("replace FILE OLD NEW", func(ts *testscript.TestScript, _ bool, args []string) {
		text := ts.ReadFile(args[0])
		if !strings.Contains(text, args[1]) {
			ts.Fatalf("%s does not hold %q", args[0], args[1])
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o644))
	})
}
