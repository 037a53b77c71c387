package main

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"provenflow/internal/ops"
	"provenflow/internal/ops/mocks"
	"provenflow/internal/store/suite"
)

var (
	uploadCommand   = mockCommand("upload", "put each set's mocks.yaml in the registry", mocks.Upload)
	downloadCommand = mockCommand("download", "write each set's mocks.yaml from the registry", mocks.Download)
)

var pruneCommand = &command{
	name:    "mock prune",
	summary: "remove from keploy/.registry the mocks that no set names",
	example: "KEPLOY_PROVEN=1 keploy mock prune",
	setUp: func(*pflag.FlagSet) action {
		return func(p *ops.Project, _ []string) (int, error) { return ops.ExitGood, mocks.Prune(p) }
	},
}

func mockCommand(verb, summary string, do func(*ops.Project, []string) error) *command {
	return &command{
		name:    "mock " + verb,
		summary: summary,
		example: "KEPLOY_PROVEN=1 keploy mock " + verb + " -t test-set-0",
		setUp: func(flags *pflag.FlagSet) action {
			var sets []string
			setsFlag(flags, &sets)
			return func(p *ops.Project, _ []string) (int, error) { return ops.ExitGood, do(p, sets) }
		},
	}
}

var patchCommand = &command{
	name:    "mock patch",
	summary: "replace one mock, and upload the set's mocks",
	example: "KEPLOY_PROVEN=1 keploy mock patch --test-set-id test-set-0 --mock-id mock-7 --mock-yaml-file mock.yaml",
	setUp: func(flags *pflag.FlagSet) action {
		set := flags.String("test-set-id", "", "the `set` (required)")
		mock := flags.String("mock-id", "", "the mock's `name` (required)")
		file := flags.String("mock-yaml-file", "", "a `file` with the whole mock, as it is to stand in mocks.yaml (required)")
		return func(p *ops.Project, _ []string) (int, error) {
			if *set == "" || *mock == "" || *file == "" {
				return ops.ExitUsage, ops.Usagef("mock patch needs --test-set-id, --mock-id and --mock-yaml-file")
			}
			document, err := suite.ReadOutside(p.Env, *file)
			if err == nil {
				err = mocks.Patch(p, *set, *mock, document)
			}
			if errors.As(err, new(*suite.BadPatch)) {
				err = fmt.Errorf("%s: %w", *file, err)
			}
			return ops.ExitGood, err
		}
	},
}
