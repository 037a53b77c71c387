package http1

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
	"provenflow/internal/wire/httpmsg"
)

func replay(r *wire.Replaying) error {
	for {
		if _, err := r.App.In.Peek(1); err != nil {
			return nil
		}
		head, err := httpmsg.ReadRequest(r.App.In)
		more := false
		if err == nil {
			more, err = answer(r, head)
		}
		switch {
		case wire.Ended(err):
			return nil
		case httpmsg.Interrupted(err):
			return errUnfinished
		case err != nil:
			send(r.App, httpmsg.Miss(), head.Method)
			return err
		case !more:
			return nil
		}
	}
}

// answer serves one request, and reports whether another may follow.
func answer(r *wire.Replaying, head httpmsg.Head) (more bool, err error) {
	request := requestOf(head, r.Destination)
	if head.AwaitsContinue() {
		early, _ := request.Question(r) // it has no body yet
		if stored, ok := early.Offer(unsent); ok {
			if _, err = serve(r.App, stored, request); err == nil {
				r.App.CloseWrite()
				io.Copy(io.Discard, r.App)
			}
			return false, err
		}
		io.WriteString(r.App, httpmsg.Continue)
	}
	body := head.Body(r.App.In)
	if request.Body, err = httpmsg.ReadAll(body); err != nil {
		return false, err
	}
	request.Trailer = body.Trailer
	question, err := request.Question(r)
	if err != nil {
		return false, err
	}
	if stored, ok := question.Answer(); ok {
		more, err = serve(r.App, stored, request)
	} else {
		more, err = send(r.App, httpmsg.Miss(), head.Method)
	}
	return more && !head.Closes(), err
}

func serve(app *wire.Stream, stored tree.Node, request httpmsg.Request) (more bool, err error) {
	reply, err := httpmsg.ReplyOf(stored, request)
	if err == nil && reply.Status != 0 {
		more, err = send(app, reply, request.Method)
	}
	if err == nil && reply.Open { // the app gave up here, and is left to do so again
		io.Copy(io.Discard, app)
	}
	return more && !reply.Open && !reply.Cut, err
}

func send(app io.Writer, reply httpmsg.Reply, method string) (more bool, err error) {
	head := httpmsg.Head{Minor: 1, Header: reply.Header}
	if reply.Old {
		head.Minor = 0
	}
	if len(reply.Trailer) > 0 {
		reply.Header.Set("Transfer-Encoding", "chunked")
	}
	chunked := httpmsg.IsChunked(reply.Header) && !httpmsg.Bodiless(method, reply.Status)
	if chunked {
		reply.Header.Del("Content-Length")
	}
	reason := strings.Join(strings.Fields(cmp.Or(reply.Reason, http.StatusText(reply.Status))), " ")
	out, err := httpmsg.AppendHeader(fmt.Appendf(nil, "HTTP/1.%d %d %s\r\n", head.Minor, reply.Status, reason), reply.Header, reply.Spelling)
	switch {
	case err != nil:
	case !chunked:
		out = append(out, reply.Body...)
	case reply.Open || reply.Cut:
		out = httpmsg.AppendChunk(out, reply.Body)
	default:
		out, err = httpmsg.AppendHeader(append(httpmsg.AppendChunk(out, reply.Body), httpmsg.LastChunk...), reply.Trailer, nil)
	}
	if err == nil {
		_, err = app.Write(out)
	}
	return !head.Closes(), err
}
