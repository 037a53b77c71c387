package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"provenflow/internal/ops"
	"provenflow/internal/ui/format"
)

const switchHelp = `KEPLOY_PROVEN=1, or unset, is the proven flow. With KEPLOY_PROVEN=0, record does not judge,
and test ignores verdicts.yaml and is never verified_green.
`

// command is one thing that keploy can be asked to do.
type command struct {
	name, operands, summary, example string
	// setUp declares the command's own flags, and returns what to do once they are read.
	setUp func(flags *pflag.FlagSet) action
	// standalone commands need no project.
	standalone bool
}

type action func(p *ops.Project, operands []string) (code int, err error)

// flags declares the command's flags, and those that all have, which fill in opts.
func (c *command) flags(opts *ops.Options) (*pflag.FlagSet, action) {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	flags.SetNormalizeFunc(canonicalFlag)
	act := c.setUp(flags)
	flags.StringVarP(&opts.Path, "path", "p", "", "the `folder` that holds keploy/ and keploy.yml")
	flags.BoolVar(&stdout.Debug, "debug", false, "also print each request and round, and the failures behind a quarantine")
	return flags, act
}

func (c *command) help() string {
	flags, _ := c.flags(&ops.Options{})
	return fmt.Sprintf("keploy %s: %s\n\nUsage:\n  keploy %s [flags]\n\nExample:\n  %s\n\nFlags:\n%s\n%s",
		c.name, c.summary, strings.TrimSpace(c.name+" "+c.operands), c.example, flags.FlagUsages(), switchHelp)
}

func (c *command) run(args []string) (int, error) {
	opts := ops.Options{Env: process, Version: version, Commit: buildCommit(), Source: source, Emit: stdout.Emit, WriteReports: format.WriteAll, BuildOutput: os.Stderr}
	flags, act := c.flags(&opts)
	err := flags.Parse(args)
	if errors.Is(err, pflag.ErrHelp) {
		fmt.Print(c.help())
		return ops.ExitGood, nil
	}
	if refusal, ok := errors.AsType[ops.UsageError](err); ok {
		return ops.ExitUsage, refusal
	}
	if err == nil {
		err = c.checkOperands(flags.Args())
	}
	if err != nil {
		return ops.ExitUsage, ops.Usagef("%v (see keploy %s --help)", err, c.name)
	}
	if opts.Proven, err = provenSwitch(); err != nil {
		return ops.ExitUsage, err
	}
	if c.standalone {
		return act(nil, flags.Args())
	}
	project, err := ops.Open(opts)
	if err != nil {
		return ops.ExitRed, err
	}
	return act(project, flags.Args())
}

// checkOperands holds the operands to the usage, in which "[" starts the optional ones and "..." repeats.
func (c *command) checkOperands(given []string) error {
	required, _, _ := strings.Cut(c.operands, "[")
	switch most := len(strings.Fields(c.operands)); {
	case len(given) < len(strings.Fields(required)):
		return fmt.Errorf("%s needs %s", c.name, c.operands)
	case len(given) > most && !strings.Contains(c.operands, "..."):
		return fmt.Errorf("unexpected argument %q: quote a value that has spaces", given[most])
	}
	return nil
}

func provenSwitch() (bool, error) {
	value := process.Get("KEPLOY_PROVEN")
	if value == "" {
		return true, nil
	}
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, ops.Usagef("KEPLOY_PROVEN=%q is not a boolean: use 1 or 0", value)
	}
	return on, nil
}
