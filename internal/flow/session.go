package flow

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"provenflow/internal/replay"
	"provenflow/internal/report"
	"provenflow/internal/secret"
	"provenflow/internal/settings"
	"provenflow/internal/suite"
	"provenflow/internal/tap"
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
	if target, err := url.Parse(app.HealthURL); app.HealthURL != "" && (err != nil || target.Scheme != "http") {
		return app, Usagef("the health URL %q is not like http://localhost:8080/health", app.HealthURL)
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
	add("-c", settings.WithoutCredentials(app.Command), settings.WithoutCredentials(s.Command))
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

// session is one command's use of the app.
type session struct {
	*Project
	app      App
	args     []string
	report   *report.Run
	censor   *secret.Censor
	launcher *launcher
	noted    map[string]bool
	checking checking
}

func (p *Project) begin(kind string, app App) (*session, error) {
	err := p.Suite.Init()
	var run *report.Run
	if err == nil {
		run, err = p.Reports.Start(kind)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w: make it writable, or name another folder with --path", p.Suite.Dir, err)
	}
	censor := secret.NewCensor(p.Suite.SecretFields, settings.Environment(app.Command))
	run.Censor = censor.Log
	return &session{Project: p, censor: censor, app: app, args: p.args(app), report: run, launcher: &launcher{project: p, app: app, censor: censor}, noted: map[string]bool{}}, nil
}

// beginAsLast starts a session with the app as the last run had it, unless a command is given.
func (p *Project) beginAsLast(kind string, app App) (*session, error) {
	if last := p.Reports.Last(); last != nil && app.Command == "" {
		flags := map[string]string{}
		for pair := range slices.Chunk(last.Args, 2) {
			flags[pair[0]] = pair[len(pair)-1]
		}
		app = App{Command: flags["-c"], Container: flags["--container-name"], HealthURL: flags["--health-url"]}
		app.Delay, _ = time.ParseDuration(flags["--delay"])
		app.APITimeout, _ = time.ParseDuration(flags["--api-timeout"])
	}
	app, err := p.resolve(app)
	if err != nil {
		return nil, err
	}
	return p.begin(kind, app)
}

func (s *session) close() {
	s.launcher.close()
	s.report.Close()
}

func (s *session) replayOptions(set *suite.Set, title string, skip map[string]bool) replay.Options {
	s.report.Section(set.Name + ": " + title)
	if s.Debug {
		s.Out.Printf("debug: %s %s: %s", time.Now().Format("15:04:05.000"), set.Name, title)
	}
	opts := s.quietOptions(set, skip)
	opts.Output = s.report
	opts.Progress = func(sent, total int) {
		s.Out.Progress(func() string { return fmt.Sprintf("%s: %s, test %d of %d", set.Name, title, sent, total) })
	}
	return opts
}

// quietOptions are those of a round that shows and logs nothing.
func (s *session) quietOptions(set *suite.Set, skip map[string]bool) replay.Options {
	s.censor.Know(set.Secrets)
	return replay.Options{
		Launch: s.launcher.replay, Delay: s.app.Delay, HealthURL: s.app.HealthURL, APITimeout: s.app.APITimeout,
		Noise: s.Settings.Noise(set.Name), Skip: skip, Config: s.checking.config, Censor: s.censor,
	}
}

// note prints what the tap saw, each thing once.
func (s *session) note(notes tap.Notes, real []string) {
	for _, group := range []struct {
		format string
		items  []string
	}{
		{"REAL  %s stays live (mock.real), so its tests run on the real clock", real},
		{"LIVE  %s is the app's own listener, so it is not mocked", notes.Live},
		{"UNFROZEN  %s", notes.Unfrozen},
		{"WARNING  the app asked for %s, which is in use: stop what listens there, or use another port", notes.Busy},
		{"WARNING  %s", notes.Denied},
	} {
		for _, item := range group.items {
			if line := fmt.Sprintf(group.format, item); !s.noted[line] {
				s.noted[line] = true
				s.Out.Print(line)
			}
		}
	}
}

// appOutput is the end of what the app printed in its latest start.
func (s *session) appOutput() []string {
	lines := s.report.Tail()
	if len(lines) == 0 {
		return nil
	}
	for i := range lines {
		lines[i] = "  | " + lines[i]
	}
	return append([]string{"  the app's last output (all of it is in " + s.report.LogPath() + "):"}, lines...)
}
