package main

import (
	"context"

	"github.com/spf13/pflag"

	"provenflow/internal/ops"
	"provenflow/internal/ops/session"
	"provenflow/internal/ops/testrun"
)

var testCommand = &command{
	name:    "test",
	summary: "run the gate: replay every test that is not quarantined",
	example: "KEPLOY_PROVEN=1 keploy test",
	setUp: func(flags *pflag.FlagSet) action {
		var opts testrun.Options
		replayFlags(flags, &opts.App)
		setsFlag(flags, &opts.Sets)
		flags.StringVar(&opts.Config, "test-config", "", "check responses by the test config with this `name`: standard (the default), regression, or your own")
		flags.BoolVar(&opts.All, "all", false, "run quarantined tests too")
		flags.BoolVar(&opts.Judge, "judge", false, "replay several times, lift the quarantines that can go, and suggest new ones")
		flags.IntVar(&opts.Parallel, "parallel", 1, "run up to `N` sets at once, where that cannot change the verdict")
		shardFlag(flags, &opts.Shard)
		return func(p *ops.Project, _ []string) (int, error) {
			noteLowLatency(flags)
			return untilSignal(func(ctx context.Context) (int, error) { return testrun.Test(ctx, p, opts) })
		}
	},
}

func setsFlag(flags *pflag.FlagSet, sets *[]string) {
	flags.StringSliceVarP(sets, "test-sets", "t", nil, "only these `sets`, separated by commas")
}

// replayFlags declares how to run the app against its mocks.
func replayFlags(flags *pflag.FlagSet, app *session.App) {
	appFlags(flags, app)
	flags.VarP((*seconds)(&app.Delay), "delay", "d", "wait this long, once the app listens, before the first test")
	flags.StringVar(&app.HealthURL, "health-url", "", "wait for a 2xx from this `URL` before the first test")
	flags.Var((*seconds)(&app.APITimeout), "api-timeout", "how long a response may take (default: 10 s more than twice its recorded time)")
}
