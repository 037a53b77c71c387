package agent

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"provenflow/internal/ops"
)

// startPatience is under the minute after which clients commonly give a call up.
const startPatience = 45 * time.Second

var errRecording = errors.New("a recording is running: call stopRecording first")

// recording is a keploy record that runs between two calls.
type recording struct {
	out  transcript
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
	r := &recording{done: make(chan struct{})}
	p, err := s.open(&r.out)
	if err != nil {
		return "", err
	}
	listening := make(chan struct{})
	opts := ops.RecordOptions{App: ops.App{Command: in.Command}, Name: in.Name, Smart: in.Smart, From: in.From, Tests: in.Tests, AppOutput: io.Discard}
	var tooLong <-chan time.Time
	if in.From == "" { // recording a set again ends by itself, and is waited for
		opts.Listening, tooLong = sync.OnceFunc(func() { close(listening) }), time.After(startPatience)
	}
	opts.Until, r.stop = context.WithCancel(s.life)
	s.recording = r
	go func() {
		defer close(r.done)
		r.err = failure(p.Record(s.life, opts))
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
