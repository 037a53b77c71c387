package main

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"provenflow/internal/ops"
	"provenflow/internal/ops/session"
	"provenflow/internal/store/settings"
)

// flagAliases are the other spellings that Keploy takes.
var flagAliases = map[string]string{
	"containerName": "container-name", "disable-auto-replay": "disableAutoReplay", "freeze-time": "freezeTime",
	"testsets": "test-sets", "testSets": "test-sets", "apiTimeout": "api-timeout", "healthUrl": "health-url",
	"passThroughPorts": "pass-through-ports", "globalPassthrough": "global-passthrough", "mustPass": "must-pass",
	"maxFailAttempts": "max-fail-attempts", "disableMapping": "disable-mapping", "strictFailure": "strict-failure",
}

func canonicalFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if canonical, ok := flagAliases[name]; ok {
		name = canonical
	}
	return pflag.NormalizedName(name)
}

// appFlags declares what record and test share.
func appFlags(flags *pflag.FlagSet, app *session.App) {
	flags.StringVarP(&app.Command, "command", "c", "", "the shell `line` that starts the app (default: command in keploy.yml)")
	flags.StringVar(&app.Container, "container-name", "", "the `name` of the app's container or Compose service")
	for name, always := range map[string]bool{"sync": true, "disable-mapping": false, "strict-failure": true, "freezeTime": true} {
		hiddenFlag(flags, name, func(value string) error {
			if asked, err := strconv.ParseBool(value); err != nil || asked != always {
				return ops.Usagef("--%s=%s is refused: it is always %t", name, value, always)
			}
			return nil
		})
	}
	for name, instead := range map[string]string{
		"pass-through-ports": settings.UseReal, "global-passthrough": settings.UseReal, "mocking": settings.UseReal,
		"must-pass": settings.UseQuarantine, "max-fail-attempts": settings.UseQuarantine, "flaky-check-retry": settings.UseJudge,
	} {
		refuse(flags, name, instead)
	}
	hiddenFlag(flags, "low-latency", func(string) error { return nil })
}

func noteLowLatency(flags *pflag.FlagSet) {
	if flags.Changed("low-latency") {
		say("--low-latency changes nothing: there is a single capture mode")
	}
}

func hiddenFlag(flags *pflag.FlagSet, name string, check func(value string) error) {
	flags.BoolFunc(name, "", check)
	flags.Lookup(name).Hidden = true
}

func refuse(flags *pflag.FlagSet, name, instead string) {
	hiddenFlag(flags, name, func(string) error { return ops.Usagef("--%s is refused: %s", name, instead) })
}

// seconds is a duration that may be written as a number of seconds.
type seconds time.Duration

func (s *seconds) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil || d < 0 {
		return errors.New("write a number of seconds, or a duration such as 500ms")
	}
	*s = seconds(d)
	return nil
}

func (s *seconds) String() string {
	return strconv.FormatFloat(time.Duration(*s).Seconds(), 'f', -1, 64)
}

func (*seconds) Type() string { return "seconds" }
