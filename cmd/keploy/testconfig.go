package main

import (
	"github.com/spf13/pflag"

	"provenflow/internal/flow"
	"provenflow/internal/testconfig"
)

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
