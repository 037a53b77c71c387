package main

import (
	"github.com/spf13/pflag"

	"provenflow/internal/ops"
	"provenflow/internal/ops/curate"
)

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
