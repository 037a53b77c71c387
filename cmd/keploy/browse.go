package main

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"provenflow/internal/ops"
	"provenflow/internal/ops/curate"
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

var reportCommand = &command{
	name:     "report",
	operands: "[RUN|PATH]",
	summary:  "show the failures of a gate run, by default the latest",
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

var importCommand = &command{
	name:    "secrets import",
	summary: "keep the value that a teammate's secrets export printed, from standard input",
	example: "KEPLOY_PROVEN=1 keploy secrets import < key.txt",
	setUp: func(*pflag.FlagSet) action {
		return func(p *ops.Project, _ []string) (int, error) { return ops.ExitGood, curate.ImportSecrets(p, os.Stdin) }
	},
}

var exportCommand = &command{
	name:    "secrets export",
	summary: "print the one value that CI takes as KEPLOY_SECRETS",
	example: "KEPLOY_PROVEN=1 keploy secrets export | gh secret set KEPLOY_SECRETS",
	setUp: func(*pflag.FlagSet) action {
		return func(p *ops.Project, _ []string) (int, error) {
			value, err := p.Suite.ExportSecrets()
			if err == nil {
				_, err = fmt.Println(value)
			}
			return ops.ExitGood, err
		}
	},
}
