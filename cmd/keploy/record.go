package main

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"provenflow/internal/ops"
	"provenflow/internal/ops/recording"
)

var recordCommand = &command{
	name:     "record",
	operands: "[TEST...]",
	summary:  "record requests to the app as tests, then judge them",
	example:  `KEPLOY_PROVEN=1 keploy record -c "go run ."`,
	setUp: func(flags *pflag.FlagSet) action {
		opts := recording.Options{AppOutput: os.Stderr}
		appFlags(flags, &opts.App)
		metadata := flags.StringToString("metadata", nil, "`name=NAME` names the new set (default: test-set-N)")
		flags.Lookup("metadata").DefValue = "" // or the help shows []
		flags.BoolVar(&opts.NoJudging, "disableAutoReplay", false, "record without judging")
		flags.Var((*seconds)(&opts.Delay), "auto-replay-delay", "wait this long, once the app listens, before each round")
		flags.StringVar(&opts.HealthURL, "auto-replay-health-url", "", "wait for a 2xx from this `URL` before each round")
		flags.IntVar(&opts.ConfirmRounds, "confirm-rounds", 0, "fix the `number` of confirming rounds, each of which then uses mock.real (default: 5, and up to 30 while they are quick)")
		flags.BoolVar(&opts.Resume, "resume", false, "judge the sets that an interrupted record left, and record nothing")
		flags.StringVar(&opts.From, "from", "", "send this `set`'s requests, or those of each TEST, to the app again, and replace their recordings")
		flags.BoolVar(&opts.AllowErrors, "allow-errors", false, "with --from, let a test's status change its class or turn into another error, and its redirect lead elsewhere")
		flags.BoolVar(&opts.CurrentFiles, "current-files", false, "with --from, start from the app's files as they are now, and not from those that the set has stored")
		flags.BoolVar(&opts.Smart, "smart", false, "keep one test of each shape, in the named set or the last, replacing those of the same shape")
		flags.StringP("delay", "d", "", "")
		flags.Lookup("delay").Hidden = true
		return func(p *ops.Project, operands []string) (int, error) {
			switch {
			case len(operands) > 0 && opts.From == "":
				return ops.ExitUsage, ops.Usagef("unexpected argument %q: quote a value that has spaces", operands[0])
			case flags.Changed("delay"):
				return ops.ExitUsage, ops.Usagef("--delay is refused on record: use --auto-replay-delay")
			case flags.Changed("confirm-rounds") && opts.ConfirmRounds < 1:
				return ops.ExitUsage, ops.Usagef("--confirm-rounds must be at least 1")
			}
			for key := range *metadata {
				if key != "name" {
					return ops.ExitUsage, ops.Usagef("--metadata takes only name=NAME, not %s", key)
				}
			}
			opts.Tests, opts.Name = operands, (*metadata)["name"]
			noteLowLatency(flags)
			// The first signal ends the recording, and the next one the judging. With --from the recording ends by itself.
			stages := 2
			if opts.Resume || opts.From != "" {
				stages = 1
			}
			signals := onSignals(stages)
			ctx := signals[stages-1]
			opts.Until = signals[0]
			code, err := recording.Record(ctx, p, opts)
			return exitCode(ctx, code), err
		}
	},
}

var refreshCommand = &command{
	name:    "refresh",
	summary: "reset the databases, send the tests to them again, and write only what changed",
	example: "KEPLOY_PROVEN=1 keploy refresh",
	setUp: func(flags *pflag.FlagSet) action {
		var opts recording.RefreshOptions
		flags.BoolVar(&opts.Accept, "accept", false, "also take the responses that changed")
		flags.BoolVar(&opts.Check, "check", false, "write nothing; the databases are still reset")
		flags.StringSliceVar((*[]string)(&opts.Live), "live", nil, "let the calls to this `host:port` go out that have no recorded answer")
		flags.BoolVar(&opts.AllowRemote, "allow-remote", false, "also with a database that is neither on this machine nor in its containers")
		setsFlag(flags, &opts.Sets)
		replayFlags(flags, &opts.App)
		return func(p *ops.Project, _ []string) (int, error) {
			return untilSignal(func(ctx context.Context) (int, error) { return recording.Refresh(ctx, p, opts) })
		}
	},
}
