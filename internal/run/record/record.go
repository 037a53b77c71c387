// Package record runs an app against its live dependencies, and writes each
// request to it as a test and each call from it as a mock.
//
// Requests are let in one at a time (queue.go), so that each call has one possible owner. The journal
// gathers what happens, and masks and writes it in batches, off the path of the app's traffic.
// A Resend takes the clients' place to record a stored set again.
package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/trigger"
	"provenflow/internal/run/masking"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/sandbox/proxy"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/inbound"
)

const (
	// lateCalls is how long after the last response the app may still make that test's calls.
	// Each call that it makes starts the wait again, up to longestLateCalls.
	lateCalls        = 250 * time.Millisecond
	longestLateCalls = time.Second
	// stopGrace is how long the app has to end by itself.
	stopGrace = 2 * time.Second
)

// appEnv keeps npm from asking its registry for a newer self. It would once a week,
// and in each new home folder, which fails the replay of an unchanged app.
var appEnv = []string{"npm_config_update_notifier=false"}

// Options say what to record.
type Options struct {
	Launch  launch.Launcher
	Masking masking.Rules
	Output  io.Writer // takes the app's own output
	Set     string    // the new set's name; empty for the next number
	// Environment is the app's, as NAME=value. Its credentials are hidden wherever they turn up.
	Environment []string
	Resend      *Resend // if set, it sends the requests, and its last ends the recording

	// Each of these may be nil. Recorded may be called beside the others.
	Listening func(port int)
	Begun     func() // the first request was answered
	Recorded  func(test string, recorded trigger.Trigger)
}

// Summary is what a recording came to.
type Summary struct {
	Set      string // empty if no request came, in which case nothing is left on disk
	Tests    int
	Listened bool
	Exited   bool // the app ended by itself, with ExitCode
	ExitCode int
	Unsent   error  // why a Resend stopped short
	LastLoss string // the latest traffic that could not be captured, which may be why it did
	Notes    tap.Notes
	Account  secret.Account     // of what was masked
	Secrets  []sensitive.Secret // all that were seen, to keep them out of what is shown
}

// Run records until ctx or the app ends. The set that it leaves is then closed
// with masking.Rules.Finish. With an error, the summary still says what is on disk.
func Run(ctx context.Context, s *suite.Suite, opts Options) (Summary, error) {
	site, err := opts.Launch(ctx, "")
	if err != nil {
		return Summary{}, err
	}
	writer, err := s.Create(opts.Set, suite.Config{TimeZone: site.Zone, Started: time.Now().UTC(), Env: appEnv, Files: suite.FilesUnchanged})
	if err != nil {
		site.Close()
		return Summary{}, fmt.Errorf("cannot write the recording: %w", err)
	}
	var earlier []sensitive.Secret // a value keeps its stand-in, so that the two recordings can be compared
	if opts.Resend != nil {
		earlier = opts.Resend.Set.Secrets
	}
	masked := opts.Masking.Recorder(writer, earlier)
	masked.Secrets.Environment(append(site.Settings, opts.Environment...))
	known := masked.Secrets.All()
	j := newJournal(s, writer, masked, writer.Backlog(known), opts)
	f := &fileRecorder{journal: j, originals: writer.Originals(known), asked: map[string]bool{}}
	summary, err := run(ctx, site, j, f, opts)
	if writeErr := errors.Join(j.close(), f.err); writeErr != nil {
		err = errors.Join(err, fmt.Errorf("cannot write the recording: %w", writeErr))
	}
	summary.Secrets, summary.Account = masked.Secrets.All(), masked.Secrets.Account()
	if summary.Tests, summary.LastLoss = j.tests, j.lastLoss; j.tests == 0 {
		return summary, errors.Join(err, s.Remove(writer.Set))
	}
	summary.Set = writer.Set
	return summary, err
}

func run(ctx context.Context, site *launch.Site, j *journal, f *fileRecorder, opts Options) (_ Summary, err error) {
	var outbound *proxy.Proxy
	if resend := opts.Resend; resend != nil && resend.Mocked != nil {
		resend.Mocked.begin(j)
		outbound = proxy.Refresher(j, resend.Mocked, resend.Mocked.live, site.Real, site.Site)
	} else {
		outbound = proxy.Recorder(j, site.Real, site.Site)
	}
	defer outbound.Close()
	serving, stopServing := context.WithCancel(context.Background())
	defer stopServing()
	r := &recorder{Proxy: outbound, journal: j, files: f, serving: serving, started: make(chan struct{})}
	if opts.Resend != nil {
		r.ports = make(chan privatePort)
	}
	spec := files.Spec{Rules: j.suite.FileRules}
	if opts.Resend != nil {
		spec.Stored, spec.Copies = opts.Resend.Files, true
	}
	r.app, err = site.Start(tap.Config{Env: slices.Concat(outbound.Env(), appEnv), Output: opts.Output, Network: r, Files: spec})
	if err == nil {
		f.sample = r.app.Sample
	}
	close(r.started)
	if err != nil {
		return Summary{}, err
	}
	var watching sync.WaitGroup
	running, stopWatching := context.WithCancel(context.Background())
	watching.Go(func() { f.watch(running) })
	var summary Summary
	sent := make(chan error, 1)
	if opts.Resend != nil {
		summary.Unsent = errors.New("the recording was ended before the last request")
		go func() { sent <- opts.Resend.send(serving, r.ports) }()
	}
	select {
	case summary.Unsent = <-sent:
	case <-ctx.Done():
	case <-j.failed:
	case <-r.app.Done():
		summary.Exited, summary.ExitCode = true, r.app.ExitCode()
	}
	r.mu.Lock()
	stopServing()
	summary.Listened = r.listened
	r.mu.Unlock()
	r.fronts.Wait()
	for wait := j.untilQuiet(); wait > 0 && !summary.Exited; wait = j.untilQuiet() {
		time.Sleep(wait)
	}
	stopWatching()
	watching.Wait()
	f.takeAll()
	j.ignoreFrom(time.Now())
	stopped := time.Now()
	r.app.Terminate()
	select {
	case <-r.app.Done():
	case <-time.After(stopGrace):
	}
	f.close(stopped)
	r.app.Stop(0)
	summary.Notes = r.app.Notes()
	outbound.Own(summary.Notes.Own)
	return summary, nil
}

// recorder is the app's tap.Network.
type recorder struct {
	*proxy.Proxy
	journal *journal
	files   *fileRecorder
	queue   queue
	serving context.Context
	app     launch.Process
	ports   chan privatePort // for a Resend
	started chan struct{}    // closed once app is set

	mu       sync.Mutex
	listened bool
	fronts   sync.WaitGroup
}

func (r *recorder) Listening(port int, front net.Listener) {
	at := time.Now()
	<-r.started
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.serving.Err() != nil || r.app == nil {
		return
	}
	r.listened = true
	r.journal.listening(port, at)
	dial := func(ctx context.Context) (net.Conn, error) { return r.app.Dial(ctx, port) }
	r.fronts.Go(func() { inbound.Serve(r.serving, front, port, dial, r.admit, r.responded) })
	if r.ports == nil {
		return
	}
	if own, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
		r.fronts.Go(func() { inbound.Serve(r.serving, own, port, dial, r.admit, r.resent) })
		r.fronts.Go(func() {
			select {
			case r.ports <- privatePort{port, own.Addr(), dial}:
			case <-r.serving.Done():
			}
		})
	}
}

func (r *recorder) admit(request trigger.Trigger) (release func()) {
	next := r.queue.admit()
	done := r.files.admit()
	r.journal.admitted(request)
	return func() {
		done()
		next()
	}
}

func (r *recorder) responded(t trigger.Trigger) {
	r.files.responded(t)
	r.journal.responded(t)
}
