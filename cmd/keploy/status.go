package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"provenflow/internal/ops"
	"provenflow/internal/ui/format"
	"provenflow/internal/ui/text"
)

var statusCommand = &command{
	name:    "status",
	summary: "say where the suite stands and what to do next",
	example: "KEPLOY_PROVEN=1 keploy status --json",
	setUp: func(flags *pflag.FlagSet) action {
		asJSON := flags.Bool("json", false, "print one JSON object and nothing else")
		return func(p *ops.Project, _ []string) (int, error) {
			block, err := p.Status()
			if err != nil {
				return ops.ExitRed, err
			}
			if !*asJSON {
				stdout.Print(text.Block(block)...)
				return ops.ExitGood, nil
			}
			data, err := format.StatusJSON(block)
			fmt.Printf("%s\n", data)
			return ops.ExitGood, err
		}
	},
}
