package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/sandbox/container"
	"provenflow/internal/sandbox/launch"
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
func (app App) resolve(p *ops.Project) (App, error) {
	s := p.Settings
	if app.Command == "" || app.Command == s.Command {
		app.Command, app.Container = s.Command, cmp.Or(app.Container, s.ContainerName)
	}
	app.HealthURL, app.APITimeout = cmp.Or(app.HealthURL, s.Test.HealthURL), cmp.Or(app.APITimeout, s.APITimeout())
	if strings.TrimSpace(app.Command) == "" {
		return app, ops.Usagef("no command: give the one that starts the app, as in -c \"./app\", or save it as command in %s", s.Path)
	}
	if _, err := inbound.ParseHealthURL(app.HealthURL); app.HealthURL != "" && err != nil {
		return app, ops.Usagef("%v", err)
	}
	p.Warn(s.Warnings...)
	for _, name := range settings.References(app.Command) {
		if p.Env.Get(name) == "" {
			p.Warn(fmt.Sprintf("the command takes a credential from $%s, which is not set, so the app gets a stand-in", name))
		}
	}
	return app, nil
}

// Args returns the flags of keploy test that say what the settings do not, without any credential.
func (app App) Args(s *settings.Settings) (args []string) {
	add := func(flag, value, saved string) {
		if value != saved && value != "" {
			args = append(args, flag, value)
		}
	}
	add("-c", s.WithoutCredentials(app.Command), s.WithoutCredentials(s.Command))
	if len(args) > 0 { // the saved container goes only with the saved command
		add("--container-name", app.Container, "")
	} else {
		add("--container-name", app.Container, s.ContainerName)
	}
	add("--delay", app.Delay.String(), "0s")
	add("--health-url", app.HealthURL, s.Test.HealthURL)
	add("--api-timeout", app.APITimeout.String(), s.APITimeout().String())
	return args
}

// withArgs is the inverse of Args: it fills in what the app leaves empty.
func (app App) withArgs(args []string) App {
	flags := map[string]string{}
	for pair := range slices.Chunk(args, 2) {
		flags[pair[0]] = pair[len(pair)-1]
	}
	delay, _ := time.ParseDuration(flags["--delay"])
	timeout, _ := time.ParseDuration(flags["--api-timeout"])
	return App{
		Command:    cmp.Or(app.Command, flags["-c"]),
		Container:  cmp.Or(app.Container, flags["--container-name"]),
		Delay:      cmp.Or(app.Delay, delay),
		HealthURL:  cmp.Or(app.HealthURL, flags["--health-url"]),
		APITimeout: cmp.Or(app.APITimeout, timeout),
	}
}

// Prepare readies the app, once. That is left until its first start, so that a
// failed build or a missing engine fails a run as any other failure to start does.
func (s *Session) Prepare(ctx context.Context) (*container.App, error) {
	if s.prepared != nil || s.prepareErr != nil {
		return s.prepared, s.prepareErr
	}
	s.prepared, s.prepareErr = container.Prepare(ctx, container.Options{Env: s.Env, Command: s.App.Command, Name: s.App.Container, Real: s.Settings.Mock.Real, Output: s.Censor.Writer(s.BuildOutput)})
	if s.prepareErr != nil {
		return nil, s.prepareErr
	}
	s.Warn(s.prepared.Warnings...)
	if s.prepared.Service != "" {
		s.Emit(event.ServiceChosen{Service: s.prepared.Service})
	}
	return s.prepared, nil
}

// Recorder starts the app for a recording.
func (s *Session) Recorder() launch.Launcher { return s.ignoring(nil, s.launcher(true)) }

// launcher starts the app for a recording or for a replay. It tells the censor of a container's variables, which may hold credentials.
func (s *Session) launcher(recording bool) launch.Launcher {
	return func(ctx context.Context, zone string) (*launch.Site, error) {
		app, err := s.Prepare(ctx)
		if err != nil {
			return nil, err
		}
		start := app.Replay
		if recording {
			start = app.Record
		}
		site, err := start(ctx, zone)
		if err == nil && len(site.Settings) > 0 {
			s.Censor.Environment(site.Settings)
		}
		return site, err
	}
}
