package http2

import (
	"io"
	"net/http"
	"strings"
	"time"

	"provenflow/internal/model/protobuf"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/grpcmsg"
	"provenflow/internal/wire/httpmsg"
)

// grpcMiss answers a call that has no mock. FAILED_PRECONDITION is the status that says not to retry.
var grpcMiss = http.Header{"Grpc-Status": {"9"}, "Grpc-Message": {"keploy: no recorded call matches this request"}}

// arrival is the app's next message, or why there is none.
type arrival struct {
	message string
	err     error
}

// nextMessage starts to read one.
func (a *streamReplayer) nextMessage() chan arrival {
	next := make(chan arrival, 1)
	go func() {
		message, err := grpcmsg.Read(a.asked.Body, a.asked.Header)
		next <- arrival{message, err}
	}()
	return next
}

func (a *streamReplayer) serveGRPC() error {
	open, err := true, error(nil)
	a.question, _ = a.request.Question(a.Replaying) // it has no body
	stored, spokeFirst := a.question.Offer(step{kind: opened}.fields()...)
	if spokeFirst {
		open, err = a.writeStep(stored)
	}
	for next := a.nextMessage(); open && err == nil; {
		var taken step
		switch got := <-next; got.err {
		case nil:
			taken, next = a.send(got.message), a.nextMessage()
		case io.EOF:
			taken = a.end()
		case httpmsg.ErrTooLarge, httpmsg.ErrCoding, grpcmsg.ErrFraming:
			return got.err
		default: // the app has left
			if a.messages == 0 && !spokeFirst {
				a.answer(step{kind: opened})
			}
			return nil
		}
		if taken.kind == sent && a.messages == 1 {
			if stored, ok := a.question.Offer(taken.fields()...); ok {
				open, err = a.writeStep(stored)
				continue
			}
			taken = firstStep(taken, next)
		}
		open, err = a.answer(taken)
		if open && err == nil && taken.kind != sent {
			<-a.asked.Context().Done() // the app gave up here, and is left to do so again
			break
		}
	}
	return err
}

// firstStep finds out whether a first message is a unary call. It is asked
// only when no stream was recorded that opens so, and leaves next as it was if not.
func firstStep(first step, next chan arrival) step {
	select {
	case got := <-next:
		if got.err == io.EOF {
			return first.asUnary()
		}
		next <- got
	case <-time.After(10 * together):
	}
	return first
}

func (a *streamReplayer) answer(taken step) (open bool, err error) {
	if stored, ok := a.question.Answer(taken.fields()...); ok {
		return a.writeStep(stored)
	}
	miss := httpmsg.Reply{Status: http.StatusOK, Header: grpcHeader(), Trailer: grpcMiss}
	return a.write(miss), nil
}

// blank lets a gRPC stream go on until the app ends it, and then answers with one empty message.
func blank(request tree.Node, status int) tree.Node {
	head := tree.Obj(tree.Int(http.StatusOK).As("status"), httpmsg.HeaderTree(grpcHeader()).As("header"))
	switch kind := stepKind(request.Get("step").Text); {
	case kind == unary && !request.Get("message").Exists():
		return httpmsg.Blank(request, status)
	case kind == opened || kind == sent:
		return head.With(tree.Boolean(true).As("open"))
	}
	return head.With(tree.Arr(tree.Obj()).As("messages"), httpmsg.HeaderTree(http.Header{"Grpc-Status": {"0"}}).As("trailer"))
}

func grpcHeader() http.Header { return http.Header{"Content-Type": {"application/grpc"}} }

func (a *streamReplayer) writeStep(stored tree.Node) (open bool, err error) {
	messages := stored.Get("messages").Kids
	if continuesStream(stored) {
		stored = tree.Obj(tree.Int(http.StatusOK).As("status"), httpmsg.HeaderTree(grpcHeader()).As("header")).With(stored.Kids...)
	}
	reply, err := httpmsg.ReplyOf(stored, a.request)
	if err != nil {
		return false, err
	}
	reply.Header.Del("Content-Length")
	var body strings.Builder
	body.WriteString(reply.Body)
	for _, node := range messages {
		message, err := protobuf.Encode(node)
		if err != nil {
			return false, err
		}
		body.Write(grpcmsg.Frame(nil, nil, message)) // any message may go uncompressed
	}
	reply.Body = body.String()
	return a.write(reply), nil
}

func checkReply(stored tree.Node) error {
	for _, node := range stored.Get("messages").Kids {
		if _, err := protobuf.Encode(node); err != nil {
			return err
		}
	}
	if continuesStream(stored) {
		return nil
	}
	return httpmsg.CheckReply(stored)
}

// continuesStream reports a step whose head is in an earlier one.
func continuesStream(stored tree.Node) bool {
	return !stored.Get("status").Exists() && (len(stored.Get("messages").Kids) > 0 || stored.Get("trailer").Exists())
}
