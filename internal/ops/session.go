package ops

import (
	"fmt"
	"time"

	"provenflow/internal/match/secret"
	"provenflow/internal/run/replay"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// session is one command's use of the app.
type session struct {
	*Project
	app           App
	args          []string
	report        *report.Run
	censor        *secret.Censor
	launcher      *launcher
	noted         map[string]bool
	checking      checking
	live          livePlan
	masked        func() secret.Account // in its own recording, or those that it resumed
	maskedInFiles secret.Account
	listenedUntil time.Time // the end of its own recording, if it made one
}

// begin starts a session, with a folder of its own among the reports.
func (p *Project) begin(kind string, app App) (*session, error) {
	app, err := p.resolve(app)
	if err != nil {
		return nil, err
	}
	var run *report.Run
	if err = p.Suite.Init(); err == nil {
		run, err = p.Reports.Start(kind)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w: make it writable, or name another folder with --path", p.Suite.Dir, err)
	}
	censor := secret.NewCensor(protocols.All, p.Suite.SecretFields, p.Settings.Environment(app.Command))
	run.Censor = censor.Log
	return &session{
		Project: p, app: app, args: p.args(app), report: run, censor: censor,
		launcher: &launcher{project: p, app: app, censor: censor}, noted: map[string]bool{}, live: livePlan{told: map[string]int{}},
	}, nil
}

// beginAsLast is begin for a command that repeats the last run's flags, unless it is given another app.
func (p *Project) beginAsLast(kind string, app App) (*session, error) {
	if last := p.Reports.Last(); last != nil && app.Command == "" {
		app = app.withArgs(last.Args)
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
	opts.Announce = func(live replay.Live) { s.announce(title, live) }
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
		Noise: s.Settings.Noise(set.Name), Skip: skip, Config: s.checking.config, Censor: s.censor, ListenedUntil: s.listenedUntil,
	}
}

// note prints what the tap saw, each thing once.
func (s *session) note(notes tap.Notes) {
	once := func(format string, items []string) {
		for _, item := range items {
			if line := fmt.Sprintf(format, item); !s.noted[line] {
				s.noted[line] = true
				s.Out.Print(line)
			}
		}
	}
	once("LIVE  %s is the app's own listener, so it is not mocked", notes.Live)
	once("UNFROZEN  %s", notes.Unfrozen)
	once("WARNING  the app asked for %s, which is in use: stop what listens there, or use another port", notes.Busy)
	once("WARNING  %s", notes.Denied)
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
