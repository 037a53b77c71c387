package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"provenflow/internal/ops"
	"provenflow/internal/ui/format"
)

var reportCommand = &command{
	name:     "report",
	operands: "[RUN|PATH]",
	summary:  "class the failures of a gate run, by default the latest",
	example:  "KEPLOY_PROVEN=1 keploy report test-run-3 --json",
	setUp: func(flags *pflag.FlagSet) action {
		asJSON := flags.Bool("json", false, "print one JSON object and nothing else")
		return func(p *ops.Project, operands []string) (int, error) {
			if len(operands) > 0 && operands[0] == "" {
				return ops.ExitUsage, ops.Usagef("the run's name or path is empty")
			}
			results, err := p.Reports.Results(append(operands, "")[0])
			if err != nil {
				return ops.ExitRed, err
			}
			if !*asJSON {
				stdout.Print(format.Text(results)...)
				return ops.ExitGood, nil
			}
			data, err := format.JSON(results)
			fmt.Printf("%s\n", data)
			return ops.ExitGood, err
		}
	},
}
