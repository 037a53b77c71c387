// Package recording is keploy record.
//
// It records the requests that reach the app as a new set, and then has the set judged: a full round
// learns what the app generates, confirming rounds find the flaky tests, and those are quarantined.
// With --from and --smart, package curate moves the new tests into a set that exists.
package recording

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"provenflow/gate"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/trigger"
	"provenflow/internal/ops"
	"provenflow/internal/ops/curate"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/run/record"
	"provenflow/internal/store/suite"
)

// Options say what to record, and how to judge it.
type Options struct {
	session.App
	curate.ReplaceOptions
	Name          string // of the new set
	NoJudging     bool
	ConfirmRounds int
	Resume        bool
	Smart         bool            // keep one test of each shape
	AppOutput     io.Writer       // also takes the app's output, as it comes
	Until         context.Context // ends the recording, after which judging starts
}

func (opts Options) check(proven bool) error {
	if err := suite.CheckSetName(opts.Name); opts.Name != "" && err != nil {
		return ops.Usagef("--metadata: %v", err)
	}
	switch judges := proven && !opts.NoJudging; {
	case opts.Resume && !judges:
		return ops.Usagef("--resume judges, so it needs KEPLOY_PROVEN=1 and no --disableAutoReplay")
	case opts.From == "" && (len(opts.Tests) > 0 || opts.AllowErrors):
		return ops.Usagef("test names and --allow-errors go with --from SET")
	case opts.CurrentFiles && (opts.From == "" || len(opts.Tests) > 0):
		return ops.Usagef("--current-files goes with --from SET, and with no test names, as all of a set's tests start from the same files")
	case opts.From != "" && (opts.Smart || opts.Name != ""):
		return ops.Usagef("--from records a set again in its place, so it does not go with --smart or --metadata")
	case (opts.From != "" || opts.Smart) && (opts.Resume || !judges):
		return ops.Usagef("--from and --smart replace only what they have judged, so they need KEPLOY_PROVEN=1, and neither --resume nor --disableAutoReplay")
	}
	return nil
}

// recorder is the session of one keploy record.
type recorder struct {
	*session.Session
	opts          Options
	masked        func() secret.Account // in its own recording, or in those that it resumed
	maskedInFiles secret.Account
	passing       bool // its recording is not the suite's last run, as a refresh's is not
}

// Record records a set and judges it, or judges those that were left unjudged.
func Record(ctx context.Context, p *ops.Project, opts Options) (int, error) {
	if err := opts.check(p.Proven); err != nil {
		return ops.ExitUsage, err
	}
	begun, err := session.Begin(p, "record", opts.App)
	if err != nil {
		return ops.ExitRed, err
	}
	defer begun.Close()
	unlock, err := p.LockRecording()
	if err != nil {
		return ops.ExitRed, err
	}
	defer unlock()
	switch s := (&recorder{Session: begun, opts: opts}); {
	case opts.Resume:
		return s.resume(ctx)
	case opts.From != "":
		return s.recordAgain(ctx)
	default:
		return s.recordNew(ctx)
	}
}

func (s *recorder) recordNew(ctx context.Context) (int, error) {
	target, err := s.smartTarget()
	if err != nil {
		return ops.ExitRed, err
	}
	summary, err := s.capture(nil)
	if err != nil {
		return ops.ExitRed, err
	}
	if crashed := summary.Exited && summary.ExitCode != 0; crashed || summary.Tests == 0 {
		return s.failedRecording(summary)
	}
	s.Emit(event.Recorded{Dir: s.Suite.Path(summary.Set), Tests: summary.Tests})
	if s.opts.NoJudging || !s.Proven {
		return s.leaveUnjudged(summary.Set)
	}
	if s.opts.Smart {
		return s.keepSmart(ctx, summary.Set, target)
	}
	return s.judgeAll(ctx, summary.Set)
}

// capture runs the app and records its traffic: that of its clients or, if not nil, resend.
func (s *recorder) capture(resend *record.Resend) (record.Summary, error) {
	if real := s.Settings.Mock.Real; len(real) > 0 && s.Proven && !s.opts.NoJudging {
		s.Emit(event.RealConfigured{Destinations: real}) // now, since Ctrl+C starts the judging at once
	}
	hint := time.AfterFunc(10*time.Second, func() { s.Emit(event.SlowToListen) })
	defer hint.Stop()
	var beginErr error
	summary, err := record.Run(s.opts.Until, s.Suite, record.Options{
		Masking:     s.Masking,
		Environment: s.Settings.Environment(s.App.Command),
		Launch:      s.Recorder(), Output: io.MultiWriter(s.Log, s.Censor.Writer(s.opts.AppOutput)), Set: s.opts.Name, Resend: resend,
		Listening: func(port int) {
			hint.Stop()
			if resend == nil {
				s.Emit(event.Listening{Port: port})
			}
		},
		Begun: func() {
			if !s.passing {
				beginErr = s.begin()
			}
		},
		Recorded: func(test string, t trigger.Trigger) {
			summary := t.Summary()
			s.Emit(event.TestRecorded{Test: test, Request: summary.Route, Status: summary.Status})
		},
	})
	s.Note(summary.Notes)
	s.Censor.Know(summary.Secrets)
	s.masked = func() secret.Account { return summary.Account }
	return summary, errors.Join(err, beginErr)
}

// begin saves the command and the run's record. It waits for the first test, so that a command that never worked is not saved.
func (s *recorder) begin() error {
	err := s.Settings.Remember(s.Settings.WithoutCredentials(s.App.Command), s.App.Container)
	s.Args = s.App.Args(s.Settings)
	return errors.Join(err, s.Reports.SetLast(&gate.Run{Recording: true, Args: s.Args}))
}

// finish closes a recording, and says which of the app's files it keeps.
func (s *recorder) finish(name string) (*suite.Set, error) {
	before, _ := s.Suite.Config(name) // Finish says what is wrong with it
	set, masked, err := s.Masking.Finish(s.Suite, name)
	if err != nil || !before.Recording || s.passing {
		return set, err
	}
	s.maskedInFiles.Add(masked)
	stored := event.FilesStored{Index: s.Suite.Path(name, suite.FilesIndex)}
	for _, e := range set.CommittedFiles() {
		stored.Files = append(stored.Files, event.File{Name: e.Name, Bytes: len(e.Content)})
	}
	if len(stored.Files) > 0 {
		s.Emit(stored)
	}
	for _, f := range s.Suite.LocalFiles(name) {
		s.Emit(event.FileNotCommitted{File: string(f.Name), Cause: f.Why})
	}
	return set, nil
}

// end saves the run's record, of which run has the failures, and says what was masked and what comes next.
func (s *recorder) end(code int, run gate.Run) (int, error) {
	run.Recording, run.Finished, run.Args = true, true, s.Args
	if err := s.Reports.SetLast(&run); err != nil {
		return ops.ExitRed, err
	}
	account := s.masked()
	account.Add(s.maskedInFiles)
	s.Emit(event.Masked{Masked: account.Masked, Public: account.Public, Personal: account.Personal})
	return s.Next(code)
}

func (s *recorder) failedRecording(summary record.Summary) (int, error) {
	code, cause, step := ops.ExitRed, "no request reached the app", "send it requests before you press Ctrl+C"
	switch {
	case summary.Exited && summary.ExitCode != 0:
		code, cause, step = summary.ExitCode, fmt.Sprintf("the app exited with code %d", summary.ExitCode), "check that the command runs by itself"
		if summary.ExitCode == 127 {
			cause, step = cause+" (command not found)", "check the command given with -c"
		}
	case summary.Exited:
		cause, step = "the app exited before any request came", "the command must start a server and stay running"
	case !summary.Listened:
		cause, step = "the app never listened on a TCP port", "check that the command starts the server"
	}
	if summary.LastLoss != "" {
		s.Emit(event.TrafficLost{Cause: summary.LastLoss})
	}
	if summary.Tests == 0 {
		s.Emit(event.NothingRecorded{Cause: cause, Advice: step})
		s.ShowOutput()
		return s.Next(code)
	}
	if _, err := s.finish(summary.Set); err != nil {
		return code, err
	}
	s.notJudged(summary.Set, cause+" while recording")
	s.ShowOutput()
	return s.end(code, gate.Run{Failures: []string{summary.Set + ": " + cause + " while recording"}})
}

func (s *recorder) notJudged(set, cause string) {
	s.Emit(event.NotJudged{Set: set, Cause: cause, Resumable: true, Next: s.Command("record", "--resume")})
}

func (s *recorder) leaveUnjudged(set string) (int, error) {
	if _, err := s.finish(set); err != nil {
		return ops.ExitRed, err
	}
	why := "--disableAutoReplay"
	if !s.Proven {
		why = "KEPLOY_PROVEN=0"
	}
	s.Emit(event.JudgingOff{Option: why, Next: s.Command("record", "--resume")})
	return s.end(ops.ExitGood, gate.Run{})
}
