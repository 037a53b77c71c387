package mysql

import (
	"bufio"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// sent is a packet of the app's.
type sent struct {
	packet   []byte
	sequence byte
	at       time.Time
}

// recorder pairs replies with commands. The app's side only queues packets.
type recorder struct {
	*wire.Recording
	*session
	pipeline *wire.Pipeline[sent]
	appLeft  atomic.Bool
}

func record(r *wire.Recording) error {
	greeting, l, err := relayOpening(r)
	if err != nil || failed(greeting) {
		return err
	}
	rec := &recorder{Recording: r, session: newSession(l, greeting), pipeline: wire.NewPipeline[sent](r)}
	rec.logIn(r.App, l.user)
	at, last := r.App.Arrived(), tree.Node{}
	rec.pipeline.Relay(rec.readApp, func(in *bufio.Reader) error {
		err := rec.readServer(in, l, at)
		if !rec.appLeft.Load() {
			last = hangUp
		}
		return err
	})
	rec.unanswered(last)
	return nil
}

// relayOpening goes in step up to the login, since TLS may start in between.
func relayOpening(r *wire.Recording) (greeting tree.Node, l login, err error) {
	p, _, err := readPacket(io.TeeReader(r.Server, r.App))
	if err == nil {
		greeting, err = decodeGreeting(p)
	}
	if err != nil {
		return greeting, l, err
	} else if failed(greeting) {
		r.Call(r.Server.Arrived(), connectRequest, greeting)
		return greeting, l, nil
	}
	r.Plumbing(connectRequest, greeting)
	p, _, err = readPacket(io.TeeReader(r.App, r.Server))
	if err == nil && asksForTLS(p) {
		if err = r.StartTLS(); err == nil {
			p, _, err = readPacket(io.TeeReader(r.App, r.Server))
		}
	}
	if err == nil {
		l, err = decodeLogin(p, greeting)
	}
	return greeting, l, err
}

func (r *recorder) readApp(in *bufio.Reader) error {
	// The rest of the login is never compressed, and no packet of it is number 0.
	for header, _ := in.Peek(4); len(header) == 4 && header[3] != 0; header, _ = in.Peek(4) {
		if _, _, err := readPacket(in); err != nil {
			return err
		}
	}
	in = inflated(in, r.caps)
	for {
		p, sequence, err := readPacket(in)
		if wire.Ended(err) {
			// An app that has left takes no reply, however long the server works on it.
			r.appLeft.Store(true)
			r.Server.SetReadDeadline(time.Now())
		}
		if err != nil {
			return err
		}
		firstFrame := sequence - byte(len(p)/maxChunk)
		r.pipeline.Sent(sent{p, firstFrame, r.App.Arrived()})
	}
}

func (r *recorder) readServer(in *bufio.Reader, l login, at time.Time) error {
	verdict, err := (&replyReader{in: in, caps: r.caps}).login()
	if err != nil {
		return r.ending(err)
	} else if failed(verdict) {
		r.Call(at, l.request(), verdict)
		return nil
	}
	r.Plumbing(l.request(), verdict)
	in = inflated(in, r.caps)
	for {
		first, err := in.Peek(5)
		if err != nil {
			return r.ending(err)
		}
		if first[3] == 0 && first[4] == errHeader && !r.caps.has(capZlib|capZstd) {
			return nil // the error with which a server closes an idle connection
		}
		if err := r.exchange(in, first[4] == errHeader); err != nil {
			return err
		}
	}
}

func (r *recorder) ending(err error) error {
	if r.appLeft.Load() {
		return io.EOF
	}
	return err
}

// take returns the app's next packet, which has been sent if the server is replying.
func (r *recorder) take() (sent, error) {
	if s, ok := r.pipeline.Next(); ok {
		return s, nil
	}
	return sent{}, errUnasked
}

var errUnasked = errors.New("the MySQL server sent a reply to no command")

// nextCommand passes over those that get no reply, and over a new login's proofs.
func (r *recorder) nextCommand() (c *command, at time.Time, err error) {
	for c == nil && err == nil {
		var s sent
		if s, err = r.take(); err == nil && s.sequence == 0 {
			c, err = r.decode(s.packet)
		}
		at = s.at
	}
	return c, at, err
}

func (r *recorder) exchange(in *bufio.Reader, isError bool) error {
	c, at, err := r.nextCommand()
	if err == errUnasked && isError {
		return io.EOF // the error with which a server closes an idle connection
	} else if err != nil {
		return err
	}
	replies := &replyReader{in: in, caps: r.caps, file: func() ([]byte, error) {
		in.Peek(1) // the server is silent until it has the whole file
		s, err := r.take()
		return s.packet, err
	}}
	reply, id, err := replies.read(c)
	if err != nil {
		if wire.Ended(r.ending(err)) {
			return errors.New("the MySQL connection ended in the middle of a reply")
		}
		return err
	}
	if c.code == comPrepare {
		r.recordPrepare(c, at, reply, id)
	} else {
		r.recordCommand(c, at, reply)
	}
	return nil
}

func (r *recorder) recordPrepare(c *command, at time.Time, reply tree.Node, id uint64) {
	if failed(reply) {
		delete(r.statements, lastPrepared)
		r.Call(at, r.prepareRequest(c), reply)
		return
	}
	r.Plumbing(r.description(c), reply)
	r.prepare(id, c, reply)
}

func (r *recorder) recordCommand(c *command, at time.Time, reply tree.Node) {
	switch {
	case c.unprepared():
	case !r.isPlumbing(c) || failed(reply) && !c.Only(sqltext.Show, sqltext.Set): // drivers try settings that a server may lack
		r.Call(at, r.request(c), reply)
	case c.name == "":
		r.Plumbing(r.plumbingRequest(c), reply)
	}
	r.advance(c, reply)
}

// unanswered records the calls that were under way when the connection ended.
func (r *recorder) unanswered(reply tree.Node) {
	for {
		c, at, err := r.nextCommand()
		if err != nil {
			return
		}
		if c.code != comPrepare && !r.isPlumbing(c) {
			r.Call(at, r.request(c), reply)
			r.advance(c, reply)
		}
	}
}

// hangUp is the reply of a server that closed the connection instead.
var hangUp = tree.Obj(tree.Boolean(true).As("closed"))
