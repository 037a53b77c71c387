// Package session runs the app for one operation.
//
// A Session knows how to start the app, and keeps its output, censored, in a folder among the reports.
// It replays a set in rounds, turns their results into the judge's terms, and writes the verdict.
package session

import (
	"context"
	"fmt"
	"sync"
	"time"

	"provenflow/internal/match/secret"
	"provenflow/internal/match/testconfig"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/run/replay"
	"provenflow/internal/sandbox/container"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// Session is one operation's use of the app.
type Session struct {
	*ops.Project
	App    App
	Args   []string    // the flags with which another command would run the app alike
	Log    *report.Run // its folder, which takes the app's output
	Censor *secret.Censor

	TestConfig *testconfig.Config // nil for the standard one
	GateOnly   bool               // no round will run elsewhere, so the project need not be listed

	prepared   *container.App
	prepareErr error
	noted      map[event.Event]bool
	real       realPlan
	ignored    *sync.Map // of event.Ignored
	elsewhere  *elsewhere
}

// Begin starts a session. kind names its folder, as in test-run-3.
func Begin(p *ops.Project, kind string, app App) (*Session, error) {
	app, err := app.resolve(p)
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
	censor := secret.NewCensor(protocols.All, p.Masking.Fields, p.Settings.Environment(app.Command))
	run.Censor = censor.Log
	return &Session{Project: p, App: app, Args: app.Args(p.Settings), Log: run, Censor: censor, noted: map[event.Event]bool{}, real: realPlan{told: map[string]int{}}, elsewhere: new(elsewhere), ignored: new(sync.Map)}, nil
}

// BeginAsLast is Begin for a command that repeats the last run's flags, unless it is given another app.
func BeginAsLast(p *ops.Project, kind string, app App) (*Session, error) {
	if last := p.Reports.Last(); last != nil && app.Command == "" {
		app = app.withArgs(last.Args)
	}
	return Begin(p, kind, app)
}

// Close removes what was prepared for the app, and ends its log.
func (s *Session) Close() {
	if s.prepared != nil {
		if err := s.prepared.Close(); err != nil {
			s.Warn(err.Error())
		}
	}
	s.elsewhere.close(s.Project)
	s.Log.Close()
}

// Command returns a keploy command that runs the app as this session does.
func (s *Session) Command(words ...string) string { return s.Shell.Command(s.Args, words...) }

// StartRound announces a round, opens its part of the log, and returns its options.
func (s *Session) StartRound(set *suite.Set, title string, skip map[string]bool) replay.Options {
	s.Log.Section(set.Name + ": " + title)
	s.Emit(event.RoundStarted{Set: set.Name, Round: title, At: time.Now()})
	opts := s.QuietOptions(set, skip)
	opts.Output = s.Log
	if title == "full round" {
		opts.Starting = func(how string) { s.Log.Section(set.Name + ": " + title + ", " + how) }
	}
	opts.Announce = func(live replay.Live) { s.announceReal(title, live) }
	opts.Progress = func(sent, total int) { s.Emit(event.Progress{Set: set.Name, Round: title, Sent: sent, Total: total}) }
	return opts
}

// QuietOptions are those of a round that emits and logs nothing.
func (s *Session) QuietOptions(set *suite.Set, skip map[string]bool) replay.Options {
	s.Censor.Know(set.Secrets)
	return replay.Options{
		Noise: s.Settings.Noise(set.Name), Skip: skip, Config: s.TestConfig, Censor: s.Censor, AnyOrder: s.Settings.Test.IgnoreOrdering,
		Launch: s.ignoring(set, s.launcher(false)), Elsewhere: s.ignoring(set, s.elsewhereLauncher()),
		Settings: s.Settings.OfApp(s.App.Command), Delay: s.App.Delay, HealthURL: s.App.HealthURL, APITimeout: s.App.APITimeout,
	}
}

// Note emits what the tap saw. Every start of the app sees the same, so each thing is emitted once.
func (s *Session) Note(notes tap.Notes) {
	once := func(e event.Event) {
		if !s.noted[e] {
			s.noted[e] = true
			s.Emit(e)
		}
	}
	for _, ignored := range s.allIgnored() {
		once(ignored)
	}
	for _, address := range notes.Live {
		once(event.OwnListener{Address: address})
	}
	for _, cause := range notes.Unfrozen {
		once(event.Unfrozen{Cause: cause})
	}
	for _, address := range notes.Busy {
		once(event.Warning{Message: "the app asked for " + address + ", which is in use: stop what listens there, or use another port"})
	}
	for _, message := range notes.Denied {
		once(event.Warning{Message: message})
	}
}

// ShowOutput emits the end of what the app printed in its latest start.
func (s *Session) ShowOutput() {
	if lines := s.Log.Tail(); len(lines) > 0 {
		s.Emit(event.AppOutput{Lines: lines, Log: s.Log.LogPath()})
	}
}

// NoteOutdated explains a failure that may come from a migration which was run outside the command.
func (s *Session) NoteOutdated(set *suite.Set) {
	for _, name := range set.Migrated() {
		s.Emit(event.CopyOutdated{Set: set.Name, File: name, Next: s.Command("record", "--from", set.Name, "--current-files")})
	}
}

// FullRound learns a set, and saves what was learned.
func FullRound(ctx context.Context, set *suite.Set, opts replay.Options) *replay.Result {
	result, learning := replay.Learn(ctx, set, opts)
	if result.Stopped == nil {
		result.Stopped = set.SaveLearning(learning)
	}
	return result
}
