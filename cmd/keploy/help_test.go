package main

import (
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var updateHelp = flag.Bool("update-help", false, "rewrite testdata/help.golden")

func TestHelp(t *testing.T) {
	const golden = "../../testdata/help.golden"
	help := overview()
	for _, c := range commands {
		help += "\n----\n" + c.help()
	}
	if *updateHelp {
		if err := os.WriteFile(golden, []byte(help), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if diff := cmp.Diff(string(want), help); err != nil || diff != "" {
		t.Errorf("the help has changed; accept it with: go test ./cmd/keploy -run TestHelp -update-help\n%v\n%s", err, diff)
	}
}
