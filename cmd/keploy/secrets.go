package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"provenflow/internal/ops"
	"provenflow/internal/ops/browse"
)

var secretsCommand = &command{
	name:    "secrets export",
	summary: "print the one value that CI takes as KEPLOY_SECRETS",
	example: "KEPLOY_PROVEN=1 keploy secrets export | gh secret set KEPLOY_SECRETS",
	setUp: func(*pflag.FlagSet) action {
		return func(p *ops.Project, _ []string) (int, error) {
			value, err := browse.ExportSecrets(p)
			if err == nil {
				_, err = fmt.Println(value)
			}
			return ops.ExitGood, err
		}
	},
}
