package wire

import (
	"bufio"
	"sync/atomic"
	"time"
)

// Pipeline records a connection on which the server answers commands in order.
// The app's decoder says what was Sent, and the server's takes the Next of those for each reply.
type Pipeline[Command any] struct {
	recording *Recording
	waiting   *Queue[Command]
	broken    atomic.Pointer[error] // why replies are no longer read
}

// NewPipeline returns the pipeline of a connection.
func NewPipeline[Command any](r *Recording) *Pipeline[Command] {
	return &Pipeline[Command]{recording: r, waiting: NewQueue[Command]()}
}

// Relay is Recording.Relay. Once it returns, Next yields the commands that the server never answered.
func (p *Pipeline[Command]) Relay(readCommands, readReplies func(*bufio.Reader) error) {
	p.recording.Relay(func(in *bufio.Reader) error {
		defer p.waiting.Close()
		return readCommands(in)
	}, func(in *bufio.Reader) error {
		err := Guard(func() error { return readReplies(in) })
		if err != nil && !Ended(err) {
			p.broken.Store(&err)
			p.waiting.Close()
		}
		return err
	})
}

// Broken reports whether the server's decoder has failed.
func (p *Pipeline[Command]) Broken() bool { return p.broken.Load() != nil }

// Sent queues a command for its reply. If none will be read, that is a loss: a pooled connection goes on to serve other tests.
func (p *Pipeline[Command]) Sent(c Command) {
	if cause := p.broken.Load(); cause != nil {
		p.recording.Lost((*cause).Error())
	}
	p.waiting.Put(c)
}

// pairingTimeout is how long a reply waits for its command to be decoded.
const pairingTimeout = 2 * time.Second

// Next takes the oldest command, which must be on its way once its reply has come.
// It reports false if none comes, or if the pipeline is Broken.
func (p *Pipeline[Command]) Next() (c Command, ok bool) {
	if p.Broken() {
		return c, false
	}
	giveUp := time.AfterFunc(pairingTimeout, p.waiting.Close)
	defer giveUp.Stop()
	return p.waiting.take()
}
