package main

import (
	"github.com/spf13/pflag"

	"provenflow/internal/match/testconfig"
	"provenflow/internal/ops"
	"provenflow/internal/ops/curate"
)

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
