// Package ops is the project on which every operation works, and the root of the operations.
//
// An operation is a function that takes a *Project. It prints nothing, and reports through Options.Emit.
// An error means that it could not be done; one that has a verdict also returns an exit code. It uses the
// folder and variables of Options.Env, never the process's, so several projects can be served at once.
//
//	ops            opens a project, finds its sets and tests, and says where it stands (status)
//	ops/recording  record, with --resume, --from and --smart
//	ops/testrun    test, with --judge and --shard, and merge
//	ops/curate     the edits of a suite: accept, noise, quarantine, delete, dedup, test-config; and diff
//	ops/mocks      mock upload, download, patch and prune
//	ops/browse     listings for MCP
//	ops/session    runs the app in rounds, for the operations that need it
//	ops/event      all that an operation can report
//
// To add a command, write its operation in one of these, and add it to the table in cmd/keploy/main.go.
package ops

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"provenflow/gate"
	"provenflow/internal/host/env"
	"provenflow/internal/match/secret"
	"provenflow/internal/ops/event"
	"provenflow/internal/run/masking"
	"provenflow/internal/store/report"
	"provenflow/internal/store/settings"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// The exit codes that are ours. A signal's and the app's own are passed on.
const (
	ExitGood  = 0
	ExitRed   = 1
	ExitUsage = 8
)

// UsageError is a mistake on the command line.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return UsageError(fmt.Sprintf(format, args...)) }

// Project is a folder with keploy.yml and keploy/. It serves one operation at a time.
type Project struct {
	Options
	Suite    *suite.Suite
	Settings *settings.Settings
	Masking  masking.Rules
	Reports  report.Reports
	Shell    gate.Shell
}

// Options say where operations run, and where what they report goes.
type Options struct {
	Env     env.Env
	Path    string // of the project, as the user gave it
	Proven  bool   // KEPLOY_PROVEN
	Version string
	Commit  string
	Source  string // the git URL that this keploy was built from, if it is known

	// Emit takes each event. It may be called from several goroutines.
	Emit func(event.Event)
	// WriteReports renders a gate run into its folder. If it fails, so does the run.
	WriteReports func(*Project, event.Run) error
	// BuildOutput takes what Docker prints while it prepares the app.
	BuildOutput io.Writer
}

// Open reads a project's settings.
func Open(opts Options) (*Project, error) {
	dir := cmp.Or(opts.Path, ".")
	if info, err := os.Stat(opts.Env.Abs(dir)); err == nil && !info.IsDir() {
		return nil, Usagef("--path %s is not a folder", dir)
	}
	s, err := settings.Load(opts.Env, dir)
	if err != nil {
		return nil, err
	}
	rules := masking.Rules{Fields: &s.Secrets, Vars: opts.Env.Vars}
	p := &Project{Options: opts, Suite: suite.Open(opts.Env, dir, protocols.All, rules), Masking: rules, Settings: s, Shell: gate.Shell{Path: opts.Path}}
	p.Suite.FileRules = s.Files
	p.Reports = report.Open(opts.Env, p.Suite.Path(suite.ReportsDir))
	return p, p.useRegistry()
}

// Warn emits a warning for each message.
func (p *Project) Warn(messages ...string) {
	for _, message := range messages {
		p.Emit(event.Warning{Message: message})
	}
}

// Exists reports whether anything is at a path, be it a broken link.
func (p *Project) Exists(path string) bool {
	_, err := os.Lstat(p.Env.Abs(path))
	return err == nil
}

// Censor returns one that knows a set's secrets.
func (p *Project) Censor(set *suite.Set) *secret.Censor {
	censor := secret.NewCensor(protocols.All, p.Masking.Fields, nil)
	censor.Know(set.Secrets)
	return censor
}

// LockRecording keeps other commands from judging or removing a set that is still being written.
// A file lock can only be waited for, so a goroutine waits, and lets go at once if we have given up.
func (p *Project) LockRecording() (unlock func(), err error) {
	type lock struct {
		unlock func()
		err    error
	}
	locked, abandoned := make(chan lock), make(chan struct{})
	go func() {
		unlock, err := p.Reports.Lock("record")
		select {
		case locked <- lock{unlock, err}:
		case <-abandoned:
			if err == nil {
				unlock()
			}
		}
	}()
	select {
	case l := <-locked:
		return l.unlock, l.err
	case <-time.After(time.Second):
		close(abandoned)
		return nil, fmt.Errorf("another keploy record is running in %s: end it first", p.Suite.Dir)
	}
}
