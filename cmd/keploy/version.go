package main

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/pflag"

	"provenflow/internal/ops"
)

const version = "0.1.0"

// These are set by the Makefile. source is the URL of the repository.
var commit, source string

// buildCommit is the commit that this binary was built from, or "".
func buildCommit() string {
	if info, ok := debug.ReadBuildInfo(); ok && commit == "" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return commit
}

var versionCommand = &command{
	name:       "version",
	summary:    "print the version",
	example:    "keploy version",
	standalone: true,
	setUp: func(*pflag.FlagSet) action {
		return func(*ops.Project, []string) (int, error) {
			fmt.Printf("keploy %s (provenflow, commit %s)\n", version, cmp.Or(buildCommit(), "unknown"))
			return ops.ExitGood, nil
		}
	},
}
