package main

import (
	"github.com/spf13/pflag"

	"provenflow/internal/flow"
)

var (
	uploadCommand   = mockCommand("upload", "put each set's mocks.yaml in the registry", (*flow.Project).Upload)
	downloadCommand = mockCommand("download", "write each set's mocks.yaml from the registry", (*flow.Project).Download)
)

var pruneCommand = &command{
	name:    "mock prune",
	summary: "remove from keploy/.registry the mocks that no set names",
	example: "KEPLOY_PROVEN=1 keploy mock prune",
	setUp: func(*pflag.FlagSet) action {
		return func(p *flow.Project, _ []string) (int, error) { return flow.ExitGood, p.Prune() }
	},
}

func mockCommand(verb, summary string, do func(*flow.Project, []string) error) *command {
	return &command{
		name:    "mock " + verb,
		summary: summary,
		example: "KEPLOY_PROVEN=1 keploy mock " + verb + " -t test-set-0",
		setUp: func(flags *pflag.FlagSet) action {
			var sets []string
			setsFlag(flags, &sets)
			return func(p *flow.Project, _ []string) (int, error) { return flow.ExitGood, do(p, sets) }
		},
	}
}
