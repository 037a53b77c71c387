package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"provenflow/gate"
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

var mergeCommand = &command{
	name:     "merge",
	operands: "DIR...",
	summary:  "give the one verdict of the shards whose reports are in these folders",
	example:  "KEPLOY_PROVEN=1 keploy merge shards",
	setUp:    func(*pflag.FlagSet) action { return testrun.Merge },
}

func shardFlag(flags *pflag.FlagSet, shard *gate.Shard) {
	flags.Func("shard", "run part `I/N` of the sets, from 1/N to N/N; keploy merge gives the verdict", func(text string) error {
		index, count, _ := strings.Cut(text, "/")
		shard.Index, _ = strconv.Atoi(index)
		shard.Count, _ = strconv.Atoi(count)
		if shard.Index < 1 || shard.Index > shard.Count || shard.Count > gate.MaxShards {
			return fmt.Errorf("write I/N with I from 1 to N, as in 1/4, and N at most %d", gate.MaxShards)
		}
		return nil
	})
}
