package ops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"provenflow/gate"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/trigger"
	"provenflow/internal/run/record"
	"provenflow/internal/store/suite"
)

// RecordOptions say what to record, and how to judge it.
type RecordOptions struct {
	App
	Name          string // of the new set
	NoJudging     bool
	ConfirmRounds int
	Resume        bool
	AppOutput     io.Writer // also shows the app's output as it comes
	Listening     func()    // if not nil, is told when the app takes requests
	// Until ends the recording, after which judging starts.
	Until context.Context

	Smart        bool     // keep one test of each shape
	From         string   // a set whose requests are sent again, to replace it
	Tests        []string // of From; none for all
	CurrentFiles bool     // From starts from the disk
	AllowErrors  bool     // a request of From may now get another class of status, or another redirect
	resend       *record.Resend
}

func (opts RecordOptions) check(proven bool) error {
	if err := suite.CheckSetName(opts.Name); opts.Name != "" && err != nil {
		return Usagef("--metadata: %v", err)
	}
	switch judges := proven && !opts.NoJudging; {
	case opts.Resume && !judges:
		return Usagef("--resume judges, so it needs KEPLOY_PROVEN=1 and no --disableAutoReplay")
	case opts.From == "" && (len(opts.Tests) > 0 || opts.AllowErrors):
		return Usagef("test names and --allow-errors go with --from SET")
	case opts.CurrentFiles && (opts.From == "" || len(opts.Tests) > 0):
		return Usagef("--current-files goes with --from SET, and with no test names, as all of a set's tests start from the same files")
	case opts.From != "" && (opts.Smart || opts.Name != ""):
		return Usagef("--from records a set again in its place, so it does not go with --smart or --metadata")
	case (opts.From != "" || opts.Smart) && (opts.Resume || !judges):
		return Usagef("--from and --smart replace only what they have judged, so they need KEPLOY_PROVEN=1, and neither --resume nor --disableAutoReplay")
	}
	return nil
}

// Record records a set and judges it, or judges those that were left unjudged.
func (p *Project) Record(ctx context.Context, opts RecordOptions) (int, error) {
	if err := opts.check(p.Proven); err != nil {
		return ExitUsage, err
	}
	s, err := p.begin("record", opts.App)
	if err != nil {
		return ExitRed, err
	}
	defer s.close()
	unlock, err := s.lockRecording()
	if err != nil {
		return ExitRed, err
	}
	defer unlock()
	if opts.Resume {
		return s.resume(ctx, opts)
	}
	if opts.From != "" {
		return s.recordAgain(ctx, opts)
	}
	target, err := p.smartTarget(&opts)
	if err != nil {
		return ExitRed, err
	}
	summary, err := s.capture(opts)
	if err != nil {
		return ExitRed, err
	}
	crashed := summary.Exited && summary.ExitCode != 0
	if crashed || summary.Tests == 0 {
		return s.failedRecording(summary)
	}
	s.Out.Printf("Recorded %s in %s", gate.Count(summary.Tests, "test"), p.Suite.Path(summary.Set))
	if opts.NoJudging || !p.Proven {
		return s.leaveUnjudged(summary.Set)
	}
	if opts.Smart {
		return s.keepSmart(ctx, summary.Set, target, opts.ConfirmRounds)
	}
	return s.judgeRecorded(ctx, []string{summary.Set}, opts.ConfirmRounds)
}

func (s *session) capture(opts RecordOptions) (record.Summary, error) {
	s.warnOfLive(opts)
	hint := time.AfterFunc(10*time.Second, func() { s.Out.Print("The app has not listened on a TCP port yet. Ctrl+C gives up.") })
	defer hint.Stop()
	var beginErr error
	summary, err := record.Run(opts.Until, s.Suite, record.Options{
		Environment: s.Settings.Environment(s.app.Command),
		Launch:      s.launcher.record, Output: io.MultiWriter(s.report, s.censor.Writer(opts.AppOutput)), Set: opts.Name, Resend: opts.resend,
		Listening: func(port int) {
			hint.Stop()
			if opts.resend == nil {
				s.Out.Printf("Recording: the app is listening on port %d. Send it requests, then press Ctrl+C.", port)
			}
			if opts.Listening != nil {
				opts.Listening()
			}
		},
		Begun: func() { beginErr = s.beginRecording() },
		Recorded: func(test string, t trigger.Trigger) {
			if s.Out.Terminal || s.Debug {
				s.Out.Printf("  %s  %s  %d", test, t.Summary().Route, t.Summary().Status)
			}
		},
	})
	s.note(summary.Notes)
	s.listenedUntil = summary.ListenedUntil
	s.censor.Know(summary.Secrets)
	s.masked = func() secret.Account { return summary.Account }
	return summary, errors.Join(err, beginErr)
}

// beginRecording waits for the first test, so that a command that never worked is not saved.
func (s *session) beginRecording() error {
	err := s.Settings.Remember(s.Settings.WithoutCredentials(s.app.Command), s.app.Container)
	s.args = s.Project.args(s.app)
	return errors.Join(err, s.Reports.SetLast(&gate.Run{Recording: true, Args: s.args}))
}

func (s *session) endRecording(code int, failures ...string) (int, error) {
	return s.endRecordingAs(code, gate.Run{Failures: failures})
}

func (s *session) endRecordingAs(code int, run gate.Run) (int, error) {
	run.Recording, run.Finished, run.Args = true, true, s.args
	if err := s.Reports.SetLast(&run); err != nil {
		return ExitRed, err
	}
	if s.masked != nil {
		account := s.masked()
		account.Add(s.maskedInFiles)
		s.Out.Print(maskedLine(account))
	}
	return s.next(code)
}

func (s *session) failedRecording(summary record.Summary) (int, error) {
	code, cause, step := ExitRed, "no request reached the app", "send it requests before you press Ctrl+C"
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
		s.Out.Print("RECORDING LOST  " + summary.LastLoss)
	}
	if summary.Tests == 0 {
		s.Out.Print(append([]string{"Nothing was recorded: " + cause + "; " + step}, s.appOutput()...)...)
		return s.next(code)
	}
	if _, err := s.finish(summary.Set); err != nil {
		return code, err
	}
	s.notJudged(summary.Set, cause+" while recording")
	s.Out.Print(s.appOutput()...)
	return s.endRecording(code, summary.Set+": "+cause+" while recording")
}

func (s *session) notJudged(set, cause string) {
	s.Out.Printf("NOT JUDGED  %s: %s; the recording is kept, and judged by → %s", set, cause, s.Shell.Command(s.args, "record", "--resume"))
}

func (s *session) leaveUnjudged(set string) (int, error) {
	if _, err := s.finish(set); err != nil {
		return ExitRed, err
	}
	why := "--disableAutoReplay"
	if !s.Proven {
		why = "KEPLOY_PROVEN=0"
	}
	s.Out.Printf("Judging is off (%s), so nothing is learned or quarantined. To judge the set → %s", why, s.Shell.Command(s.args, "record", "--resume"))
	return s.endRecording(ExitGood)
}
