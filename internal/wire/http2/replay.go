package http2

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"provenflow/internal/wire"
	"provenflow/internal/wire/grpcmsg"
	"provenflow/internal/wire/httpmsg"
)

// flushDelay lets net/http write what it was given, before the connection is cut.
const flushDelay = 20 * time.Millisecond

func replay(r *wire.Replaying) error {
	var failure atomic.Pointer[error]
	out := wire.NewOutbox(r.App)
	defer out.Close()
	httpmsg.ServeHTTP2(context.Background(), batchingConn{r.App, out}, func(w http.ResponseWriter, asked *http.Request) {
		a := &streamReplayer{Replaying: r, w: w, asked: asked}
		a.request = httpmsg.Request{Method: asked.Method, Target: asked.RequestURI, Header: asked.Header, Destination: r.Destination}
		serve := a.servePlain
		if grpcmsg.Is(asked.Header) {
			serve = a.serveGRPC
		}
		if err := wire.Guard(serve); err != nil {
			failure.CompareAndSwap(nil, &err)
			r.App.Close() // so that it is reported while its test runs
		} else if a.reset {
			panic(http.ErrAbortHandler) // how net/http resets a stream
		}
	})
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// batchingConn joins the frames that net/http writes one by one into fewer writes.
type batchingConn struct {
	*wire.Stream
	out *wire.Outbox
}

func (g batchingConn) Write(p []byte) (int, error) { return g.out.Write(p) }

// streamReplayer serves one stream of a replay.
type streamReplayer struct {
	*wire.Replaying
	steps
	w        http.ResponseWriter
	asked    *http.Request
	question httpmsg.Question
	begun    bool // the status and header are sent
	reset    bool
}

func (a *streamReplayer) servePlain() (err error) {
	if a.request.Body, err = httpmsg.ReadAll(a.asked.Body); err != nil {
		return errUnfinished
	}
	a.request.Trailer = a.asked.Trailer
	if a.question, err = a.request.Question(a.Replaying); err != nil {
		return err
	}
	reply := httpmsg.Miss()
	if stored, ok := a.question.Answer(); ok {
		reply, err = httpmsg.ReplyOf(stored, a.request)
	}
	if err == nil && a.write(reply) {
		<-a.asked.Context().Done() // the app gave up here, and is left to do so again
	}
	return err
}

// write sends a reply, or the next part of one, and reports whether the stream stays open.
func (a *streamReplayer) write(reply httpmsg.Reply) (open bool) {
	if reply.Status != 0 && !a.begun {
		httpmsg.Respond(a.w, reply.Status, reply.Header)
		a.begun = true
	}
	if a.begun {
		io.WriteString(a.w, reply.Body)
		if reply.Open || reply.Cut {
			http.NewResponseController(a.w).Flush()
		}
		httpmsg.RespondTrailer(a.w, reply.Trailer)
	}
	a.reset = reply.Cut
	if reply.Cut && !reply.Reset {
		time.Sleep(flushDelay)
		a.App.Close()
	}
	return reply.Open
}
