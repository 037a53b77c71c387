package http1

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"provenflow/internal/wire"
	"provenflow/internal/wire/httpmsg"
)

// halfClose is how soon after its last request an app that still means to read
// the reply shuts its sending side. One that does so later has given up.
const halfClose = 20 * time.Millisecond

var (
	errSwitched   = errors.New("the connection turned from HTTP to another protocol, such as WebSocket")
	errUnasked    = errors.New("an HTTP server spoke unasked")
	errUnfinished = errors.New("an HTTP request was not sent to its end")
)

// recorder pairs one connection's requests with their replies.
type recorder struct {
	httpmsg.Relay

	mu      sync.Mutex
	waiting []*exchange // for a reply, oldest first
	stopped error       // why no more replies will be decoded
}

// exchange is recorded by whichever side is the second to finish with it.
type exchange struct {
	at       time.Time
	head     httpmsg.Head
	request  httpmsg.Request
	reply    httpmsg.Reply
	whole    bool // the request was read to its end
	tooLarge atomic.Bool
	finished int
}

func record(r *wire.Recording) error {
	rec := &recorder{Relay: httpmsg.Relay{Recording: r}}
	rec.Run(rec.readRequests, rec.readReplies)
	return nil
}

func (r *recorder) readRequests(in *bufio.Reader) error {
	var last httpmsg.Head
	for {
		_, err := in.Peek(1)
		if err == nil {
			last, err = r.readRequest(in)
		}
		if err == nil {
			continue
		}
		r.mu.Lock()
		stillReads := last.Closes() && time.Since(r.App.Arrived()) < halfClose
		if len(r.waiting) > 0 && httpmsg.Interrupted(err) && !stillReads {
			r.Abandon()
		}
		r.mu.Unlock()
		return err
	}
}

func (r *recorder) readRequest(in *bufio.Reader) (head httpmsg.Head, err error) {
	if err = r.expect(nil); err != nil {
		return head, err
	}
	if head, err = httpmsg.ReadRequest(in); err != nil {
		return head, err
	}
	e := &exchange{at: r.App.Arrived(), head: head, request: requestOf(head, r.Destination)}
	if err = r.expect(e); err != nil {
		return head, err
	}
	body := head.Body(in)
	e.request.Body, err = r.readBody(e, body)
	e.request.Trailer, e.whole = body.Trailer, err == nil
	if err == nil || httpmsg.Interrupted(err) {
		r.finish(e)
	}
	return head, err
}

// expect queues e, if any, for a reply, or says why none would be decoded.
func (r *recorder) expect(e *exchange) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if httpmsg.Interrupted(r.stopped) {
		return errors.New("an HTTP request went out as its server closed the connection")
	}
	if r.stopped == nil && e != nil {
		r.waiting = append(r.waiting, e)
	}
	return r.stopped
}

func (r *recorder) readReplies(in *bufio.Reader) error {
	var err error
	for err == nil {
		if _, err = in.Peek(1); err == nil {
			err = r.readReply(in)
		}
	}
	r.mu.Lock()
	unanswered := r.waiting
	r.waiting, r.stopped = nil, err
	r.mu.Unlock()
	if err == errUnasked { // such as a 408 before it closes an idle connection
		return nil
	}
	if httpmsg.Interrupted(err) {
		for _, e := range unanswered {
			e.reply.Open, e.reply.Cut = httpmsg.AppLeft(err), !httpmsg.AppLeft(err)
			r.finish(e)
		}
	}
	return err
}

// readReply reads the oldest request's reply. After an error that request is still waiting.
func (r *recorder) readReply(in *bufio.Reader) (err error) {
	r.mu.Lock()
	waiting := r.waiting
	r.mu.Unlock()
	if len(waiting) == 0 {
		return errUnasked
	}
	e := waiting[0]
	var head httpmsg.Head
	for head.Interim() {
		if head, err = httpmsg.ReadResponse(in, e.head.Method); err != nil {
			return err
		}
	}
	if head.Switches(e.head.Method) {
		return errSwitched
	}
	e.reply = httpmsg.Reply{Status: head.Status, Old: head.Minor == 0, Header: head.Header, Spelling: head.Spelling}
	if head.Reason != http.StatusText(head.Status) {
		e.reply.Reason = cmp.Or(head.Reason, " ")
	}
	body := head.Body(in)
	if e.reply.Body, err = r.readBody(e, body); err != nil {
		return err
	}
	e.reply.Trailer = body.Trailer
	r.mu.Lock()
	r.waiting = r.waiting[1:]
	r.mu.Unlock()
	r.finish(e)
	return nil
}

// readBody reads past a body that is too large, as a pooled connection goes on to serve other tests.
func (r *recorder) readBody(e *exchange, body *httpmsg.Body) (string, error) {
	text, err := httpmsg.ReadAll(body)
	if err == httpmsg.ErrTooLarge {
		e.tooLarge.Store(true)
		r.Lost(err.Error())
		_, err = io.Copy(io.Discard, body)
	}
	return text, err
}

func (r *recorder) finish(e *exchange) {
	r.mu.Lock()
	e.finished++
	second := e.finished == 2
	r.mu.Unlock()
	if !second || e.tooLarge.Load() {
		return
	}
	if !e.whole {
		if !e.head.AwaitsContinue() || e.request.Body != "" {
			r.Lost(errUnfinished.Error())
			return
		}
		e.request.Extra = append(e.request.Extra, unsent)
	}
	httpmsg.Record(r.Recording, e.at, e.request, e.reply)
}
