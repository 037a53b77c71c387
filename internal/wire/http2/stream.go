package http2

import (
	"bytes"
	"errors"
	"time"

	"provenflow/internal/model/protobuf"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
	"provenflow/internal/wire/grpcmsg"
	"provenflow/internal/wire/httpmsg"
)

// together is how soon a stream's end must follow its first message for the two to be one call.
const together = 50 * time.Millisecond

var errUnfinished = errors.New("an HTTP/2 stream was over before its request was read whole")

// stream is one stream of a recording.
type stream struct {
	steps
	to           *wire.Recording
	at           time.Time // of the request, or of its latest step
	reply        httpmsg.Reply
	requestEnded bool
	sent, got    httpmsg.Pieces // the bodies, unless they are gRPC
	out, in      bytes.Buffer   // what is not yet a whole gRPC message

	grpc     bool
	step     step
	spoke    bool        // the server sent something since the step
	headKept bool        // an earlier step's reply has the status and header
	received []tree.Node // since the step
	size     int         // of those
}

func newStream(to *wire.Recording, request httpmsg.Request) *stream {
	return &stream{steps: steps{request: request}, to: to, at: to.App.Arrived(), grpc: grpcmsg.Is(request.Header), step: step{kind: opened}}
}

func (s *stream) send(data []byte) error {
	if s.grpc {
		s.out.Write(data)
	} else {
		s.sent.Add(data)
	}
	if s.out.Len()+s.sent.Len() > wire.MaxMessage {
		return httpmsg.ErrTooLarge
	}
	for grpcmsg.Ready(s.out.Bytes()) {
		message, err := grpcmsg.Read(&s.out, s.request.Header)
		if err != nil {
			return err
		}
		s.advance(s.steps.send(message))
	}
	return nil
}

func (s *stream) receive(data []byte) error {
	if s.grpc && grpcmsg.Is(s.reply.Header) { // a gateway answers gRPC with an error page
		s.in.Write(data)
	} else {
		s.got.Add(data)
	}
	for grpcmsg.Ready(s.in.Bytes()) && s.size <= wire.MaxMessage {
		message, err := grpcmsg.Read(&s.in, s.reply.Header)
		if err != nil {
			return err
		}
		const nodeSize = 64
		s.received, s.spoke = append(s.received, protobuf.Tree(message)), true
		s.size += len(message) + nodeSize
	}
	if s.size+s.in.Len()+s.got.Len() > wire.MaxMessage {
		return httpmsg.ErrTooLarge
	}
	return nil
}

func (s *stream) endRequest() {
	s.requestEnded = true
	switch {
	case !s.grpc:
	case s.messages == 1 && !s.spoke && s.to.App.Arrived().Sub(s.at) < together:
		s.step = s.step.asUnary()
	default:
		s.advance(s.end())
	}
}

// advance records the step before next, with what the server has sent since.
func (s *stream) advance(next step) {
	if s.step.kind != opened || s.spoke {
		reply := s.reply
		reply.Open = true
		s.recordStep(reply)
	}
	s.step, s.at = next, s.to.App.Arrived()
}

func (s *stream) recordStep(reply httpmsg.Reply) {
	s.request.Extra = s.step.fields()
	request, _ := s.request.Tree() // only a body can fail
	answer, err := reply.Tree(s.request)
	if err != nil {
		s.to.Lost(err.Error())
		return
	}
	var fields []tree.Node
	for _, name := range []string{"status", "header", "body", "raw", "messages", "trailer", "open", "cut", "reset"} {
		if name == "messages" {
			fields = append(fields, tree.Arr(s.received...).OmitEmpty().As(name))
		} else if !s.headKept || name != "status" && name != "header" {
			fields = append(fields, answer.Get(name))
		}
	}
	s.to.Call(s.at, request, tree.Obj(fields...).OmitEmpty(), s.request.Withheld()...)
	s.headKept, s.spoke, s.received, s.size = reply.Status != 0, false, nil, 0
}

func (s *stream) finish() error {
	s.reply.Body = s.got.String()
	switch {
	case s.grpc:
		s.recordStep(s.reply)
	case s.requestEnded:
		s.request.Body = s.sent.String()
		httpmsg.Record(s.to, s.at, s.request, s.reply)
	default:
		return errUnfinished
	}
	return nil
}
