package main

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"provenflow/internal/flow"
	"provenflow/internal/suite"
	"provenflow/internal/testconfig"
)

var acceptCommand = &command{
	name:     "accept",
	operands: "SET/TEST...",
	summary:  "make tests expect the responses of the last run",
	example:  "KEPLOY_PROVEN=1 keploy accept test-set-0/get-orders-1",
	setUp: func(flags *pflag.FlagSet) action {
		var app flow.App
		replayFlags(flags, &app)
		return func(p *flow.Project, operands []string) (int, error) {
			ctx := onSignals(1)[0]
			err := p.Accept(ctx, app, operands)
			return exitCode(ctx, flow.ExitGood), err
		}
	},
}

var noiseCommand = &command{
	name:     "noise",
	operands: "SET/TEST PATH...",
	summary:  "stop comparing a field of a test",
	example:  "KEPLOY_PROVEN=1 keploy noise test-set-0/get-orders-1 body.items.discount",
	setUp: func(*pflag.FlagSet) action {
		return func(p *flow.Project, operands []string) (int, error) {
			return flow.ExitGood, p.Noise(operands[0], operands[1:])
		}
	},
}

var patchCommand = &command{
	name:    "mock patch",
	summary: "replace one mock, and upload the set's mocks",
	example: "KEPLOY_PROVEN=1 keploy mock patch --test-set-id test-set-0 --mock-id mock-7 --mock-yaml-file mock.yaml",
	setUp: func(flags *pflag.FlagSet) action {
		set := flags.String("test-set-id", "", "the `set` (required)")
		mock := flags.String("mock-id", "", "the mock's `name` (required)")
		file := flags.String("mock-yaml-file", "", "a `file` with the whole mock, as it is to stand in mocks.yaml (required)")
		return func(p *flow.Project, _ []string) (int, error) {
			if *set == "" || *mock == "" || *file == "" {
				return flow.ExitUsage, flow.Usagef("mock patch needs --test-set-id, --mock-id and --mock-yaml-file")
			}
			document, err := suite.ReadOutside(*file)
			if err == nil {
				err = p.PatchMock(*set, *mock, document)
			}
			if errors.As(err, new(*suite.BadPatch)) {
				err = fmt.Errorf("%s: %w", *file, err)
			}
			return flow.ExitGood, err
		}
	},
}

var dedupCommand = &command{
	name:    "dedup",
	summary: "find the tests that repeat another's shape",
	example: "KEPLOY_PROVEN=1 keploy dedup --write",
	setUp: func(flags *pflag.FlagSet) action {
		var opts flow.DedupOptions
		flags.BoolVar(&opts.Write, "write", false, "remove them, with their mocks")
		setsFlag(flags, &opts.Sets)
		replayFlags(flags, &opts.App)
		return func(p *flow.Project, _ []string) (int, error) {
			ctx := onSignals(1)[0]
			err := p.Dedup(ctx, opts)
			return exitCode(ctx, flow.ExitGood), err
		}
	},
}

var diffCommand = &command{
	name:     "diff",
	operands: "[REF]",
	summary:  "show how the suite differs from a git commit (default: HEAD)",
	example:  "KEPLOY_PROVEN=1 keploy diff main",
	setUp: func(*pflag.FlagSet) action {
		return func(p *flow.Project, operands []string) (int, error) {
			return flow.ExitGood, p.Diff(append(operands, "HEAD")[0])
		}
	},
}

var newConfigCommand = &command{
	name:     "test-config new",
	operands: "NAME",
	summary:  "write keploy/testconfigs/NAME.json, to say what of a response is checked",
	example:  "KEPLOY_PROVEN=1 keploy test-config new contract --from regression",
	setUp: func(flags *pflag.FlagSet) action {
		from := flags.String("from", testconfig.Standard, "the `config` to start from")
		return func(p *flow.Project, operands []string) (int, error) {
			return flow.ExitGood, p.NewTestConfig(operands[0], *from)
		}
	},
}

var compileConfigCommand = &command{
	name:     "test-config compile",
	operands: "NAME",
	summary:  "check a test config",
	example:  "KEPLOY_PROVEN=1 keploy test-config compile contract",
	setUp: func(*pflag.FlagSet) action {
		return func(p *flow.Project, operands []string) (int, error) {
			return flow.ExitGood, p.CompileTestConfig(operands[0])
		}
	},
}
