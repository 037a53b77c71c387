package main

import (
	"context"
	"strconv"

	"github.com/spf13/pflag"

	"provenflow/internal/match/testconfig"
	"provenflow/internal/ops"
	"provenflow/internal/ops/curate"
	"provenflow/internal/ops/session"
)

var acceptCommand = &command{
	name:     "accept",
	operands: "[CAUSE...|SET/TEST...]",
	summary:  "take the last run's changes that need no new reply: all, by cause, or the responses of some tests",
	example:  "KEPLOY_PROVEN=1 keploy accept --all",
	setUp: func(flags *pflag.FlagSet) action {
		var app session.App
		all := flags.Bool("all", false, "take the changes of every cause")
		replayFlags(flags, &app)
		return func(p *ops.Project, operands []string) (int, error) {
			var causes []int
			for _, operand := range operands {
				if number, err := strconv.Atoi(operand); err == nil {
					causes = append(causes, number)
				}
			}
			if *all == (len(operands) > 0) || len(causes) > 0 && len(causes) < len(operands) {
				return ops.ExitUsage, ops.Usagef("accept needs one of --all, the numbers of causes, or SET/TEST... (see keploy accept --help)")
			}
			return untilSignal(func(ctx context.Context) (int, error) {
				if len(causes) < len(operands) {
					return ops.ExitGood, curate.Accept(ctx, p, app, operands)
				}
				return curate.AcceptCauses(ctx, p, app, causes)
			})
		}
	},
}

var noiseCommand = &command{
	name:     "noise",
	operands: "SET/TEST PATH...",
	summary:  "stop comparing a field of a test",
	example:  "KEPLOY_PROVEN=1 keploy noise test-set-0/get-orders-1 body.items.discount",
	setUp: func(*pflag.FlagSet) action {
		return func(p *ops.Project, operands []string) (int, error) {
			return ops.ExitGood, curate.Noise(p, operands[0], operands[1:])
		}
	},
}

var deleteCommand = &command{
	name:     "delete",
	operands: "SET/TEST...",
	summary:  "remove tests with their mocks, also if their files are gone",
	example:  "KEPLOY_PROVEN=1 keploy delete test-set-0/get-orders-1",
	setUp: func(*pflag.FlagSet) action {
		return func(p *ops.Project, operands []string) (int, error) { return ops.ExitGood, curate.Delete(p, operands) }
	},
}

var dedupCommand = &command{
	name:    "dedup",
	summary: "find the tests that repeat another's shape",
	example: "KEPLOY_PROVEN=1 keploy dedup --write",
	setUp: func(flags *pflag.FlagSet) action {
		var opts curate.DedupOptions
		flags.BoolVar(&opts.Write, "write", false, "remove them, with their mocks")
		setsFlag(flags, &opts.Sets)
		replayFlags(flags, &opts.App)
		return func(p *ops.Project, _ []string) (int, error) {
			return untilSignal(func(ctx context.Context) (int, error) { return ops.ExitGood, curate.Dedup(ctx, p, opts) })
		}
	},
}

var diffCommand = &command{
	name:     "diff",
	operands: "[REF]",
	summary:  "show how the suite differs from a git commit (default: HEAD)",
	example:  "KEPLOY_PROVEN=1 keploy diff main",
	setUp: func(*pflag.FlagSet) action {
		return func(p *ops.Project, operands []string) (int, error) {
			return ops.ExitGood, curate.Diff(p, append(operands, "HEAD")[0])
		}
	},
}

var quarantineCommand = &command{
	name:     "quarantine",
	operands: "SET/TEST",
	summary:  "keep a test from running in the gate",
	example:  `KEPLOY_PROVEN=1 keploy quarantine test-set-0/post-orders-1 --reason "waits for the new prices"`,
	setUp: func(flags *pflag.FlagSet) action {
		reason := flags.String("reason", "", "why, as one line of `text` of at most 200 bytes (required)")
		return func(p *ops.Project, operands []string) (int, error) {
			return curate.Quarantine(p, operands[0], *reason)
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
		return func(p *ops.Project, operands []string) (int, error) {
			return ops.ExitGood, curate.NewTestConfig(p, operands[0], *from)
		}
	},
}

var compileConfigCommand = &command{
	name:     "test-config compile",
	operands: "NAME",
	summary:  "check a test config",
	example:  "KEPLOY_PROVEN=1 keploy test-config compile contract",
	setUp: func(*pflag.FlagSet) action {
		return func(p *ops.Project, operands []string) (int, error) {
			return ops.ExitGood, curate.CompileTestConfig(p, operands[0])
		}
	},
}
