package agent

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"provenflow/internal/ops/curate"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/recording"
	"provenflow/internal/ops/session"
)

// startTimeout is under the minute after which clients commonly give a call up.
const startTimeout = 45 * time.Second

var errRecording = errors.New("a recording is running: call stopRecording first")

// liveRecording is a keploy record that runs between two calls.
type liveRecording struct {
	out  answer
	stop context.CancelFunc
	done chan struct{}
	err  error // once done
}

type startInput struct {
	Command string   `json:"command,omitempty" jsonschema:"shell line that starts the app; default: command in keploy.yml"`
	Name    string   `json:"name,omitempty" jsonschema:"of the new set; default: test-set-N"`
	Smart   bool     `json:"smart,omitempty" jsonschema:"keep one test for each shape of request and response"`
	From    string   `json:"from,omitempty" jsonschema:"the set to record again"`
	Tests   []string `json:"test_cases,omitempty" jsonschema:"with from; default: all"`
}

func (s *server) startRecording(ctx context.Context, in startInput) (string, error) {
	if s.recording != nil {
		return "", errRecording
	}
	r := &liveRecording{out: answer{verbosity: s.verbosity}, done: make(chan struct{})}
	listening := make(chan struct{})
	listens := sync.OnceFunc(func() { close(listening) })
	p, err := s.open(func(e event.Event) {
		r.out.add(e)
		if _, ok := e.(event.Listening); ok {
			listens()
		}
	})
	if err != nil {
		return "", err
	}
	opts := recording.Options{App: session.App{Command: in.Command}, ReplaceOptions: curate.ReplaceOptions{From: in.From, Tests: in.Tests}, Name: in.Name, Smart: in.Smart, AppOutput: io.Discard}
	var tooLong <-chan time.Time
	if in.From == "" { // recording a set again ends by itself, and is waited for
		tooLong = time.After(startTimeout)
	}
	opts.Until, r.stop = context.WithCancel(s.life)
	s.recording = r
	go func() {
		defer close(r.done)
		r.err = failure(recording.Record(s.life, p, opts))
	}()
	select {
	case <-r.done:
		s.recording = nil
		return r.out.take(), r.err
	case <-listening:
		return r.out.take() + "Here, stopRecording stands for Ctrl+C.", nil
	case <-ctx.Done():
	case <-tooLong:
	}
	return r.out.take() + "The recording goes on: wait for the app to listen, or call stopRecording.", nil
}

func (s *server) stopRecording(ctx context.Context, _ none) (string, error) {
	r := s.recording
	if r == nil {
		return "", errors.New("no recording is running: call startRecording first")
	}
	r.stop()
	select {
	case <-r.done:
		s.recording = nil
		return r.out.take(), r.err
	case <-ctx.Done():
		return "", errors.New("the judging goes on: call stopRecording again for its verdict")
	}
}
