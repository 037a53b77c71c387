// Package ops holds the operations behind the commands. Each prints to a
// console and returns an exit code; an error means that it could not be done.
package ops

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"provenflow/gate"
	"provenflow/internal/host/env"
	"provenflow/internal/store/report"
	"provenflow/internal/store/settings"
	"provenflow/internal/store/suite"
	"provenflow/internal/ui/console"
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

// Project is a folder with keploy.yml and keploy/.
type Project struct {
	Options
	Suite    *suite.Suite
	Settings *settings.Settings
	Reports  report.Reports
	Shell    gate.Shell
}

// Options are what every command is told.
type Options struct {
	Env     env.Env
	Path    string // as the user gave it
	Out     *console.Console
	Proven  bool // KEPLOY_PROVEN
	Debug   bool
	Version string
	Commit  string
}

// Open reads a project's settings.
func Open(opts Options) (*Project, error) {
	dir := cmp.Or(opts.Path, ".")
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, Usagef("--path %s is not a folder", dir)
	}
	s, err := settings.Load(opts.Env, dir)
	if err != nil {
		return nil, err
	}
	p := &Project{Options: opts, Suite: suite.Open(opts.Env, dir), Settings: s, Shell: gate.Shell{Path: opts.Path}}
	p.Suite.SecretFields, p.Suite.FileRules = &s.Secrets, s.Files
	p.Reports = report.Reports(p.Suite.Path(suite.ReportsDir))
	return p, p.useRegistry()
}

func (p *Project) warn(warnings ...string) {
	for _, warning := range warnings {
		p.Out.Print("WARNING  " + warning)
	}
}

// lockRecording keeps a second record from judging a set that is still being written.
func (p *Project) lockRecording() (unlock func(), err error) {
	type lock struct {
		unlock func()
		err    error
	}
	locked := make(chan lock)
	abandoned := make(chan struct{})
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
