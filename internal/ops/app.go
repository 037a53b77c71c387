package ops

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"provenflow/internal/store/settings"
	"provenflow/internal/wire/inbound"
)

// App says how to run the app. What is empty comes from keploy.yml.
type App struct {
	Command    string
	Container  string
	Delay      time.Duration
	HealthURL  string
	APITimeout time.Duration
}

// resolve fills in an App from the settings, and warns of what they cannot give.
func (p *Project) resolve(app App) (App, error) {
	s := p.Settings
	if app.Command == "" || app.Command == s.Command {
		app.Command, app.Container = s.Command, cmp.Or(app.Container, s.ContainerName)
	}
	app.HealthURL, app.APITimeout = cmp.Or(app.HealthURL, s.Test.HealthURL), cmp.Or(app.APITimeout, s.APITimeout())
	if strings.TrimSpace(app.Command) == "" {
		return app, Usagef("no command: give the one that starts the app, as in -c \"./app\", or save it as command in %s", s.Path)
	}
	if _, err := inbound.ParseHealthURL(app.HealthURL); app.HealthURL != "" && err != nil {
		return app, Usagef("%v", err)
	}
	p.warn(s.Warnings...)
	for _, name := range settings.References(app.Command) {
		if os.Getenv(name) == "" {
			p.warn(fmt.Sprintf("the command takes a credential from $%s, which is not set, so the app gets a stand-in", name))
		}
	}
	return app, nil
}

// args returns the flags of test that repeat app, given keploy.yml, without any credential.
func (p *Project) args(app App) (args []string) {
	s := p.Settings
	add := func(flag, value, saved string) {
		if value != saved && value != "" {
			args = append(args, flag, value)
		}
	}
	add("-c", s.WithoutCredentials(app.Command), s.WithoutCredentials(s.Command))
	if len(args) > 0 {
		add("--container-name", app.Container, "")
	} else {
		add("--container-name", app.Container, s.ContainerName)
	}
	add("--delay", app.Delay.String(), "0s")
	add("--health-url", app.HealthURL, s.Test.HealthURL)
	add("--api-timeout", app.APITimeout.String(), s.APITimeout().String())
	return args
}

// withArgs is the inverse of args: it fills in what the app leaves empty.
func (app App) withArgs(args []string) App {
	flags := map[string]string{}
	for pair := range slices.Chunk(args, 2) {
		flags[pair[0]] = pair[len(pair)-1]
	}
	duration := func(flag string) time.Duration {
		d, _ := time.ParseDuration(flags[flag])
		return d
	}
	return App{
		Command:    cmp.Or(app.Command, flags["-c"]),
		Container:  cmp.Or(app.Container, flags["--container-name"]),
		Delay:      cmp.Or(app.Delay, duration("--delay")),
		HealthURL:  cmp.Or(app.HealthURL, flags["--health-url"]),
		APITimeout: cmp.Or(app.APITimeout, duration("--api-timeout")),
	}
}
